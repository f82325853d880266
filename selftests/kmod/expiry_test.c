// SPDX-License-Identifier: MIT
/* Requests that time out leave nothing behind. */
#include "cgroup.h"
#include "flight.h"
#include "kselftest_harness.h"
#include "rounds.h"

#define CGROUP "emstar-expiry"

#define REQUESTS rounds(100000)
#define ROUND 1000
#define BATCH 50

/* Receives all that it can, and answers nothing. */
static long do_swallow(struct step *step)
{
	struct emstar_ioc_message messages[BATCH];
	struct emstar_ioc_serve args = { .buffer = (uintptr_t)messages, .size = sizeof(messages) };

	while (serve(step->fd, args) > 0)
		;
	return -1;
}

FIXTURE(expiry)
{
	struct remote server;
	int fd;
};

/* The quota would run out if what has timed out still counted against it. */
FIXTURE_SETUP(expiry)
{
	enter_sandbox();
	stay_on_one_cpu();
	must(mount(NULL, FIRST_MOUNT, NULL, MS_REMOUNT, "quota=4m"));
	remote_start(&self->server, EMSTAR_KIND_REQUEST, EMSTAR_DEVICE_CANCELS);
	peer_begin(&self->server.peer, do_swallow, self->server.fd);
	cgroup_enter(CGROUP, 0);
	self->fd = must(open("dev", O_RDWR));
}

FIXTURE_TEARDOWN(expiry)
{
	cgroup_leave(CGROUP, 0);
}

static void submit_round(int fd)
{
	struct emstar_ioc_submission entries[BATCH];

	for (int sent = 0; sent < ROUND; sent += BATCH) {
		int64_t deadline = now() + MS(10);

		for (int i = 0; i < BATCH; i++)
			entries[i] = (struct emstar_ioc_submission){ .deadline = deadline };
		must(flight_submit(fd, entries, BATCH, 0) - BATCH);
	}
}

TEST_F_TIMEOUT(expiry, memory_stays_flat_over_a_hundred_thousand, 200)
{
	static struct emstar_ioc_completion done[ROUND];
	int queued = 0, delivered = 0;
	long settled = 0;

	/* The server is stopped for all but the last tenth. */
	peer_stop(&self->server.peer);
	for (int sent = 0; sent < REQUESTS; sent += ROUND) {
		if (sent == REQUESTS - REQUESTS / 10)
			must(kill(self->server.peer.pid, SIGCONT));

		submit_round(self->fd);
		for (int left = ROUND, count; left; left -= count) {
			count = must(flight_collect(self->fd, done, sizeof(done), 0, 0));
			for (int i = 0; i < count; i++) {
				queued += done[i].error == ETIME;
				delivered += done[i].error == ETIMEDOUT;
			}
		}
		settled = settled ?: cgroup_memory(CGROUP);
	}

	EXPECT_EQ(REQUESTS, queued + delivered);
	EXPECT_LT(0, queued);
	EXPECT_LT(0, delivered);
	EXPECT_GT(settled + (1 << 20), cgroup_memory(CGROUP));
	EXPECT_EQ(0, list_rows(".requests", "dev"));
}

TEST_HARNESS_MAIN
