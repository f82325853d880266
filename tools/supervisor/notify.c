// SPDX-License-Identifier: MIT
/*
 * The receiving side of systemd's notify protocol. Each run of a module has a socket of its own, so
 * no module fills another's queue and nothing is left over from an earlier run.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/proc.h"
#include "supervisor.h"

#define MESSAGE_MAX 4096
#define MESSAGES_PER_ROUND 16

int notify_open(char name[NOTIFY_NAME_SIZE])
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t len = sizeof(address);

	if (fd < 0)
		return -errno;
	/* Bound to no name, the socket gets an abstract address, which needs no cleaning up. */
	if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(sa_family_t)) ||
	    getsockname(fd, (struct sockaddr *)&address, &len)) {
		int err = -errno;

		close(fd);
		return err;
	}
	snprintf(name, NOTIFY_NAME_SIZE, "@%.*s", NOTIFY_NAME_SIZE - 2, address.sun_path + 1);
	return fd;
}

static bool is_from_module(const struct attempt *attempt, const struct ucred *sender)
{
	pid_t pid = sender->pid;

	for (int i = 0; pid > 0 && i < ANCESTORS_MAX; i++) {
		pid_t parent;

		if (pid == attempt->pid || pid == attempt->keeper)
			return true;
		parent = proc_read(pid).parent;
		/*
		 * The sender has exited, as a script's helper often has by now. Accept the message
		 * if it came from the module's user, who could signal the module anyway.
		 */
		if (!parent && kill(pid, 0) && errno == ESRCH)
			return sender->uid == attempt->uid;
		pid = parent;
	}
	return false;
}

static void extend(struct unit *unit, const char *text)
{
	char *end;
	long long usec = strtoll(text, &end, 10);

	if (!*end && usec > 0)
		unit_on_extend(unit, usec < EMSTAR_FOREVER / 1000 ? usec * 1000 : EMSTAR_FOREVER);
}

/*
 * STOPPING=1 counts only from the main process. A helper that is itself built as a module sends it
 * when the helper ends, which does not mean that this module is stopping.
 */
static void handle_line(struct unit *unit, const char *line, pid_t sender)
{
	static const char extend_key[] = "EXTEND_TIMEOUT_USEC=";

	if (!strcmp(line, "READY=1") && unit->module->ready == READY_NOTIFY)
		unit_on_ready(unit);
	else if (!strcmp(line, "WATCHDOG=1"))
		unit_on_watchdog_fed(unit);
	else if (!strcmp(line, "WATCHDOG=trigger"))
		unit_on_watchdog_missed(unit);
	else if (!strcmp(line, "STOPPING=1") && sender == unit->attempt.pid)
		unit_on_stopping(unit);
	else if (!strncmp(line, extend_key, strlen(extend_key)))
		extend(unit, line + strlen(extend_key));
}

/* Returns whether there was a message. */
static bool read_message(struct unit *unit)
{
	/* This fits only the credentials, so the kernel closes any fds that were sent too. */
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
	char text[MESSAGE_MAX + 1], *rest = text;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ text, MESSAGE_MAX },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t len = recvmsg(unit->attempt.notify.fd, &message, MSG_CMSG_CLOEXEC);
	struct cmsghdr *header;
	struct ucred sender;

	if (len < 0)
		return false;
	header = CMSG_FIRSTHDR(&message);
	if (!header || header->cmsg_type != SCM_CREDENTIALS || message.msg_flags & MSG_TRUNC)
		return true;
	memcpy(&sender, CMSG_DATA(header), sizeof(sender));
	if (!is_from_module(&unit->attempt, &sender))
		return true;

	text[len] = '\0';
	while (rest)
		handle_line(unit, strsep(&rest, "\r\n"), sender.pid);
	return true;
}

void notify_read(struct unit *unit)
{
	for (int i = 0; unit->attempt.pid && i < MESSAGES_PER_ROUND; i++)
		if (!read_message(unit))
			return;
}
