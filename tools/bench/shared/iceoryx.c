// SPDX-License-Identifier: MIT
/*
 * The peer: iceoryx's C binding, with a RouDi daemon of our own. That has a pool of just the right
 * size and does not monitor its processes, and readers sleep in a WaitSet.
 */

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <iceoryx_binding_c/api.h>

#include "shared.h"

#define CHUNKS 8

static iox_pub_t publisher;
static iox_sub_t subscriber;
static iox_ws_t wait_set;
static int announcement[2];

static void run_daemon(void)
{
	int file = memfd_create("configuration", 0);
	char path[64];

	dprintf(file,
		"[general]\nversion = 1\n[[segment]]\n"
		"[[segment.mempool]]\nsize = %ld\ncount = %d\n",
		size, CHUNKS);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	dup2(announcement[1], STDOUT_FILENO);
	dup2(announcement[1], STDERR_FILENO);
	ready();
	execlp("iox-roudi", "iox-roudi", "--monitoring-mode", "off", "--config-file", path, NULL);
}

static void start(void)
{
	char line[256];
	FILE *output;

	check(!pipe(announcement));
	spawn(run_daemon);
	close(announcement[1]);
	output = fdopen(announcement[0], "r");
	do
		check(output && fgets(line, sizeof(line), output));
	while (!strstr(line, "RouDi is ready"));
}

/* A process must not fork after this. */
static void join(void)
{
	char name[32];

	if (publisher || subscriber)
		return;
	snprintf(name, sizeof(name), "bench%d", getpid());
	iox_set_loglevel(Iceoryx_LogLevel_Error);
	iox_runtime_init(name);
}

static void offer(const char *topic)
{
	static iox_pub_storage_t storage;

	join();
	publisher = iox_pub_init(&storage, "bench", "bench", topic, NULL);
}

static void subscribe(const char *topic, bool will_wait)
{
	static iox_sub_storage_t storage;
	static iox_ws_storage_t set_storage;

	join();
	subscriber = iox_sub_init(&storage, "bench", "bench", topic, NULL);
	while (iox_sub_get_subscription_state(subscriber) != SubscribeState_SUBSCRIBED)
		usleep(1000);
	if (!will_wait)
		return;
	wait_set = iox_ws_init(&set_storage);
	check(iox_ws_attach_subscriber_event(wait_set, subscriber, SubscriberEvent_DATA_RECEIVED, 0,
					     NULL) == WaitSetResult_SUCCESS);
}

static void send_chunk(long number)
{
	void *chunk;

	check(iox_pub_loan_chunk(publisher, &chunk, size) == AllocationResult_SUCCESS);
	stamp(chunk, number);
	iox_pub_publish_chunk(publisher, chunk);
}

static void receive_chunk(long number, bool wait)
{
	iox_notification_info_t notification;
	const void *chunk;
	uint64_t missed;

	check(!wait || iox_ws_wait(wait_set, &notification, 1, &missed) == 1);
	check(iox_sub_take_chunk(subscriber, &chunk) == ChunkReceiveResult_SUCCESS &&
	      is_stamped(chunk, number));
	iox_sub_release_chunk(subscriber, chunk);
}

const struct transport iceoryx_transport = { start, offer, subscribe, send_chunk, receive_chunk };

void iceoryx_open_idle(void)
{
	start();
	offer("idle");
	subscribe("idle", false);
}

void iceoryx_look(long ops)
{
	const void *chunk;

	while (ops--)
		check(iox_sub_take_chunk(subscriber, &chunk) ==
		      ChunkReceiveResult_NO_CHUNK_AVAILABLE);
}
