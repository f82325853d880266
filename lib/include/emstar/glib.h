/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_GLIB_H
#define EMSTAR_GLIB_H

#include <glib.h>

#include <emstar/event.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: GLib
 *
 * These functions are in libemstar-glib. emstar_gsource_add() lets GLib drive a loop, and
 * emstar_gcontext_add() lets a loop drive GLib. Use one or the other for a loop and a context.
 * Either way, handlers and callbacks run in one thread and may call both libraries, and that thread
 * sleeps while neither has work.
 */

/**
 * typedef emstar_gsource_quit_fn - called when a loop that GLib drives is asked to quit
 * @event: the event, valid until the handler returns even if it is destroyed
 * @code: what emstar_loop_run() would have returned
 * @data: from the event's options
 *
 * The handler usually calls g_main_loop_quit() or g_application_quit(). It runs between rounds, so
 * it may free the loop. If the cause was emstar_loop_quit(), the event stays alive. If the loop
 * could not be run, @code is the error of emstar_loop_run_once() and the event has ended.
 */
typedef void (*emstar_gsource_quit_fn)(struct emstar_event *event, int code, void *data);

/**
 * struct emstar_gsource_opts - options for emstar_gsource_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share
 * @context: the event takes a reference; NULL means the global default context
 * @quit: required
 * @data: passed to @quit
 */
struct emstar_gsource_opts {
	size_t size;
	struct emstar_event_opts event;
	GMainContext *context;
	emstar_gsource_quit_fn quit;
	void *data;
};

/**
 * emstar_gsource_add() - run a loop as a source of a GLib context
 * @loop: the loop, which must not be run in any other way while the event lives
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Each dispatch of the source is one round. From this call on, the loop belongs to the thread that
 * iterates the context. Destroying the event, or freeing the loop, removes the source.
 * Pausing the event has no effect.
 *
 * Return: 0, -EMFILE, -ENFILE, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_gsource_add(struct emstar_loop *loop,
				     const struct emstar_gsource_opts *opts,
				     struct emstar_event **ref);

/**
 * emstar_gsource_get_source() - get the GSource, to set its priority or its name
 * @event: an event from emstar_gsource_add(), or NULL
 *
 * Return: The source, borrowed from the event; NULL for NULL or an event of another kind.
 */
EMSTAR_EXPORT GSource *emstar_gsource_get_source(const struct emstar_event *event);

/**
 * struct emstar_gcontext_opts - options for emstar_gcontext_add()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share; all of GLib's callbacks run at this priority
 * @context: the event takes a reference; NULL means the global default context
 */
struct emstar_gcontext_opts {
	size_t size;
	struct emstar_event_opts event;
	GMainContext *context;
};

/**
 * emstar_gcontext_add() - serve the sources of a GLib context in a loop
 * @loop: the loop
 * @opts: options, or NULL for the defaults
 * @ref: the address of the owner's reference, or NULL
 *
 * While the context has work, each round iterates it once. Sources may be added and removed by
 * handlers, by callbacks, between runs and by other threads.
 *
 * The calling thread owns the context, as by g_main_context_acquire(), until the event ends. So the
 * same thread must run the loop and destroy the event. If another thread runs the loop, the event
 * ends with a message in the log. The thread-default context is left as it is.
 *
 * Return: 0, -EPERM if another thread owns the context, -EEXIST if a loop already serves it,
 * -EMFILE, -ENFILE, or an error common to all constructors.
 */
EMSTAR_EXPORT int emstar_gcontext_add(struct emstar_loop *loop,
				      const struct emstar_gcontext_opts *opts,
				      struct emstar_event **ref);

EMSTAR_END_DECLS

#endif
