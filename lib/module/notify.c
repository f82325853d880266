// SPDX-License-Identifier: MIT
/* What a module tells its supervisor, in systemd's notify protocol. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <emstar/log.h>
#include <emstar/timer.h>

#include "module/module.h"

#define MIN_INTERVAL EMSTAR_MS(1)

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

/* Returns the length of the address, which includes a final NUL only if it is a path. */
static int parse_address(const char *name, struct sockaddr_un *address)
{
	bool abstract = name[0] == '@';
	size_t len = strlen(name) + !abstract;

	if (!abstract && name[0] != '/')
		return -EAFNOSUPPORT;
	if (len > sizeof(address->sun_path))
		return -ENAMETOOLONG;
	address->sun_family = AF_UNIX;
	memcpy(address->sun_path, name, len);
	if (abstract)
		address->sun_path[0] = '\0';
	return (int)(offsetof(struct sockaddr_un, sun_path) + len);
}

static int send_state(const char *state, int flags)
{
	const char *name = variable("NOTIFY_SOCKET");
	struct sockaddr_un address;
	int fd, len, err = 0;

	if (!name)
		return 0;
	len = parse_address(name, &address);
	if (len < 0)
		return len;
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	if (TEMP_FAILURE_RETRY(sendto(fd, state, strlen(state), MSG_NOSIGNAL | flags,
				      (const struct sockaddr *)&address, len)) < 0)
		err = -errno;
	close(fd);
	return err;
}

/* -EAGAIN is not logged: a full socket only means that the supervisor is behind. */
static int log_send_error(const char *state, int err)
{
	if (err && err != -EAGAIN)
		emstar_log(EMSTAR_LOG_WARNING, "cannot send %s to $NOTIFY_SOCKET, %s: %s", state,
			   variable("NOTIFY_SOCKET"), strerror(-err));
	return err;
}

int emstar_module_ready(struct emstar_loop *loop)
{
	return loop ? log_send_error("READY=1", send_state("READY=1", 0)) : -EINVAL;
}

int emstar_module_notify(const char *state)
{
	return state ? log_send_error(state, send_state(state, MSG_DONTWAIT)) : -EINVAL;
}

/* A supervisor that does not read must not block the loop, so after -EAGAIN try again soon. */
static int feed(struct emstar_event *timer, void *data)
{
	struct emstar_watchdog *watchdog = data;
	int err = send_state("WATCHDOG=1", MSG_DONTWAIT);

	if (err != watchdog->logged)
		watchdog->logged = log_send_error("WATCHDOG=1", err);
	return emstar_timer_renew(timer, watchdog->interval / (err == -EAGAIN ? 8 : 1));
}

/* Leaves *@number alone if the variable is unset. A value that is too large becomes ULLONG_MAX. */
static bool read_number(const char *name, unsigned long long *number)
{
	const char *text = variable(name);

	if (!text)
		return true;
	if (text[strspn(text, "0123456789")]) {
		emstar_log(EMSTAR_LOG_WARNING, "no watchdog: $%s is '%s', which is not a number",
			   name, text);
		return false;
	}
	*number = strtoull(text, NULL, 10);
	return true;
}

/* The time between feedings, or 0 for none */
static int64_t feeding_interval(void)
{
	unsigned long long self = getpid(), pid = self, usec = 0;

	if (!variable("NOTIFY_SOCKET") || !read_number("WATCHDOG_PID", &pid) || pid != self ||
	    !read_number("WATCHDOG_USEC", &usec) || !usec || usec > INT64_MAX / EMSTAR_US(1))
		return 0;
	return EMSTAR_US(usec) / 2 > MIN_INTERVAL ? EMSTAR_US(usec) / 2 : MIN_INTERVAL;
}

int emstar_watchdog_start(struct emstar_watchdog *watchdog, struct emstar_event *module)
{
	struct emstar_event_opts event = {
		.name = EMSTAR_WATCHDOG_NAME,
		.parent = module,
		.priority = EMSTAR_PRIORITY_HIGHEST,
		.flags = EMSTAR_EVENT_IGNORE_PAUSE,
	};

	watchdog->interval = feeding_interval();
	if (!watchdog->interval)
		return 0;
	return emstar_timer_add(emstar_event_get_loop(module),
				EMSTAR_OPTS(timer, .event = event, .interval = watchdog->interval,
					    .handler = feed, .data = watchdog),
				NULL);
}
