/* SPDX-License-Identifier: MIT */
/* The parts of a module event. */
#ifndef EMSTAR_MODULE_MODULE_H
#define EMSTAR_MODULE_MODULE_H

#include <emstar/module.h>

/* The name of the watchdog's timer in the loop's statistics */
#define EMSTAR_WATCHDOG_NAME "(watchdog)"

/* args.c */
struct emstar_module_args {
	const char *name;
	int level;
};

/* Changes nothing but @args. Gives -ESHUTDOWN once it has answered --help or --version. */
int emstar_module_args_read(const struct emstar_module_opts *opts, struct emstar_module_args *args);
void emstar_module_args_remove(int *argc, char **argv);

/* notify.c */
struct emstar_watchdog {
	int64_t interval;
	int logged; /* the last error of feeding it, so that a repeated error is logged once */
};

/* Adds a child to @module, if the supervisor has asked this process for a watchdog. */
int emstar_watchdog_start(struct emstar_watchdog *watchdog, struct emstar_event *module);

/* drain.c */
struct emstar_drain {
	void (*done)(struct emstar_drain *drain); /* set by the caller */
	struct emstar_event *timer; /* a child of the module, while it waits */
	int64_t deadline;
	int64_t give_way; /* an earlier time, if queued requests are at risk */
};

/* Calls ->done once no kept device has an unanswered request, which may be at once. */
void emstar_drain_start(struct emstar_drain *drain, struct emstar_event *module);

/* abort.c: makes SIGABRT report the running handler, unless the program handles that signal. */
void emstar_abort_report_start(struct emstar_loop *loop);
void emstar_abort_report_stop(void);

/* stats.c */
int emstar_stats_device_add(struct emstar_event *module, const char *name);

bool emstar_module_is_stopping(const struct emstar_event *event);

#endif
