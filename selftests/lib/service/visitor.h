/* SPDX-License-Identifier: MIT */
/* A child that calls the devices of a scenario, since a process may not call its own. */
#ifndef EMSTAR_SELFTESTS_VISITOR_H
#define EMSTAR_SELFTESTS_VISITOR_H

#include <sys/socket.h>

#include <emstar/fd.h>

#include "lib/dev/rig.h"
#include "shortage.h"

struct errand {
	char name[32];
	char request[512];
};

static int visitor_fds[2];

static inline void run_errands(void *unused)
{
	struct errand errand;

	while (read(visitor_fds[1], &errand, sizeof(errand)) == sizeof(errand)) {
		struct emstar_client *client = rig_open(errand.name, EMSTAR_ACCESS_CALL);
		struct emstar_result result;
		struct outcome outcome;

		emstar_client_call(client, errand.request, strlen(errand.request), TRIAL_PATIENCE,
				   &result);
		emstar_cont_call(expect_outcome(&outcome), EMSTAR_LABEL_NIL, &result);
		emstar_client_close(client);
		REQUIRE(write(visitor_fds[1], &outcome, sizeof(outcome)) == sizeof(outcome));
	}
}

static inline pid_t start_visitor(void)
{
	REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, visitor_fds));
	return rig_fork(run_errands, NULL);
}

static inline int take_outcome(struct emstar_event *event, int fd, uint32_t revents, void *outcome)
{
	REQUIRE(read(fd, outcome, sizeof(struct outcome)) == sizeof(struct outcome));
	return EMSTAR_DONE;
}

/* Runs the loop until the call, on a connection of its own, has ended. Returns its error. */
static inline int visit(struct emstar_loop *loop, const char *name, const char *request,
			struct outcome *outcome)
{
	struct errand errand = { 0 };
	int err = emstar_fd_add(loop,
				EMSTAR_OPTS(fd, .fd = visitor_fds[0], .events = POLLIN,
					    .handler = take_outcome, .data = outcome),
				NULL);

	if (err)
		return err;
	expect_outcome(outcome);
	snprintf(errand.name, sizeof(errand.name), "%s", name);
	snprintf(errand.request, sizeof(errand.request), "%s", request);
	REQUIRE(write(visitor_fds[0], &errand, sizeof(errand)) == sizeof(errand));
	return await_outcome(loop, outcome);
}

#endif
