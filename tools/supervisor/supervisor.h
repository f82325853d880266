/* SPDX-License-Identifier: MIT */
/* The supervisor's state, and the functions that its files share, grouped by file. */
#ifndef SUPERVISOR_H
#define SUPERVISOR_H

#include <sys/resource.h>

#include <emstar/event.h>
#include <emstar/listing.h>

#include "console.h"
#include "spawner.h"
#include "supervisor/config/system.h"

#define OUTPUT_LINE_MAX 4096
#define LAST_LINE_MAX 120
#define ANCESTORS_MAX 256

enum unit_state {
	UNIT_WAITING,
	UNIT_STARTING,
	UNIT_READY,
	UNIT_STOPPING,
	UNIT_BACKOFF,
	UNIT_DONE,
	UNIT_FAILED,
};

/* An fd, or -1, and the event that reads it */
struct channel {
	int fd;
	struct emstar_event *event;
};

/**
 * struct attempt - one run of a module, from the fork to the end of its last process
 * @keeper: the pid of its keeper, or 0 between runs; not reaped until the run is over
 * @pid: its main process, or 0 until that has executed the program
 * @uid: the user of the main process
 * @status: how the main process ended, as from wait(2)
 * @exited: the keeper has reported @status
 * @stop_requested: the supervisor has asked it to stop, so its end is not a failure
 * @terminated: it has been sent SIGTERM, SIGABRT or SIGKILL
 * @killed: it has been sent SIGKILL
 * @has_lost_fd: it has sent an fd that could not be stored, and that has been logged
 * @aborted_at: when it was sent SIGABRT, or 0
 * @failure: what run/status shows in place of @status, or NULL
 * @ready_at: when it became ready, or 0
 * @reports: the pipe from the keeper
 * @output: its standard output and error
 * @notify: its notify socket
 * @device: for "ready = device", the event that waits for that device
 * @recheck: while that device is vacant, the timer that checks it again
 * @recheck_interval: the present interval of @recheck
 * @line: output that is not yet a whole line; fits the longest line and its CRLF
 * @line_len: the number of bytes in @line
 */
struct attempt {
	pid_t keeper;
	pid_t pid;
	uid_t uid;
	int status;
	bool exited;
	bool stop_requested;
	bool terminated;
	bool killed;
	bool has_lost_fd;
	int64_t aborted_at;
	const char *failure;
	int64_t ready_at;
	struct channel reports;
	struct channel output;
	struct channel notify;
	struct emstar_event *device;
	struct emstar_event *recheck;
	int64_t recheck_interval;
	char line[OUTPUT_LINE_MAX + 2];
	size_t line_len;
};

/**
 * struct fd_store - store.c's data for a unit
 * @first: the fds, the oldest first
 * @count: how many there are
 * @timer: runs from the end of a run until the module is ready again; or NULL
 * @is_overdue: @timer has expired, so nothing is kept until the module has been ready
 */
struct fd_store {
	struct stored_fd *first;
	size_t count;
	struct emstar_event *timer;
	bool is_overdue;
};

enum order_queue {
	QUEUE_COUNT, /* units that have changed since they were counted */
	QUEUE_ACT, /* units that have been counted, and may have to start or stop */
	QUEUES
};

struct unit_queue {
	struct unit *first;
	struct unit *last;
};

/**
 * struct unit_order - order.c's data for a unit. The flags are as of its last recount.
 * @next: the unit after it in each queue
 * @queued: whether it is in each queue
 * @up: it was up
 * @blocked: it was failing or manually stopped, or waited for such a unit, even indirectly
 * @running: it was running
 * @outdated: it was running and outdated
 * @stops_first: it, or a unit that needs it even indirectly, has to stop before its needs may
 * @needs_up: how many of its needs have @up
 * @needs_blocked: how many of its needs have @blocked
 * @dependents_to_stop: how many of its dependents have @stops_first
 */
struct unit_order {
	struct unit *next[QUEUES];
	bool queued[QUEUES];
	bool up;
	bool blocked;
	bool running;
	bool outdated;
	bool stops_first;
	int needs_up;
	int needs_blocked;
	int dependents_to_stop;
};

/* The queues, and how many units have each flag of struct unit_order */
struct system_order {
	struct unit_queue queues[QUEUES];
	int up;
	int blocked;
	int running;
	int outdated;
	bool reported; /* report_progress() has run since a @blocked or a refusal changed */
};

/* How far the start of the system had come when it was last reported */
enum progress {
	PROGRESS_STARTING,
	PROGRESS_SETTLED, /* each unit is up or blocked */
	PROGRESS_READY,
};

/**
 * struct unit - the state of a module, which lasts across its runs and across reloads
 * @supervisor: its owner
 * @module: its definition, in the supervisor's system
 * @state: what it is doing
 * @manually_stopped: run/control has stopped it
 * @restart_requested: run/control has asked to end this run and start another
 * @outdated: the next system lacks it, or defines it otherwise
 * @marked: a temporary mark, for the walks in needs.c
 * @failing: it has failed for so long that the start of the system does not wait for it
 * @order: what decides when it may start and stop
 * @session: the session of its present or last run, or 0
 * @starts: how often it has been started
 * @trying_since: when it was first started since it was last ready or reset, or 0
 * @failed_at: when a run last ended by itself, before it was ready or while @failing; or 0
 * @delay: its last back-off, or 0
 * @timer: the timeout of its present state
 * @log: run/log/NAME, or NULL
 * @last_exit: the EXIT column of run/status
 * @last_line: the LOG column of run/status, unless there is a @refusal
 * @refusal: a summary of its newest refusal that stands, which refusals.c owns; or NULL
 * @cause: a message that says why it last ended without being asked to
 * @store: the fds that it keeps for its next run
 * @attempt: the present run
 */
struct unit {
	struct supervisor *supervisor;
	const struct module *module;
	enum unit_state state;
	bool manually_stopped;
	bool restart_requested;
	bool outdated;
	bool marked;
	bool failing;
	struct unit_order order;
	pid_t session;
	uint64_t starts;
	int64_t trying_since;
	int64_t failed_at;
	int64_t delay;
	struct emstar_event *timer;
	struct emstar_event *log;
	char last_exit[24];
	char last_line[LAST_LINE_MAX + 1];
	const char *refusal;
	char cause[CAUSE_SIZE];
	struct fd_store store;
	struct attempt attempt;
};

/**
 * struct refusal_watch - refusals.c's data
 * @listing: the kernel's list of refusals, or NULL if it cannot be read
 * @change: the event that polls it
 * @timer: ends a pause, or has the list read again
 * @is_paused: the list has just been read, so @change is not polling
 * @must_recheck: the list has to be read again even if it does not change
 * @first: the refusals of modules that stand, the newest first
 */
struct refusal_watch {
	struct emstar_listing *listing;
	struct emstar_event *change;
	struct emstar_event *timer;
	bool is_paused;
	bool must_recheck;
	struct refusal *first;
};

/**
 * struct supervisor - a system that is being run
 * @path: its file
 * @loop: the loop
 * @system: the configuration in force
 * @units: one for each module of @system, in the same order
 * @next: a system that comes into force once the outdated units have stopped, or NULL
 * @files: the limit on fds that modules get
 * @stored_fds: how many fds the stores of all units hold
 * @state: where modules save their options
 * @spawner: forks the keepers
 * @order: what is to start and stop
 * @stopping: the whole system is shutting down
 * @progress: how far the start of @system has come
 * @reloaded_at: when a reload put @system in force, or 0
 * @blocking_events: counts the failures, manual stops and reloads, each of which may keep a unit
 *                   from starting
 * @changed: a notification that runs apply_changes() after this round of the loop
 * @status: run/status, or NULL if there are no devices
 * @status_timer: publishes run/status when its next update is due
 * @status_time: when run/status was last printed
 * @status_cost: the CPU time that printing it took
 * @control: run/control, or NULL
 * @waiters: the commands of run/control that have yet to be answered
 * @refusals: the modules' connections that the kernel has refused
 */
struct supervisor {
	const char *path;
	struct emstar_loop *loop;
	struct system *system;
	struct unit **units;
	struct system *next;
	struct rlimit files;
	size_t stored_fds;
	struct state state;
	struct spawner spawner;
	struct system_order order;
	bool stopping;
	enum progress progress;
	int64_t reloaded_at;
	uint64_t blocking_events;
	struct emstar_event *changed;
	struct emstar_event *status;
	struct emstar_event *status_timer;
	int64_t status_time;
	int64_t status_cost;
	struct emstar_event *control;
	struct waiter *waiters;
	struct refusal_watch refusals;
};

/* Returns NULL if the system in force has no such module. */
static inline struct unit *find_unit(const struct supervisor *supervisor, const char *name)
{
	const struct module *module = system_find(supervisor->system, name);

	if (!module || !supervisor->units)
		return NULL;
	return supervisor->units[module - supervisor->system->modules];
}

static inline bool unit_is_running(const struct unit *unit)
{
	return unit->attempt.keeper;
}

/* Whether it has to stop, or to stay stopped */
static inline bool unit_must_stop(const struct unit *unit)
{
	return unit->supervisor->stopping || unit->manually_stopped || unit->restart_requested ||
	       unit->outdated;
}

/* Whether it is ready or done, and is not about to be stopped */
static inline bool unit_is_up(const struct unit *unit)
{
	return (unit->state == UNIT_READY || unit->state == UNIT_DONE) && !unit_must_stop(unit);
}

#define unit_say(unit, format, ...) console_say("%s: " format, (unit)->module->name, ##__VA_ARGS__)

/* unit.c: the states of one module */

/* Returns NULL if there is no memory. */
struct unit *unit_new(struct supervisor *supervisor, const struct module *module);
void unit_free(struct unit *unit);

void unit_start(struct unit *unit);
void unit_stop(struct unit *unit);

/* Forgets failures and back-off, so that a unit that is not running starts as soon as it may. */
void unit_reset(struct unit *unit);

void unit_on_started(struct unit *unit);
void unit_on_error(struct unit *unit, const char *cause);
void unit_on_ready(struct unit *unit);
void unit_on_watchdog_fed(struct unit *unit);
void unit_on_watchdog_missed(struct unit *unit);
void unit_on_stopping(struct unit *unit);
void unit_on_extend(struct unit *unit, int64_t time);
void unit_on_ended(struct unit *unit);

/* restart.c: what follows when a module has ended */

/* Returns the state that the unit enters next. For UNIT_BACKOFF, it has set ->delay. */
enum unit_state restart_decide(struct unit *unit);

/* Call this once the unit has entered that state. */
void restart_record_outcome(struct unit *unit);
void restart_forget_failures(struct unit *unit);

/* order.c: which units may start or stop */

/* Schedules apply_changes() for the end of this round. */
void order_wake(struct supervisor *supervisor);
void order_changed(struct unit *unit);

/* Recounts all units. Call it after a change to the dependency graph, or one that affects all. */
void order_reset(struct supervisor *supervisor);

/* Updates all counts, and then returns a unit that may have to start or stop, or NULL. */
struct unit *order_next_to_act(struct supervisor *supervisor);

/* apply.c: the handler of supervisor->changed */

int apply_changes(struct emstar_event *event, void *data);

/* needs.c: all that a unit needs, directly or indirectly */

/* Lets the unit and all its needs start, even those that were stopped or have failed. */
void needs_start(struct unit *unit);

/*
 * Searches @unit and the units that it is waiting for, and returns one that is not up and passes
 * @test; or NULL.
 */
struct unit *needs_find_awaited(struct unit *unit,
				bool (*test)(const struct unit *unit, const void *data),
				const void *data);

/* report.c: messages about the whole system */

/* Reports the outcome of starting the system, once every unit is up or blocked. */
void report_progress(struct supervisor *supervisor);
void report_stopping(struct supervisor *supervisor);

/* refusals.c: connections that the kernel has refused to modules */

/* A failure is logged, and the supervisor can run without them. */
void refusals_watch(struct supervisor *supervisor);
void refusals_stop(struct supervisor *supervisor);

/* Reads the kernel's list now, and logs what is new. */
void refusals_check(struct supervisor *supervisor);

/* Call this before a unit is freed. */
void refusals_forget(const struct unit *unit);

/* reload.c: from one system to the next */

/* Makes units for the first system. Returns 0 or -ENOMEM. */
int reload_first(struct supervisor *supervisor);

/* Returns false for a bad file, with the cause in @error and on standard error. */
bool reload_begin(struct supervisor *supervisor, char error[SYSTEM_ERROR_MAX]);

/* Puts the next system in force. Every outdated unit must have stopped. */
void reload_finish(struct supervisor *supervisor);

/* attempt.c: the supervisor's side of a keeper */

/* Returns 0 or a negative errno. In either case, the caller must call attempt_close() later. */
int attempt_open(struct unit *unit);
void attempt_close(struct unit *unit);
void attempt_signal_keeper(const struct attempt *attempt, enum keeper_signal signo);

/* Reads the keeper's reports and the notify messages that are pending. This may end the run. */
void attempt_read_pending(struct unit *unit);

/* notify.c: systemd's notify protocol */

/* Returns a new socket, with its $NOTIFY_SOCKET in @name; or a negative errno. */
int notify_open(char name[NOTIFY_NAME_SIZE]);
void notify_read(struct unit *unit);

/* Reads every message that is left at the end of a run. */
void notify_drain(struct unit *unit);

/* store.c: the fds that a module keeps for its next run */

#define STORE_NO_FDS \
	"the supervisor is short of fds; raise its hard RLIMIT_NOFILE (ulimit -Hn, LimitNOFILE=)"

/* Returns whether the store has taken ownership of @fd. */
bool store_add(struct unit *unit, int fd, const char *name, bool ends_on_hangup);
void store_remove(struct unit *unit, const char *name);
void store_clear(struct unit *unit);

/* Logs that an fd was not stored, once in a run. */
void store_report_loss(struct unit *unit, const char *name, const char *cause);

/*
 * Fills in the stored fds of @launch. Returns 0 or a negative errno. In either case, the caller
 * must close ->stored and free ->stored_names.
 */
int store_pass_on(struct unit *unit, struct launch *launch);

void store_on_ended(struct unit *unit);

/* Empties the store of a unit that is not running, if no run is coming for it in time. */
void store_review(struct unit *unit);

/* ready_device.c */

/* Calls unit_on_ready() once the device has a server. Returns 0 or a negative errno. */
int ready_device_await(struct unit *unit);

/* terminal.c */

/* Like pipe2() with O_CLOEXEC, but for a pseudo-terminal. Returns 0 or a negative errno. */
int terminal_open(int ends[2]);

/* output.c: what modules print */

/* Reads once. Returns as read(2) does. */
ssize_t output_read(struct unit *unit);
void output_drain(struct unit *unit);

/* Records a line, given without its newline, in run/log/NAME and run/status. */
void output_log_line(struct unit *unit, const char *line, size_t len);

/* control.c: commands */

void control_add(struct supervisor *supervisor);
void control_remove(struct supervisor *supervisor);

/* devices.c: what the supervisor serves */

/*
 * Adds run/status and run/log/NAME. Fails only if another supervisor has the devices. Returns an
 * exit status.
 */
int devices_add(struct supervisor *supervisor);
void devices_add_log(struct unit *unit);

/* Schedules an update of run/status, no sooner than @interval after the last one. */
void devices_update(struct supervisor *supervisor, int64_t interval);

#endif
