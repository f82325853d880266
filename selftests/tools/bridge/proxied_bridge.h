/* SPDX-License-Identifier: MIT */
/* An exporter and an importer on one mount. Each reaches the broker through a proxy of its own. */
#ifndef EMSTAR_SELFTESTS_PROXIED_BRIDGE_H
#define EMSTAR_SELFTESTS_PROXIED_BRIDGE_H

#include <sys/mount.h>
#include <sys/stat.h>

#include "kselftest_harness.h"
#include "lib/mqtt/proxy.h"

enum end {
	EXPORTER,
	IMPORTER
};

FIXTURE(bridge)
{
	struct rig rig;
	struct proxy proxies[2];
	pid_t ends[2];
	struct witness ticks;
	struct emstar_server *server;
	struct emstar_client *client;
};

FIXTURE_SETUP(bridge)
{
	struct rig *rig = &self->rig;
	const char *root;

	rig_open(rig, NULL);
	root = rig_path(rig, "mount");
	ASSERT_EQ(0, mkdir(root, 0755) ?: mount("emstar", root, "emstar", 0, NULL));
	setenv("EMSTAR_ROOT", root, true);
	setenv("STATE_DIRECTORY", rig->dir, true);
	rig_start_broker(rig, NULL);
	ASSERT_EQ(0, rig_start_ticks(rig, &self->ticks));
}

/* Returns the status of the process. */
static int stop_end(FIXTURE_DATA(bridge) * self, enum end end, int signo)
{
	int status = 0;

	if (!self->ends[end])
		return 0;
	kill(self->ends[end], signo);
	kill(self->ends[end], SIGCONT);
	waitpid(self->ends[end], &status, 0);
	self->ends[end] = 0;
	return status;
}

FIXTURE_TEARDOWN(bridge)
{
	emstar_client_close(self->client);
	emstar_server_destroy(self->server);
	EXPECT_EQ(0, stop_end(self, EXPORTER, SIGTERM));
	EXPECT_EQ(0, stop_end(self, IMPORTER, SIGTERM));
	umount2(rig_path(&self->rig, "mount"), MNT_DETACH);
	rig_close(&self->rig);
	proxy_stop(&self->proxies[EXPORTER]);
	proxy_stop(&self->proxies[IMPORTER]);
}

#define SOON(condition) run_until(&self->rig, condition)

/* The times are longer than PATIENCE, so that neither a ping nor an expiry mends anything. */
static void start_end(FIXTURE_DATA(bridge) * self, enum end end)
{
	struct proxy *proxy = &self->proxies[end];
	const char *const commands[][13] = {
		[EXPORTER] = { "emstar", "bridge", "export", "-b", proxy->address, "-n", "car",
			       "--keepalive", "60", "--allow-calls", "*", "*" },
		[IMPORTER] = { "emstar", "bridge", "import", "-b", proxy->address, "-n", "car",
			       "--keepalive", "60", "--grace", "60" },
	};

	if (!proxy->rig)
		proxy_start(proxy, &self->rig);
	self->ends[end] = rig_spawn(commands[end]);
}

/* Starts the ends that are not running, and opens the import of "device". */
static int open_import(FIXTURE_DATA(bridge) * self, const char *type, uint32_t access)
{
	int err = 0;

	for (enum end end = EXPORTER; end <= IMPORTER; end++)
		if (!self->ends[end])
			start_end(self, end);
	(void)SOON(self->client ||
		   !(err = emstar_client_open(EMSTAR_OPTS(client, .name = "nodes/car/device",
							  .type = type, .access = access),
					      &self->client)));
	return err;
}

static inline int bridge_device(FIXTURE_DATA(bridge) * self, uint32_t kind)
{
	uint32_t flags = kind == EMSTAR_STATUS ? EMSTAR_DEV_WRITABLE : 0;
	int err = emstar_server_create(
		EMSTAR_OPTS(server, .name = "device", .kind = kind, .flags = flags), &self->server);

	return err ?: open_import(self, NULL, kind == EMSTAR_STREAM ? 0 : EMSTAR_ACCESS_CALL);
}

static bool becomes_ready(int fd, short events)
{
	return poll(&(struct pollfd){ fd, events }, 1, PATIENCE / EMSTAR_MS(1)) == 1;
}

static inline int submit(FIXTURE_DATA(bridge) * self, const char *text, int64_t timeout)
{
	return emstar_client_submit(self->client, text, strlen(text), timeout, EMSTAR_LABEL_NIL,
				    NULL);
}

/* Waits for the server's next request, and returns NULL if none comes. */
static inline const struct emstar_msg *next_request(FIXTURE_DATA(bridge) * self)
{
	const struct emstar_msg *msg = NULL;

	if (emstar_server_has_msg(self->server) ||
	    becomes_ready(emstar_server_get_fd(self->server), POLLIN))
		emstar_server_next(self->server, &msg);
	return msg;
}

/* Waits for the client's next result, and returns its error. */
static inline int next_result(FIXTURE_DATA(bridge) * self)
{
	struct emstar_result result;

	if (!becomes_ready(emstar_client_get_fd(self->client), POLLPRI))
		return -EAGAIN;
	return emstar_client_next_result(self->client, NULL, NULL, &result) ?: result.error;
}

static inline bool packet_contains(const struct packet *packet, const char *text)
{
	return memmem(packet->body, packet->len, text, strlen(text));
}

#endif
