/* SPDX-License-Identifier: MIT */
/* A loop, a real broker on a loopback address of its own, and handlers that record their calls. */
#ifndef EMSTAR_SELFTESTS_MQTT_RIG_H
#define EMSTAR_SELFTESTS_MQTT_RIG_H

#include <limits.h>

#include <emstar/emstar.h>
#include <emstar/mqtt_call.h>

/* For what must happen soon; only a failing test waits this long. */
#define PATIENCE EMSTAR_SEC(25)
#define RIG_PORT 18830

struct rig {
	struct emstar_loop *loop;
	struct emstar_buf *log;
	char dir[32], host[16], address[24];
	pid_t broker;
};

/* What an event has been told. Zeroes will do at first. */
struct witness {
	struct emstar_event *ref;
	int ups, losses, refusals, messages, results;
	int error; /* of the last refusal or result */
	uint32_t flags; /* of the last result or message */
	char text[512]; /* the payloads and replies, each with a space after it */
};

/* These abort if they fail. */
void rig_open(struct rig *rig, const char *backend);
void rig_close(struct rig *rig);
void rig_start_broker(struct rig *rig, const char *mode);
void rig_configure_broker(struct rig *rig, const char *lines);
void rig_freeze_broker(struct rig *rig);
void rig_stop_broker(struct rig *rig, int signo);
pid_t rig_spawn(const char *const *argv);

/* Returns the path of a file in the rig's folder, in one of several static buffers. */
const char *rig_path(const struct rig *rig, const char *name);

bool rig_logged(const struct rig *rig, const char *part);

/* Runs the loop until the condition holds, and tells whether it came to. */
#define run_until(rig, condition)                                                  \
	({                                                                         \
		int64_t give_up = emstar_now() + PATIENCE;                         \
		while (!(condition) && emstar_now() < give_up)                     \
			emstar_loop_run_once((rig)->loop, give_up - emstar_now()); \
		(bool)(condition);                                                 \
	})

/* Counts a message every 10 ms, which also lets run_until() see changes outside the loop. */
int rig_start_ticks(struct rig *rig, struct witness *ticks);

/*
 * These listen in the broker's place. The kernel accepts for the first, and connect() hangs on the
 * second, as on a dead link.
 */
int rig_listen_in_silence(const struct rig *rig);
int rig_listen_and_hang(const struct rig *rig);

/* Returns a TCP socket of this process that is connected to @port, or -1. */
int find_socket(int port);

int witness_report(struct emstar_event *event, const struct emstar_report *report, void *data);
int witness_message(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data);
struct emstar_cont witness_cont(struct witness *witness);

/* @opts need no size, report or data, and no broker if it is the rig's. */
int rig_connect(struct rig *rig, struct witness *mqtt, struct emstar_mqtt_opts opts);
int rig_subscribe(struct rig *rig, struct witness *mqtt, struct witness *subscription,
		  const char *filter);
int publish(struct witness *mqtt, const char *topic, const char *text, uint64_t flags);

/* Publishes @len zeroes, with @result as the continuation unless it is NULL. */
int publish_zeroes(struct witness *mqtt, const char *topic, size_t len, uint64_t flags,
		   struct witness *result);

#endif
