// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <emstar/log.h>
#include <emstar/module.h>

/* Returns the length of the address. An abstract name has no NUL at its end, and a path has. */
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

static int send_state(const char *name, const char *state)
{
	struct sockaddr_un address;
	int len = parse_address(name, &address);
	int fd, err = 0;

	if (len < 0)
		return len;
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	if (TEMP_FAILURE_RETRY(sendto(fd, state, strlen(state), MSG_NOSIGNAL,
				      (const struct sockaddr *)&address, len)) < 0)
		err = -errno;
	close(fd);
	return err;
}

static int tell_supervisor(const char *state)
{
	const char *name = secure_getenv("NOTIFY_SOCKET");
	int err = name && *name ? send_state(name, state) : 0;

	if (err)
		emstar_log(EMSTAR_LOG_WARNING, "cannot send %s to $NOTIFY_SOCKET, %s: %s", state,
			   name, strerror(-err));
	return err;
}

int emstar_module_ready(struct emstar_loop *loop)
{
	return loop ? tell_supervisor("READY=1") : -EINVAL;
}
