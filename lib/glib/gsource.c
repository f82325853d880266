// SPDX-License-Identifier: MIT
/*
 * Runs an emstar loop as a source of a GLib context. The loop's fd is also readable when a timer is
 * due, so the source needs no prepare function.
 */
#include <emstar/glib.h>
#include <emstar/log.h>

#include "opts.h"

struct loop_source {
	GSource source;
	struct emstar_event *event; /* NULL once it has ended */
	emstar_gsource_quit_fn quit;
};

struct gsource {
	struct loop_source *source;
	GMainContext *context;
};

struct arg {
	const struct emstar_gsource_opts *opts;
	struct gsource **made;
};

static gboolean dispatch(GSource *source, GSourceFunc callback, gpointer unused)
{
	struct loop_source *self = (struct loop_source *)source;
	struct emstar_event *event = self->event;
	struct emstar_loop *loop = emstar_event_get_loop(event);
	int code;

	if (!event)
		return G_SOURCE_REMOVE;
	emstar_composite_hold(event);
	code = emstar_loop_run_once(loop, 0);
	if (self->event && code < 0) {
		/* End the event, or the fd would stay readable and GLib would spin. */
		emstar_log(EMSTAR_LOG_ERROR, "%s: ended, as GLib cannot run the loop: %s",
			   emstar_event_get_name(event),
			   code == -EBUSY ? "it is already running" : g_strerror(-code));
		emstar_event_destroy(event);
		self->quit(event, code, emstar_event_get_data(event));
	} else if (self->event && emstar_loop_take_quit(loop, &code)) {
		self->quit(event, code, emstar_event_get_data(event));
	}
	return emstar_composite_drop(event) ? G_SOURCE_CONTINUE : G_SOURCE_REMOVE;
}

static GSourceFuncs loop_source_funcs = { .dispatch = dispatch };

static int gsource_init(struct emstar_event *event, void *state, const void *data)
{
	int fd = emstar_loop_get_fd(emstar_event_get_loop(event));
	const struct arg *arg = data;
	struct gsource *self = state;
	GSource *source;

	if (fd < 0)
		return fd;
	source = g_source_new(&loop_source_funcs, sizeof(*self->source));
	g_source_set_name(source, emstar_event_get_name(event));
	g_source_add_unix_fd(source, fd, G_IO_IN);
	self->context = g_main_context_ref(arg->opts->context ?: g_main_context_default());
	self->source = (struct loop_source *)source;
	self->source->event = event;
	self->source->quit = arg->opts->quit;
	*arg->made = self;
	return 0;
}

static void gsource_destroy(struct emstar_event *event, void *state)
{
	struct gsource *self = state;

	if (!self->source)
		return;
	self->source->event = NULL;
	/* In a forked child, GLib's locks may be held by a thread that no longer exists. */
	if (emstar_loop_is_inherited(emstar_event_get_loop(event)))
		return;
	g_source_destroy(&self->source->source);
	g_source_unref(&self->source->source);
	g_main_context_unref(self->context);
}

static const struct emstar_event_kind gsource_kind = {
	.size = sizeof(gsource_kind),
	.name = "gsource",
	.state_size = sizeof(struct gsource),
	.init = gsource_init,
	.destroy = gsource_destroy,
};

int emstar_gsource_add(struct emstar_loop *loop, const struct emstar_gsource_opts *opts,
		       struct emstar_event **ref)
{
	int err = check_opts(opts, sizeof(*opts));
	struct gsource *self = NULL;
	struct arg arg = { opts, &self };

	if (err)
		return err;
	if (!opts->quit)
		return -EINVAL;
	err = emstar_composite_add(loop,
				   EMSTAR_OPTS(composite, .event = opts->event,
					       .kind = &gsource_kind, .arg = &arg,
					       .data = opts->data),
				   ref);
	/* Attach it last, since another thread may start to run the loop at once. */
	if (!err)
		g_source_attach(&self->source->source, self->context);
	return err;
}

GSource *emstar_gsource_get_source(const struct emstar_event *event)
{
	struct gsource *self = emstar_composite_get_state(event, &gsource_kind);

	return self ? &self->source->source : NULL;
}
