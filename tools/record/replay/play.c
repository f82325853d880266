// SPDX-License-Identifier: MIT
/* Gives each item to the servers at its time. */

#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>

#include <emstar/module.h>
#include <emstar/timer.h>

#include "../progress.h"
#include "cli/alloc.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "replay.h"
#include "servers.h"

/* What happens this soon is the state in which the recorder found the system. */
#define START_STATE EMSTAR_US(1)

/* A replay that has been held up for longer goes on from there, and does not catch up. */
#define LATE_MAX EMSTAR_MS(100)

/* A shorter wait than this would take much longer than it is meant to. */
#define WAIT_MIN EMSTAR_US(50)

/* The pause between the end of a pass and the start of the next */
#define LOOP_GAP EMSTAR_MS(10)

#define ITEMS_PER_ROUND 256

/* When a name last had a value or a frame: in the recording, and on the clock */
struct last_change {
	int64_t at;
	int64_t time;
};

/**
 * struct player - a replay
 * @recording: what is played
 * @opts: how
 * @servers: the devices
 * @last_changes: by the devices' indexes
 * @next: the item that is due next, or NULL at the end
 * @origin: the time on the clock at which the recording is at @opts->from
 * @has_ended: all has been played
 * @nr_passes: how many times it has been started
 * @nr_messages: how many have been played
 * @nr_lost: how many records and frames the recorder had lost
 * @nr_missed: how many devices it had missed
 */
struct player {
	struct recording *recording;
	const struct replay_opts *opts;
	struct servers *servers;
	struct last_change *last_changes;
	const struct recorded_item *next;
	int64_t origin;
	bool has_ended;
	uint64_t nr_passes;
	uint64_t nr_messages;
	uint64_t nr_lost;
	uint64_t nr_missed;
};

static int64_t scale(const struct player *player, int64_t duration)
{
	return MIN(duration / player->opts->speed, (double)(EMSTAR_FOREVER / 4));
}

/* Readers get only the newest of these, so two that come together would hide one. */
static bool replaces_last(const struct recorded_item *item)
{
	return item->type == RECORDED_VALUE || item->type == RECORDED_FRAME;
}

static int64_t scheduled_time(const struct player *player)
{
	int64_t at = player->next ?
			     player->next->at :
			     MIN(player->opts->to, recording_get_duration(player->recording));

	return player->origin + scale(player, MAX(at - player->opts->from, 0));
}

/* While the replay catches up, a name's values and frames keep half of their spacing. */
static int64_t due_time(const struct player *player)
{
	const struct recorded_item *item = player->next;
	const struct last_change *last;
	int64_t wait;

	if (!item || !replaces_last(item))
		return scheduled_time(player);
	last = &player->last_changes[item->device->index];
	wait = scale(player, MAX(item->at - last->at, 0)) / 2;
	return MAX(scheduled_time(player), last->time && wait >= WAIT_MIN ? last->time + wait : 0);
}

static void read_next(struct player *player)
{
	const struct recorded_item *item = recording_next(player->recording);

	player->next = item && item->at <= player->opts->to ? item : NULL;
}

/* Plays the next item, as if it happened at @time, and reads another. */
static int step(struct player *player, int64_t time)
{
	const struct recorded_item *item = player->next;

	if (item->device->kind && servers_play(player->servers, item, time - item->age))
		return EXIT_FAILURE;
	if (item->at >= player->opts->from) {
		player->nr_messages += item->type < RECORDED_REQUEST && !is_other_view(item);
		player->nr_lost += item->type == RECORDED_LOST ? item->count : 0;
		player->nr_missed += item->type == RECORDED_MISSED;
		if (replaces_last(item))
			player->last_changes[item->device->index] =
				(struct last_change){ item->at, emstar_now() };
	}
	read_next(player);
	return EXIT_SUCCESS;
}

static bool is_start_state(const struct player *player)
{
	const struct recorded_item *item = player->next;

	return item && item->at <= player->opts->from + START_STATE &&
	       (item->type == RECORDED_PRESENT || item->type == RECORDED_UP ||
		item->type == RECORDED_VALUE);
}

/* Makes the devices as they were at the start. The first data comes after @delay. */
static int start_pass(struct player *player, int64_t delay)
{
	int64_t from = player->opts->from, now = emstar_now();

	recording_rewind(player->recording, from);
	servers_rewind(player->servers);
	for (size_t i = 0; i < recording_count_devices(player->recording); i++)
		player->last_changes[i].time = 0;
	read_next(player);
	while (player->next && player->next->at < from)
		if (step(player, now - (from - player->next->at)))
			return EXIT_FAILURE;
	if (servers_open(player->servers))
		return EXIT_FAILURE;
	while (is_start_state(player))
		if (step(player, now))
			return EXIT_FAILURE;
	if (servers_flush(player->servers))
		return EXIT_FAILURE;
	if (player->nr_passes++)
		servers_end_unannounced(player->servers);
	player->origin = emstar_now() + delay;
	return EXIT_SUCCESS;
}

static int play_due_items(struct player *player)
{
	int64_t now = emstar_now();
	int count = 0;

	player->origin += MAX(now - due_time(player) - LATE_MAX, 0);
	for (; player->next && due_time(player) <= now && count < ITEMS_PER_ROUND; count++)
		if (step(player, MAX(scheduled_time(player), now - LATE_MAX)))
			return EXIT_FAILURE;
	if (servers_flush(player->servers))
		return EXIT_FAILURE;
	/* Readers on this CPU get their turn before a burst overruns a ring. */
	if (count == ITEMS_PER_ROUND)
		sched_yield();
	return EXIT_SUCCESS;
}

static int64_t position(const struct player *player)
{
	double played = MAX(emstar_now() - player->origin, 1) * player->opts->speed;
	int64_t most = player->next ? player->next->at : recording_get_duration(player->recording);

	return MIN(player->opts->from + played, (double)most);
}

static int on_timer(struct emstar_event *timer, void *data)
{
	struct player *player = data;

	if (player->has_ended)
		return quit(timer, EXIT_SUCCESS);
	if (play_due_items(player))
		return quit(timer, EXIT_FAILURE);
	show_position(player->recording, position(player), player->nr_messages);
	if (!player->next && due_time(player) <= emstar_now()) {
		player->has_ended = !player->opts->loop;
		if (player->has_ended) {
			emstar_timer_reset_at(timer, emstar_now() + player->opts->delay);
			return EMSTAR_RENEW;
		}
		if (start_pass(player, LOOP_GAP))
			return quit(timer, EXIT_FAILURE);
	}
	emstar_timer_reset_at(timer, MIN(due_time(player), progress_get_due()));
	return EMSTAR_RENEW;
}

static void say_totals(const struct player *player)
{
	if (!player->opts->quiet)
		say("replayed %" PRIu64 " message%s of %s", player->nr_messages,
		    player->nr_messages == 1 ? "" : "s", player->opts->path);
	if (player->nr_lost)
		say("the recorder had lost %" PRIu64 " more; see 'emstar replay --list'",
		    player->nr_lost);
	if (player->nr_missed)
		say("the recorder had missed %" PRIu64 " device%s; see 'emstar replay --list'",
		    player->nr_missed, player->nr_missed == 1 ? "" : "s");
}

static int play(struct player *player, struct emstar_loop *loop)
{
	int status, err;

	if (servers_check_names(player->servers) || start_pass(player, player->opts->delay))
		return EXIT_FAILURE;
	err = emstar_timer_add(loop,
			       EMSTAR_OPTS(timer, .at = player->origin, .interval = EMSTAR_SEC(1),
					   .handler = on_timer, .data = player),
			       NULL);
	if (err)
		return fail("cannot start: %s", strerror(-err));
	quit_on_signals(loop);
	emstar_module_ready(loop);
	status = run_loop(loop, EMSTAR_FOREVER);
	quit_on_signals(NULL);
	progress_clear();
	if (!status)
		say_totals(player);
	return status;
}

int play_recording(struct recording *recording, const struct replay_opts *opts)
{
	struct player player = {
		recording,
		opts,
		servers_new(recording),
		new_array(recording_count_devices(recording), sizeof(*player.last_changes)),
	};
	struct emstar_loop *loop = new_loop();
	int status = loop ? play(&player, loop) : EXIT_FAILURE;

	emstar_loop_free(loop);
	servers_free(player.servers);
	free(player.last_changes);
	return status;
}
