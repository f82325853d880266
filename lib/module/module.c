// SPDX-License-Identifier: MIT
/* The module event: its stop signals, its shutdown, and its log and loop devices. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <emstar/device.h>
#include <emstar/explain.h>
#include <emstar/logger.h>
#include <emstar/signal.h>
#include <emstar/stats.h>
#include <emstar/timer.h>

#include "base/opts.h"
#include "dev/keep.h"
#include "module/module.h"
#include "service/kind.h"

#define NO_DEVICES (EMSTAR_MODULE_NO_LOGGER | EMSTAR_MODULE_NO_STATS)
#define HOLD_TIME EMSTAR_SEC(1)

struct module {
	struct emstar_event *event;
	struct emstar_loop *loop;
	char *name;
	int name_fd; /* from emstar_name_process(); negative if that failed */
	emstar_shutdown_fn shutdown;
	struct emstar_watchdog watchdog;
	struct emstar_drain drain;
	bool owns_stats;
	bool stopping;
	bool interrupted; /* a SIGINT has come */
};

struct start {
	struct emstar_module_opts opts;
	struct emstar_module_args args;
};

static struct module *_Atomic current;

/* Returns false if the module was already stopping. */
static bool begin_stopping(struct module *module)
{
	if (module->stopping)
		return false;
	module->stopping = true;
	emstar_module_notify("STOPPING=1");
	return true;
}

static void shut_down(struct emstar_drain *drain)
{
	struct module *module = emstar_container_of(drain, struct module, drain);
	struct emstar_event *event = module->event;
	int verdict = EMSTAR_DONE;

	emstar_composite_hold(event);
	if (module->shutdown)
		verdict = module->shutdown(event, emstar_event_get_data(event));
	if (verdict < 0)
		emstar_log(EMSTAR_LOG_ERROR, "the shutdown failed: %s", strerror(-verdict));
	if (verdict != EMSTAR_DEFER && !emstar_loop_is_inherited(module->loop))
		emstar_loop_quit(module->loop, verdict < 0);
	emstar_composite_drop(event);
}

static void stop(struct module *module)
{
	if (begin_stopping(module))
		emstar_drain_start(&module->drain, module->event);
}

/*
 * SIGTERM often comes twice, to the process and to its group, so a repeat is ignored. A second
 * SIGINT comes from a person who does not want to wait.
 */
static int on_signal(struct emstar_event *event, const struct signalfd_siginfo *info, void *data)
{
	struct module *module = data;

	if (info->ssi_signo == SIGINT && module->interrupted) {
		emstar_log(EMSTAR_LOG_WARNING, "interrupted again, so not waiting to finish");
		emstar_loop_quit(module->loop, 1);
	}
	module->interrupted |= info->ssi_signo == SIGINT;
	stop(module);
	return EMSTAR_RENEW;
}

static int stop_on(struct module *module, int signo)
{
	return emstar_signal_add(module->loop,
				 EMSTAR_OPTS(signal, .event.parent = module->event, .signo = signo,
					     .handler = on_signal, .data = module),
				 NULL);
}

static int add_logger(struct emstar_event *event, const char *name)
{
	return emstar_logger_add(emstar_event_get_loop(event),
				 EMSTAR_OPTS(logger, .event.parent = event, .name = name), NULL);
}

static void add_device(struct module *module, const char *leaf,
		       int (*add)(struct emstar_event *event, const char *name))
{
	int err = -ENOMEM;
	char *name;

	if (asprintf(&name, "%s/%s", module->name, leaf) >= 0) {
		err = add(module->event, name);
		free(name);
	}
	if (err)
		emstar_log(EMSTAR_LOG_WARNING, "running without %s/%s: %s", module->name, leaf,
			   strerror(-err));
}

/* Logs a missing mount once, and not as an error for each device. */
static bool has_mount(const char *name)
{
	char text[EMSTAR_EXPLAIN_SIZE];

	if (emstar_mount_check(name) != -ENOTTY)
		return true;
	emstar_explain(EMSTAR_OPTS(explain, .name = name, .action = EMSTAR_ACTION_CREATE,
				   .error = -ENOTTY),
		       text, sizeof(text));
	emstar_log(EMSTAR_LOG_WARNING, "running without log and loop devices: %s", text);
	return false;
}

static void add_devices(struct module *module, uint64_t flags)
{
	if ((flags & NO_DEVICES) == NO_DEVICES || !has_mount(module->name))
		return;
	if (!(flags & EMSTAR_MODULE_NO_LOGGER))
		add_device(module, "log", add_logger);
	if (!(flags & EMSTAR_MODULE_NO_STATS))
		add_device(module, "loop", emstar_stats_device_add);
}

static bool is_ending(const void *loop)
{
	return emstar_loop_is_ending(loop);
}

static int publish_values(struct emstar_event *timer, void *data)
{
	emstar_keep_publish_values();
	return EMSTAR_DONE;
}

/* They are held until the module is ready, or has run for a while, since it may never say so. */
static int hold_values(struct module *module)
{
	if (!emstar_keep_hold_values())
		return 0;
	return emstar_timer_add(module->loop,
				EMSTAR_OPTS(timer, .event.parent = module->event,
					    .interval = HOLD_TIME, .handler = publish_values),
				NULL);
}

static int module_init(struct emstar_event *event, void *state, const void *arg)
{
	struct module *module = state, *none = NULL;
	const struct start *start = arg;
	int err = 0;

	module->name_fd = -1;
	if (!atomic_compare_exchange_strong(&current, &none, module))
		return -EBUSY;
	module->event = event;
	module->loop = emstar_event_get_loop(event);
	module->shutdown = start->opts.shutdown;
	module->drain.done = shut_down;
	emstar_keep_set_test(is_ending, module->loop);
	module->name = strdup(start->args.name);
	if (!module->name)
		return -ENOMEM;
	if (!(start->opts.flags & EMSTAR_MODULE_NO_SIGNALS))
		err = stop_on(module, SIGTERM) ?: stop_on(module, SIGINT);
	if (!err)
		err = emstar_watchdog_start(&module->watchdog, event) ?: hold_values(module);
	if (!err && !(start->opts.flags & EMSTAR_MODULE_NO_STATS)) {
		err = emstar_stats_start(module->loop, NULL);
		module->owns_stats = !err;
	}
	if (err)
		return err;

	if (module->watchdog.interval)
		emstar_abort_report_start(module->loop);
	emstar_log_set_level(start->args.level);
	/* If this fails, as it does with no mount, the process goes by its program's name. */
	module->name_fd = emstar_name_process(module->name);
	add_devices(module, start->opts.flags);
	return 0;
}

static void module_stop(struct emstar_event *event, void *state)
{
	struct module *module = state;

	if (atomic_load(&current) != module)
		return;
	if (emstar_loop_is_ending(module->loop))
		emstar_keep_stop();
	else
		emstar_keep_publish_values();
	emstar_keep_set_test(NULL, NULL);
}

static void module_destroy(struct emstar_event *event, void *state)
{
	struct module *module = state;

	if (module->watchdog.interval)
		emstar_abort_report_stop();
	if (module->name_fd >= 0)
		close(module->name_fd);
	if (module->owns_stats)
		emstar_stats_stop(module->loop);
	if (atomic_load(&current) == module)
		atomic_store(&current, NULL);
}

static void module_release(void *state)
{
	struct module *module = state;

	free(module->name);
}

static const struct emstar_event_kind module_kind = {
	.size = sizeof(module_kind),
	.name = "module",
	.state_size = sizeof(struct module),
	.init = module_init,
	.stop = module_stop,
	.destroy = module_destroy,
	.release = module_release,
};

int emstar_module_add(struct emstar_loop *loop, const struct emstar_module_opts *given,
		      struct emstar_event **ref)
{
	struct start start;
	struct emstar_module_opts *opts = &start.opts;
	int err = emstar_opts_read(opts, given);

	if (err)
		return err;
	if (opts->flags & ~(uint64_t)(NO_DEVICES | EMSTAR_MODULE_NO_SIGNALS) ||
	    (opts->argc && !opts->argv))
		return -EINVAL;
	err = emstar_module_args_read(opts, &start.args);
	if (!err)
		err = emstar_kind_add(loop, &module_kind, start.args.name, opts->event, &start,
				      opts->data, ref);
	if (!err)
		emstar_module_args_remove(opts->argc, opts->argv);
	return err;
}

const char *emstar_module_get_name(const struct emstar_event *event)
{
	const struct module *module = emstar_composite_get_state(event, &module_kind);

	return module ? module->name : NULL;
}

bool emstar_module_is_stopping(const struct emstar_event *event)
{
	const struct module *module = emstar_composite_get_state(event, &module_kind);

	return module && module->stopping;
}

bool emstar_module_keeps_devices(void)
{
	return emstar_keep_is_used();
}

int emstar_module_stop(struct emstar_event *event)
{
	struct module *module = emstar_composite_get_state(event, &module_kind);

	if (!module)
		return emstar_kind_mismatch(event);
	if (emstar_loop_is_inherited(module->loop))
		return -ECHILD;
	stop(module);
	return 0;
}

int emstar_module_finish(struct emstar_event *event, int code)
{
	struct module *module = emstar_composite_get_state(event, &module_kind);

	if (!module)
		return emstar_kind_mismatch(event);
	if (emstar_loop_is_inherited(module->loop))
		return -ECHILD;
	emstar_loop_quit(module->loop, code);
	emstar_event_destroy(module->drain.timer);
	begin_stopping(module);
	return 0;
}
