/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_MODULE_H
#define EMSTAR_MODULE_H

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: A module's life
 *
 * A module event gives a process what every module needs, in the same way under `emstar run`, under
 * systemd or alone:
 *
 * * The devices NAME/log and NAME/log-level, as made by emstar_logger_add(), and NAME/loop, a
 *   passive status with the table of emstar_stats_print(). If they cannot be created, for example
 *   because nothing is mounted, the cause is logged and the module runs without them.
 * * Its name in lists, graphs and the messages about cycles, from emstar_name_process().
 * * An orderly stop on SIGTERM and SIGINT. A second SIGINT quits the loop at once, with the code 1.
 * * "WATCHDOG=1" sent from the loop, twice in every $WATCHDOG_USEC, unless $WATCHDOG_PID names
 *   another process. If a handler is stuck, these messages stop and the supervisor sends SIGABRT. A
 *   module with a watchdog catches that signal, unless the program has set its own action for it.
 *   The module prints the name of the stuck handler on standard error, and is then killed by the
 *   signal.
 * * With a supervisor that keeps devices across restarts, a stop that loses no request. The module
 *   takes no more requests, and answers those that it has, before its shutdown handler is called.
 * * The arguments --name NAME, --log-level LEVEL, --verbose, --version and --help.
 */

/**
 * typedef emstar_shutdown_fn - the handler that is called, once, when a module is to stop
 * @event: the module event, valid until the handler returns even if it is destroyed
 * @data: from the event's options
 *
 * Return: EMSTAR_DONE or EMSTAR_RENEW to quit the loop now; EMSTAR_DEFER to keep it running until
 * emstar_module_finish(); or a negative errno, which is logged, to quit it with the code 1.
 */
typedef int (*emstar_shutdown_fn)(struct emstar_event *event, void *data);

/**
 * enum emstar_module_flags - features of a module to turn off
 * @EMSTAR_MODULE_NO_LOGGER: no NAME/log or NAME/log-level; the log's sink is left alone
 * @EMSTAR_MODULE_NO_STATS: no NAME/loop, and handlers are not timed
 * @EMSTAR_MODULE_NO_SIGNALS: SIGTERM and SIGINT are left to the program, which calls
 *                            emstar_module_stop(). This is for a program whose threads or children
 *                            must not have those signals blocked.
 */
enum emstar_module_flags {
	EMSTAR_MODULE_NO_LOGGER = 1 << 0,
	EMSTAR_MODULE_NO_STATS = 1 << 1,
	EMSTAR_MODULE_NO_SIGNALS = 1 << 2,
};

/**
 * struct emstar_module_opts - options for emstar_module_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @name: the directory of the module's devices; copied. --name overrides it. Without --name,
 *        $EMSTAR_NAME overrides it, unless that variable is empty or the program is set-user-ID.
 *        NULL means the program's name.
 * @argc: the address of main()'s count, or NULL to read no arguments
 * @argv: main()'s arguments. The common arguments are removed, and the rest keep their order. "--"
 *        and everything after it are left alone.
 * @version: what --version prints; NULL means "unknown"
 * @usage: what --help prints before the common arguments, or NULL
 * @shutdown: if NULL, the module stops at once
 * @data: passed to @shutdown
 * @flags: a set of &enum emstar_module_flags
 */
struct emstar_module_opts {
	size_t size;
	struct emstar_event_opts event;
	const char *name;
	int *argc;
	char **argv;
	const char *version;
	const char *usage;
	emstar_shutdown_fn shutdown;
	void *data;
	uint64_t flags;
};

/**
 * emstar_module_add() - make this process a module until the event ends
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Call this first, before starting any thread, as emstar_signal_add() explains.
 *
 * Return: 0, an error of emstar_signal_add() or of writing to standard output, or:
 * * -ESHUTDOWN: --help or --version has been answered, and the program should exit with 0
 * * -EINVAL: a common argument is wrong, which is logged
 * * -EBUSY: the process already has a module event
 */
EMSTAR_EXPORT int emstar_module_add(struct emstar_loop *loop, const struct emstar_module_opts *opts,
				    struct emstar_event **ref);

/**
 * typedef emstar_start_fn - add a module's own events
 * @loop: the loop
 * @module: the module event, which lives until emstar_module_run() returns unless it is destroyed
 * @data: from the module's options
 *
 * Return: 0; a negative errno, which is logged; or an exit status, with which the module ends.
 */
typedef int (*emstar_start_fn)(struct emstar_loop *loop, struct emstar_event *module, void *data);

/**
 * emstar_module_run() - do all the work of a module's main()
 * @opts: as for emstar_module_add()
 * @start: called once, when the common arguments have been taken out
 *
 * This makes a loop and a module event, calls @start, calls emstar_module_ready(), runs the loop
 * until it quits, and frees the loop. Every failure is logged.
 *
 * Return: Not an errno, but an exit status: the code with which the loop quit; 0 after --help or
 * --version; 2 if a common argument or @opts is wrong; or 1 for another failure.
 */
EMSTAR_EXPORT int emstar_module_run(const struct emstar_module_opts *opts, emstar_start_fn start);

/**
 * emstar_module_get_name() - get a module's name, to put its other devices in the same directory
 * @event: the module event, or NULL
 *
 * Return: The name, borrowed until the event ends; NULL for anything but a living module event.
 */
EMSTAR_EXPORT const char *emstar_module_get_name(const struct emstar_event *event);

/**
 * emstar_module_ready() - tell the supervisor, if there is one, that this module's devices exist
 * @loop: the module's loop, which need not have a module event
 *
 * This sends "READY=1" to $NOTIFY_SOCKET, as in systemd's notify protocol. The variable is the path
 * of a datagram socket, or '@' and an abstract name. If it is unset or empty, or the program is
 * set-user-ID, there is nothing to do. The call blocks only while that socket is full.
 *
 * Devices that were kept from the module's last process, and have not been created again, end now.
 *
 * Return: 0; -EINVAL if @loop is NULL; or, with a warning in the log, -EAFNOSUPPORT for another
 * form of address, -ENAMETOOLONG, or an error of socket(2) or sendto(2).
 */
EMSTAR_EXPORT int emstar_module_ready(struct emstar_loop *loop);

/**
 * emstar_module_notify() - send the supervisor, if there is one, other lines of the notify protocol
 * @state: one or more lines, such as "STATUS=calibrating" or "EXTEND_TIMEOUT_USEC=5000000"
 *
 * This uses the same socket as emstar_module_ready(), but never blocks. The line "STOPPING=1" also
 * leaves the kept devices to the next process; see emstar_server_is_leaving().
 *
 * Return: 0; -EINVAL if @state is NULL; -EAGAIN if the socket is full, and nothing was sent; or an
 * error of emstar_module_ready(), with a warning in the log.
 */
EMSTAR_EXPORT int emstar_module_notify(const char *state);

/**
 * emstar_module_keeps_devices() - ask whether the supervisor keeps this process's devices
 *
 * Context: Any thread.
 * Return: True if at least one of its present devices would outlast a restart.
 */
EMSTAR_EXPORT bool emstar_module_keeps_devices(void);

/**
 * emstar_module_stop() - begin to stop a module, as SIGTERM does
 * @event: the module event, or NULL
 *
 * This sends "STOPPING=1" and calls the shutdown handler, unless the module is already stopping.
 * If a kept device has unanswered requests, the handler is called later, when those have ended.
 *
 * Return: 0, -ECHILD, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_module_stop(struct emstar_event *event);

/**
 * emstar_module_finish() - end a deferred shutdown, or stop without calling the shutdown handler
 * @event: the module event, or NULL
 * @code: passed to emstar_loop_quit(). If several codes are given, the first is used.
 *
 * Return: 0, -ECHILD, -ENOENT or -EINVAL.
 */
EMSTAR_EXPORT int emstar_module_finish(struct emstar_event *event, int code);

EMSTAR_END_DECLS

#endif
