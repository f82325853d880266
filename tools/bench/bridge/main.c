// SPDX-License-Identifier: MIT
/*
 * A call through an importer, a broker on loopback and an exporter. The contenders differ only in
 * the broker's settings. It needs a mount, and ports of its own, so run it in the simulator.
 */

#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <emstar/client.h>
#include <emstar/server.h>

#include "../race.h"

#define TEXT_SIZE 64
#define REQUEST_SIZE 64

static char node[TEXT_SIZE], device[TEXT_SIZE], broker[TEXT_SIZE];
static struct emstar_client *client;

/* What these programs log would hide the figures. If one fails, no device appears. */
static void start(const char *const *command)
{
	if (fork_tied())
		return;
	check(freopen("/dev/null", "w", stderr));
	execvp(command[0], (char *const *)command);
	_exit(EXIT_FAILURE);
}

static void start_broker(int port)
{
	const struct passwd *user = getpwuid(getuid());
	int settings = memfd_create("settings", 0);
	char path[TEXT_SIZE];

	check(user && settings >= 0);
	check(dprintf(settings, "listener %d 127.0.0.1\nallow_anonymous true\nuser %s\n%s\n", port,
		      user->pw_name, variant) > 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", settings);
	start((const char *[]){ getenv("MOSQUITTO") ?: "mosquitto", "-c", path, NULL });
	close(settings);
}

static void serve(void)
{
	struct emstar_server *server;
	const struct emstar_msg *msg;

	check(!emstar_server_create(EMSTAR_OPTS(server, .name = device, .kind = EMSTAR_REQUEST),
				    &server));
	ready();
	for (;;)
		check(!emstar_server_wait(server, &msg) &&
		      !emstar_server_queue_reply(server, msg->label, 0, msg->data, msg->len));
}

static void connect_to_import(void)
{
	int64_t deadline = emstar_now() + EMSTAR_SEC(30);
	char name[3 * TEXT_SIZE];

	snprintf(name, sizeof(name), "nodes/%s/%s", node, device);
	while (emstar_client_open(EMSTAR_OPTS(client, .name = name, .kind = EMSTAR_REQUEST),
				  &client)) {
		check(emstar_now() < deadline);
		usleep(10000);
	}
}

static void open_bridge(void)
{
	int port = 20000 + getpid() % 10000;

	snprintf(node, sizeof(node), "node%d", getpid());
	snprintf(device, sizeof(device), "echo%d", getpid());
	snprintf(broker, sizeof(broker), "127.0.0.1:%d", port);
	start_broker(port);
	spawn(serve);
	start((const char *[]){ "emstar", "bridge", "export", "--broker", broker, "--node", node,
				"--allow-calls", device, device, NULL });
	start((const char *[]){ "emstar", "bridge", "import", "--broker", broker, "--node", node,
				NULL });
	connect_to_import();
}

static void call(long ops)
{
	static char request[REQUEST_SIZE];
	struct emstar_result result;

	while (ops--) {
		memcpy(request, &ops, sizeof(ops));
		check(!emstar_client_call(client, request, size, 0, &result) &&
		      result.len == (size_t)size && !memcmp(result.data, request, size));
	}
}

static const struct contender brokers[] = {
	{ "emstar", open_bridge, call, "" },
	{ "set_tcp_nodelay", open_bridge, call, "set_tcp_nodelay true" },
	{},
};

static const struct race races[] = {
	{ "remote-call", REQUEST_SIZE, 100, CLOCK_MONOTONIC, brokers },
	{},
};

int main(int argc, char **argv)
{
	return race_main((const struct race *const[]){ races, NULL }, argc, argv);
}
