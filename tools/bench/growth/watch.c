// SPDX-License-Identifier: MIT
/* `emstar watch` follows a directory of statuses, while a device elsewhere is opened and closed. */

#include <unistd.h>

#include "growth.h"

/* After each open and close, so that the command meets them one at a time */
#define PAUSE_US 200000

static char unrelated[64];

static void serve(void)
{
	for (long i = 0; i < size; i++)
		serve_status(status_name(i), "old");
	serve_status(unrelated, "unrelated");
	ready();
	pause();
}

static void open_and_close(void)
{
	struct emstar_client *client;

	check(!emstar_client_open(EMSTAR_OPTS(client, .name = unrelated), &client));
	emstar_client_close(client);
	usleep(PAUSE_US);
}

static int64_t watch_beside(long opens)
{
	FILE *output;
	int64_t cost;

	snprintf(unrelated, sizeof(unrelated), "%s-unrelated/status", directory);
	spawn(serve);
	output = start_command("watch", directory);
	for (long i = 0; i < size; i++)
		await_line(output, ": old");
	/* The command may still be looking at the changes that its own opens made. */
	sleep(2);

	cost = cpu_time();
	while (opens--)
		open_and_close();
	cost = cpu_time() - cost;

	serve_status(status_name(size), "new");
	await_line(output, ": new");
	return cost;
}

int64_t watch_beside_20_opens(void)
{
	return watch_beside(20);
}

/* A cost that is the product of devices and opens shows only if both grow. */
int64_t watch_beside_more_opens(void)
{
	return watch_beside((size + 29) / 30);
}
