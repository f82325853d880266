/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_CLASSIC_H
#define EMSTAR_CLASSIC_H

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include <emstar/buf.h>
#include <emstar/fd.h>
#include <emstar/log.h>
#include <emstar/module.h>
#include <emstar/status.h>
#include <emstar/timer.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: The classic names
 *
 * For code written to the original EmStar. All of this header is compiled into the program, and
 * uses only the library's public interface. It works on one process-wide loop, from one thread.
 * Functions return 0, or -1 with errno set. References to events follow the rules in
 * <emstar/event.h>.
 *
 * The return values of classic handlers are the reverse of the library's: 0 is TIMER_DONE here, but
 * EMSTAR_RENEW there.
 */
typedef struct emstar_event g_event_t;
typedef struct emstar_event status_context_t;
typedef struct emstar_buf buf_t;

#define TIMER_DONE 0
#define TIMER_RENEW 1
#define TIMER_RENEW_MS(ms) emstar_classic_renew_ms(ms)
#define EVENT_DONE 0
#define EVENT_RENEW 1
#define STATUS_MSG_COMPLETE 0
#define STATUS_WRITE_DONE 0

#define FUSD_NOTIFY_INPUT 0x1
#define FUSD_NOTIFY_OUTPUT 0x2
#define FUSD_NOTIFY_EXCEPT 0x4

#define elog emstar_log
#define bufprintf emstar_buf_printf
#define bufcpy emstar_buf_append
#define sd_data emstar_event_get_data
#define g_event_destroy emstar_event_destroy

typedef int (*g_timer_cb_t)(void *data, int interval, g_event_t *event);
typedef int (*g_event_cb_t)(void *data, int fd, int condition, g_event_t *event);

/**
 * struct g_event_opts - the options of a timer or an fd event
 * @name: a name for messages; copied
 */
typedef struct g_event_opts {
	const char *name;
} g_event_opts_t;

/**
 * struct status_dev_opts - options for g_status_dev()
 * @device: the device's name and data
 * @device.devname: as for emstar_status_add()
 * @device.device_info: what sd_data() returns; stays the caller's
 * @printable: writes the text view, which is empty if this is NULL; its return value is ignored
 * @binary: likewise for the binary view, of type "classic"; may be NULL
 * @write: if not NULL, called for each write, with a NUL-terminated copy that is valid until it
 *         returns. It returns STATUS_WRITE_DONE, or a negative errno with which the write fails.
 */
typedef struct status_dev_opts {
	struct {
		const char *devname;
		void *device_info;
	} device;
	int (*printable)(status_context_t *context, buf_t *buf);
	int (*binary)(status_context_t *context, buf_t *buf);
	int (*write)(status_context_t *context, char *command, size_t size);
} status_dev_opts_t;

/**
 * struct emrun_opts - options for emrun_init()
 * @shutdown: called on SIGTERM or SIGINT. It must end the process, at once or later, with
 *            emstar_loop_quit() or exit(). With NULL, g_main() exits with 0.
 * @data: passed to @shutdown; stays the caller's
 * @silent: ignored, because a module never warns that it has no supervisor
 */
typedef struct emrun_opts {
	void (*shutdown)(void *data);
	void *data;
	int silent;
} emrun_opts_t;

/* A classic event is a composite, with one child whose handlers translate. */
struct emstar_classic {
	struct emstar_event *event, *child;
	int (*add_child)(struct emstar_loop *loop, struct emstar_classic *self);
	void *data;
	g_timer_cb_t on_timer;
	int interval;
	g_event_cb_t on_fd;
	int fd, conditions;
	status_dev_opts_t status;
	void (*on_shutdown)(void *data);
};

static inline int emstar_classic_init(struct emstar_event *event, void *state, const void *arg)
{
	struct emstar_classic *self = (struct emstar_classic *)state;

	*self = *(const struct emstar_classic *)arg;
	self->event = event;
	return self->add_child(emstar_event_get_loop(event), self);
}

/* These are weak so that all of a program's translation units share one of each. */
EMSTAR_EXPORT __attribute__((weak)) struct emstar_loop *emstar_classic_loop;
EMSTAR_EXPORT __attribute__((weak)) struct emstar_event_kind emstar_classic_kind;

/* Not every C++ has the designated initializers that EMSTAR_OPTS() needs. */
#define EMSTAR_CLASSIC_OPTS(opts, composite)                           \
	(memset(&(opts), 0, sizeof(opts)), (opts).size = sizeof(opts), \
	 (opts).event.parent = (composite))

static inline int emstar_classic_result(int err)
{
	if (!err)
		return 0;
	errno = -err;
	return -1;
}

/**
 * emstar_classic_get_loop() - get the process-wide loop, to add other events to it or to quit it
 *
 * Return: The loop, borrowed, which the first call makes; or NULL with errno set.
 */
static inline struct emstar_loop *emstar_classic_get_loop(void)
{
	if (!emstar_classic_loop)
		emstar_classic_result(emstar_loop_new(NULL, &emstar_classic_loop));
	return emstar_classic_loop;
}

static inline int emstar_classic_add(const struct emstar_classic *state,
				     const g_event_opts_t *options, g_event_t **ref)
{
	struct emstar_composite_opts opts;

	if (!emstar_classic_get_loop())
		return -1;
	emstar_classic_kind.size = sizeof(emstar_classic_kind);
	emstar_classic_kind.name = "classic";
	emstar_classic_kind.state_size = sizeof(*state);
	emstar_classic_kind.init = emstar_classic_init;

	EMSTAR_CLASSIC_OPTS(opts, NULL);
	opts.event.name = options ? options->name : NULL;
	opts.kind = &emstar_classic_kind;
	opts.arg = state;
	opts.data = state->data;
	return emstar_classic_result(emstar_composite_add(emstar_classic_loop, &opts, ref));
}

static inline struct emstar_event *emstar_classic_child(g_event_t *event)
{
	void *state = emstar_composite_get_state(event, &emstar_classic_kind);

	return state ? ((struct emstar_classic *)state)->child : event;
}

static inline int emstar_classic_obey(struct emstar_classic *self, int verdict)
{
	if (verdict < 0)
		emstar_log(EMSTAR_LOG_ERROR, "%s: ended, as its handler returned %d",
			   emstar_event_get_name(self->event), verdict);
	if (verdict <= 0)
		emstar_event_destroy(self->event);
	return EMSTAR_RENEW;
}

/* A return value above TIMER_RENEW encodes a new interval. */
static inline int emstar_classic_renew_ms(int64_t ms)
{
	if (ms > INT_MAX - (TIMER_RENEW + 1))
		return INT_MAX;
	return TIMER_RENEW + 1 + (ms > 0 ? (int)ms : 0);
}

static inline int emstar_classic_on_timer(struct emstar_event *timer, void *data)
{
	struct emstar_classic *self = (struct emstar_classic *)data;
	int verdict = self->on_timer(self->data, self->interval, self->event);

	if (verdict > TIMER_RENEW) {
		self->interval = verdict - (TIMER_RENEW + 1);
		emstar_timer_renew(timer, EMSTAR_MS(self->interval));
	}
	return emstar_classic_obey(self, verdict);
}

static inline int emstar_classic_add_timer(struct emstar_loop *loop, struct emstar_classic *self)
{
	struct emstar_timer_opts opts;

	EMSTAR_CLASSIC_OPTS(opts, self->event);
	opts.interval = EMSTAR_MS(self->interval);
	opts.handler = emstar_classic_on_timer;
	opts.data = self;
	return emstar_timer_add(loop, &opts, &self->child);
}

/* A timer with no handler is a plain timer, not a composite. Its data pointer identifies it. */
static inline int emstar_classic_add_flag(int ms, const g_event_opts_t *options, g_event_t **ref)
{
	struct emstar_timer_opts opts;

	if (!emstar_classic_get_loop())
		return -1;
	EMSTAR_CLASSIC_OPTS(opts, NULL);
	opts.event.name = options ? options->name : NULL;
	opts.interval = EMSTAR_MS(ms);
	opts.data = &emstar_classic_kind;
	return emstar_classic_result(emstar_timer_add(emstar_classic_loop, &opts, ref));
}

/**
 * g_timer_add() - add a timer
 * @ms: its interval, in milliseconds
 * @handler: gets the interval, and returns TIMER_DONE, TIMER_RENEW, or TIMER_RENEW_MS(ms) to change
 *           the interval. With NULL the timer is only a flag: g_timer_isset() is true until the
 *           interval has passed.
 * @data: passed to @handler; stays the caller's
 * @options: options, or NULL
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: 0, or -1 with an errno of emstar_timer_add() or emstar_loop_new().
 */
static inline int g_timer_add(int ms, g_timer_cb_t handler, void *data,
			      const g_event_opts_t *options, g_event_t **ref)
{
	struct emstar_classic state;

	if (!handler)
		return emstar_classic_add_flag(ms, options, ref);
	/* A flag whose time has passed is not set, though the loop may have yet to end it. */
	if (ref && emstar_event_get_data(*ref) == &emstar_classic_kind &&
	    !emstar_timer_is_set(*ref))
		emstar_event_destroy(*ref);
	memset(&state, 0, sizeof(state));
	state.add_child = emstar_classic_add_timer;
	state.on_timer = handler;
	state.interval = ms;
	state.data = data;
	return emstar_classic_add(&state, options, ref);
}

/**
 * g_timer_isset() - ask whether a timer has a tick to come
 * @timer: a reference, which may be NULL
 *
 * Return: 1 or 0, as emstar_timer_is_set().
 */
static inline int g_timer_isset(g_event_t *timer)
{
	return emstar_timer_is_set(emstar_classic_child(timer));
}

static inline int emstar_classic_on_fd(struct emstar_event *event, int fd, uint32_t revents,
				       void *data)
{
	struct emstar_classic *self = (struct emstar_classic *)data;
	int ready = (revents & (POLLIN | POLLHUP | POLLERR) ? FUSD_NOTIFY_INPUT : 0) |
		    (revents & (POLLOUT | POLLERR) ? FUSD_NOTIFY_OUTPUT : 0);

	(void)event;
	ready &= self->conditions;
	if (revents & (POLLPRI | POLLHUP | POLLERR))
		ready |= FUSD_NOTIFY_EXCEPT;
	return emstar_classic_obey(self, self->on_fd(self->data, fd, ready, self->event));
}

static inline int emstar_classic_add_fd(struct emstar_loop *loop, struct emstar_classic *self)
{
	struct emstar_fd_opts opts;

	if (!self->on_fd ||
	    (self->conditions & ~(FUSD_NOTIFY_INPUT | FUSD_NOTIFY_OUTPUT | FUSD_NOTIFY_EXCEPT)))
		return -EINVAL;
	EMSTAR_CLASSIC_OPTS(opts, self->event);
	opts.fd = self->fd;
	opts.events = (self->conditions & FUSD_NOTIFY_INPUT ? POLLIN : 0) |
		      (self->conditions & FUSD_NOTIFY_OUTPUT ? POLLOUT : 0) |
		      (self->conditions & FUSD_NOTIFY_EXCEPT ? POLLPRI : 0);
	opts.handler = emstar_classic_on_fd;
	opts.data = self;
	return emstar_fd_add(loop, &opts, &self->child);
}

/**
 * g_event_add() - add a level-triggered event for an fd
 * @fd: stays the caller's
 * @conditions: any of FUSD_NOTIFY_INPUT, FUSD_NOTIFY_OUTPUT and FUSD_NOTIFY_EXCEPT
 * @handler: gets the conditions that are true, and returns EVENT_RENEW or EVENT_DONE. A hang-up or
 *           an error counts as input, and always gives FUSD_NOTIFY_EXCEPT.
 * @data: passed to @handler; stays the caller's
 * @options: options, or NULL
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: 0, or -1 with an errno of emstar_fd_add() or emstar_loop_new().
 */
static inline int g_event_add(int fd, int conditions, g_event_cb_t handler, void *data,
			      const g_event_opts_t *options, g_event_t **ref)
{
	struct emstar_classic state;

	memset(&state, 0, sizeof(state));
	state.add_child = emstar_classic_add_fd;
	state.on_fd = handler;
	state.fd = fd;
	state.conditions = conditions;
	state.data = data;
	return emstar_classic_add(&state, options, ref);
}

static inline void emstar_classic_print(struct emstar_event *status, buf_t *buf, void *data)
{
	struct emstar_classic *self = (struct emstar_classic *)data;

	(void)status;
	if (self->status.printable)
		self->status.printable(self->event, buf);
}

static inline void emstar_classic_pack(struct emstar_event *status, buf_t *buf, void *data)
{
	struct emstar_classic *self = (struct emstar_classic *)data;

	(void)status;
	self->status.binary(self->event, buf);
}

/* Classic handlers split the command in place, so they get a copy. */
static inline int emstar_classic_write(struct emstar_event *status, const struct emstar_msg *msg,
				       void *data)
{
	struct emstar_classic *self = (struct emstar_classic *)data;
	char *command = (char *)malloc(msg->len + 1);
	int result;

	(void)status;
	if (!command)
		return -ENOMEM;
	memcpy(command, msg->data, msg->len);
	command[msg->len] = '\0';
	result = self->status.write(self->event, command, msg->len);
	free(command);
	return result < 0 ? result : EMSTAR_RENEW;
}

static inline int emstar_classic_add_status(struct emstar_loop *loop, struct emstar_classic *self)
{
	struct emstar_status_opts opts;

	EMSTAR_CLASSIC_OPTS(opts, self->event);
	opts.name = self->status.device.devname;
	opts.print = emstar_classic_print;
	opts.type = self->status.binary ? "classic" : NULL;
	opts.pack = self->status.binary ? emstar_classic_pack : NULL;
	opts.write = self->status.write ? emstar_classic_write : NULL;
	opts.data = self;
	return emstar_status_add(loop, &opts, &self->child);
}

/**
 * g_status_dev() - create a status device, which g_event_destroy() ends
 * @options: options; not kept
 * @ref: the address of the owner's reference, or NULL
 *
 * The printable and binary handlers are called now, after g_status_dev_notify() and after a write.
 * They are not called for each read.
 *
 * Return: 0, or -1 with an errno of emstar_status_add() or emstar_loop_new().
 */
static inline int g_status_dev(const status_dev_opts_t *options, status_context_t **ref)
{
	struct emstar_classic state;

	if (!options)
		return emstar_classic_result(-EINVAL);
	memset(&state, 0, sizeof(state));
	state.add_child = emstar_classic_add_status;
	state.status = *options;
	state.data = options->device.device_info;
	return emstar_classic_add(&state, NULL, ref);
}

/**
 * g_status_dev_notify() - say that a status has changed
 * @context: a reference, which may be NULL
 *
 * Return: 0, or -1 with an errno of emstar_status_notify().
 */
static inline int g_status_dev_notify(status_context_t *context)
{
	return emstar_classic_result(emstar_status_notify(emstar_classic_child(context)));
}

/**
 * misc_init() - act on the options that all programs share, and take them out of the arguments
 * @argc: the address of main()'s count
 * @argv: main()'s arguments; those after "--" are left alone
 * @version: the program's version, or NULL
 *
 * --verbose logs LOG_DEBUG too. --version prints the version and exits.
 */
static inline void misc_init(int *argc, char **argv, const char *version)
{
	bool options = true;
	int kept = *argc > 0;

	for (int i = 1; i < *argc; i++) {
		options = options && strcmp(argv[i], "--") != 0;
		if (options && !strcmp(argv[i], "--version"))
			exit(puts(version ? version : "unknown") < 0 || fflush(stdout));
		if (options && !strcmp(argv[i], "--verbose"))
			emstar_log_set_level(EMSTAR_LOG_DEBUG);
		else
			argv[kept++] = argv[i];
	}
	if (kept < *argc)
		argv[kept] = NULL;
	*argc = kept;
}

static inline int emstar_classic_on_shutdown(struct emstar_event *module, void *data)
{
	struct emstar_classic *self = (struct emstar_classic *)data;

	(void)module;
	self->on_shutdown(self->data);
	return EMSTAR_DEFER;
}

static inline int emstar_classic_add_module(struct emstar_loop *loop, struct emstar_classic *self)
{
	struct emstar_module_opts opts;

	EMSTAR_CLASSIC_OPTS(opts, self->event);
	opts.shutdown = self->on_shutdown ? emstar_classic_on_shutdown : NULL;
	opts.data = self;
	return emstar_module_add(loop, &opts, &self->child);
}

/**
 * emrun_init() - become a module, named after the program, and tell any supervisor that it is ready
 * @options: options, or NULL; not kept
 *
 * Call this once the program's devices exist, and before it starts any thread.
 *
 * Return: 0, or -1 with an errno of emstar_module_add() or emstar_loop_new().
 */
static inline int emrun_init(const emrun_opts_t *options)
{
	struct emstar_classic state;

	memset(&state, 0, sizeof(state));
	state.add_child = emstar_classic_add_module;
	state.on_shutdown = options ? options->shutdown : NULL;
	state.data = options ? options->data : NULL;
	if (emstar_classic_add(&state, NULL, NULL) < 0)
		return -1;
	emstar_module_ready(emstar_classic_loop);
	return 0;
}

/**
 * g_main() - run the loop, and never return
 *
 * The process exits with the code given to emstar_loop_quit(), or with 1 and a message if the loop
 * fails. The loop is freed first.
 */
static inline __attribute__((noreturn)) void g_main(void)
{
	int code = emstar_classic_get_loop() ? emstar_loop_run(emstar_classic_loop) : -errno;

	if (code < 0)
		emstar_log(EMSTAR_LOG_CRIT, "the loop failed: %s", strerror(-code));
	emstar_loop_free(emstar_classic_loop);
	emstar_classic_loop = NULL;
	exit(code < 0 ? EXIT_FAILURE : code);
}

EMSTAR_END_DECLS

#endif
