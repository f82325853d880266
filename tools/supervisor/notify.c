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
#include "fd_passing.h"
#include "supervisor.h"

#define MESSAGE_MAX 4096
#define MESSAGES_PER_ROUND 16

/* A datagram. An fd that has been stored is replaced by -1. */
struct message {
	char text[MESSAGE_MAX + 1];
	int flags;
	struct ucred sender;
	int fds[MESSAGE_FDS_MAX];
	size_t fd_count;
};

/* What the lines of one message ask of the fd store */
struct store_request {
	bool add;
	bool remove;
	bool no_poll;
	const char *name;
};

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

static bool is_fd_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at < ' ' || *at > '~' || *at == ':')
			return false;
	return *name && strlen(name) <= STORE_NAME_MAX;
}

static void parse_store_line(struct store_request *request, const char *line)
{
	static const char name_key[] = "FDNAME=";

	if (!strcmp(line, "FDSTORE=1"))
		request->add = true;
	else if (!strcmp(line, "FDSTOREREMOVE=1"))
		request->remove = true;
	else if (!strcmp(line, "FDPOLL=0"))
		request->no_poll = true;
	else if (!strncmp(line, name_key, strlen(name_key)) && !request->name)
		request->name = line + strlen(name_key);
}

static void handle_store_request(struct unit *unit, const struct store_request *request,
				 struct message *message)
{
	bool is_named = request->name && is_fd_name(request->name);
	const char *name = is_named ? request->name : "stored";

	if (!is_named && (request->remove || (request->add && request->name)))
		unit_say(unit, "%s: FDNAME takes 1 to %d printable ASCII characters other than ':'",
			 request->remove ? "ignoring FDSTOREREMOVE=1" : "naming an fd 'stored'",
			 STORE_NAME_MAX);
	if (request->remove && is_named)
		store_remove(unit, name);
	if (request->remove || !request->add)
		return;
	for (size_t i = 0; i < message->fd_count; i++)
		if (store_add(unit, message->fds[i], name, !request->no_poll))
			message->fds[i] = -1;
	if (message->flags & MSG_CTRUNC)
		store_report_loss(unit, name, STORE_NO_FDS);
}

static void handle_message(struct unit *unit, struct message *message)
{
	struct store_request request = {};

	for (char *line, *rest = message->text; (line = strsep(&rest, "\r\n"));) {
		handle_line(unit, line, message->sender.pid);
		parse_store_line(&request, line);
	}
	handle_store_request(unit, &request, message);
}

/* Returns whether there was a message. */
static bool receive(int fd, struct message *message)
{
	_Alignas(struct cmsghdr) char
		control[CMSG_SPACE(sizeof(message->sender)) + CMSG_SPACE(sizeof(message->fds))];
	struct msghdr header = {
		.msg_iov = &(struct iovec){ message->text, MESSAGE_MAX },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t len = recvmsg(fd, &header, MSG_CMSG_CLOEXEC);

	if (len < 0)
		return false;
	message->text[len] = '\0';
	message->flags = header.msg_flags;
	message->sender.pid = 0;
	message->fd_count = 0;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part;
	     part = CMSG_NXTHDR(&header, part)) {
		if (part->cmsg_type == SCM_CREDENTIALS) {
			memcpy(&message->sender, CMSG_DATA(part), sizeof(message->sender));
		} else if (part->cmsg_type == SCM_RIGHTS) {
			message->fd_count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
			memcpy(message->fds, CMSG_DATA(part), message->fd_count * sizeof(int));
		}
	}
	return header.msg_controllen;
}

/* Returns whether there was a message. Closing the fds that are not stored answers BARRIER=1. */
static bool read_message(struct unit *unit)
{
	struct message message;

	if (!unit->attempt.pid || !receive(unit->attempt.notify.fd, &message))
		return false;
	if (!(message.flags & MSG_TRUNC) && is_from_module(&unit->attempt, &message.sender))
		handle_message(unit, &message);
	for (size_t i = 0; i < message.fd_count; i++)
		if (message.fds[i] >= 0)
			close(message.fds[i]);
	return true;
}

void notify_read(struct unit *unit)
{
	for (int i = 0; i < MESSAGES_PER_ROUND; i++)
		if (!read_message(unit))
			return;
}

void notify_drain(struct unit *unit)
{
	/* This refuses new messages, so that a stranger cannot keep the loop going. */
	shutdown(unit->attempt.notify.fd, SHUT_RD);
	while (read_message(unit))
		;
}
