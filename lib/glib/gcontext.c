// SPDX-License-Identifier: MIT
/*
 * Runs a GLib context inside an emstar loop.
 *
 * Before every wait we ask the context for its fds and its timeout, since GLib gives no signal when
 * the owning thread attaches a source. Our events only end the wait: an ordinary GLib iteration
 * then polls for itself, so no callback sees stale readiness.
 *
 * An fd may be closed and its number reused, so comparing numbers cannot show that our watches are
 * still right. But adding or removing a poll signals the context's wake-up fd, which we watch and
 * which only an iteration clears. So every iteration, ours or not, begins by destroying all the
 * watches. That also keeps them off any fd that its callbacks close.
 */
#include <sys/timerfd.h>
#include <unistd.h>

#include <emstar/fd.h>
#include <emstar/glib.h>
#include <emstar/log.h>
#include <emstar/prepare.h>
#include <emstar/timer.h>

#include "opts.h"

/* How soon to look again while an fd cannot be watched. */
#define RETRY_MS 100

_Static_assert(G_IO_IN == POLLIN && G_IO_OUT == POLLOUT && G_IO_PRI == POLLPRI,
	       "events pass between GLib and the loop as they are");

struct gcontext {
	struct emstar_event *event;
	struct emstar_event *timer; /* due at once if the context has work, and else stopped */
	/*
	 * The parent of the fd events, if there are any. It is not a child of ->event, since a
	 * paused child could not be resumed after GLib had closed its fd.
	 */
	struct emstar_event *watches;
	int alarm_fd; /* for GLib's timeouts, which are real even if the loop's clock is virtual */
	bool alarm_set;
	GMainContext *context;
	GSource *sentinel;
	GArray *wanted, *watched; /* of GPollFD */
	bool querying; /* the context is being prepared by us, and not for an iteration */
	bool failing; /* the last attempt to watch failed, and was logged */
};

/* Tells us when an iteration begins: a source that is prepared first, and is never ready. */
struct sentinel {
	GSource source;
	struct gcontext *owner; /* NULL once the event has ended */
};

static gboolean sentinel_prepare(GSource *source, gint *timeout)
{
	struct gcontext *self = ((struct sentinel *)source)->owner;

	if (self && !self->querying)
		emstar_event_destroy(self->watches);
	*timeout = -1;
	return FALSE;
}

static GSourceFuncs sentinel_funcs = { .prepare = sentinel_prepare };

static bool check_thread(struct gcontext *self)
{
	if (g_main_context_is_owner(self->context))
		return true;
	emstar_log(EMSTAR_LOG_ERROR, "%s: ended, as it was added by a thread other than the loop's",
		   emstar_event_get_name(self->event));
	emstar_event_destroy(self->event);
	return false;
}

static int iterate(struct emstar_event *child, void *data)
{
	struct gcontext *self = data;
	GMainContext *context;

	if (!check_thread(self))
		return EMSTAR_RENEW;
	emstar_timer_reset(self->timer, EMSTAR_FOREVER);
	/* A callback may destroy the event, and with it the last reference. */
	context = g_main_context_ref(self->context);
	g_main_context_iteration(context, FALSE);
	g_main_context_unref(context);
	return EMSTAR_RENEW;
}

static int fd_ready(struct emstar_event *watch, int fd, uint32_t revents, void *data)
{
	struct gcontext *self = data;

	/* Iterate from the timer, which has the event's priority and is paused with it. */
	emstar_timer_reset(self->timer, 0);
	emstar_event_destroy(self->watches);
	return EMSTAR_RENEW;
}

static GPollFD *poll_fds(const GArray *array)
{
	return (GPollFD *)array->data;
}

/* Fill ->wanted, and return GLib's timeout in milliseconds, or -1. This may end the event. */
static int query_context(struct gcontext *self)
{
	GMainContext *context = g_main_context_ref(self->context);
	int priority, timeout = -1;
	guint capacity;

	self->querying = true;
	g_main_context_prepare(context, &priority);
	self->querying = false;
	while (emstar_event_is_alive(self->event)) {
		capacity = self->wanted->len;
		g_array_set_size(self->wanted,
				 g_main_context_query(context, priority, &timeout,
						      poll_fds(self->wanted), capacity));
		if (self->wanted->len <= capacity)
			break;
	}
	g_main_context_unref(context);
	return timeout;
}

static bool is_watching(const struct gcontext *self)
{
	const GPollFD *wanted = poll_fds(self->wanted), *watched = poll_fds(self->watched);

	if (!self->watches || self->wanted->len != self->watched->len)
		return false;
	for (guint i = 0; i < self->wanted->len; i++)
		if (wanted[i].fd != watched[i].fd || wanted[i].events != watched[i].events)
			return false;
	return true;
}

static int add_watches(struct gcontext *self)
{
	static const struct emstar_event_kind group = { .size = sizeof(group), .name = "gcontext" };
	struct emstar_loop *loop = emstar_event_get_loop(self->event);
	int err;

	err = emstar_composite_add(loop, EMSTAR_OPTS(composite, .kind = &group), &self->watches);
	for (guint i = 0; !err && i < self->wanted->len; i++) {
		const GPollFD *each = &poll_fds(self->wanted)[i];
		uint32_t events = each->events & (POLLIN | POLLOUT | POLLPRI | POLLRDHUP);

		if (each->fd >= 0)
			err = emstar_fd_add(loop,
					    EMSTAR_OPTS(fd, .event.parent = self->watches,
							.fd = each->fd, .events = events,
							.handler = fd_ready, .data = self),
					    NULL);
	}
	g_array_set_size(self->watched, 0);
	g_array_append_vals(self->watched, self->wanted->data, self->wanted->len);
	return err;
}

/* Replace the watches, and return how long the loop may wait, given GLib's @timeout. */
static int rewatch(struct gcontext *self, int timeout)
{
	int err;

	emstar_event_destroy(self->watches);
	/* A busy context needs no watches. This also finds the closed fds, which GLib reports. */
	if (g_poll(poll_fds(self->wanted), self->wanted->len, 0) > 0)
		return 0;
	err = add_watches(self);
	if (err && !self->failing)
		emstar_log(EMSTAR_LOG_ERROR, "%s: cannot watch GLib's fds, and will retry: %s",
			   emstar_event_get_name(self->event), g_strerror(-err));
	self->failing = err;
	if (!err)
		return timeout;
	emstar_event_destroy(self->watches);
	return timeout < 0 ? RETRY_MS : MIN(timeout, RETRY_MS);
}

static void set_timeout(struct gcontext *self, int timeout)
{
	struct itimerspec when = { 0 };

	emstar_timer_reset(self->timer, timeout ? EMSTAR_FOREVER : 0);
	if (timeout > 0)
		when.it_value = (struct timespec){ timeout / 1000, EMSTAR_MS(timeout % 1000) };
	/* Setting the timerfd also clears an expiry that has not been read. */
	if (timeout > 0 || self->alarm_set)
		timerfd_settime(self->alarm_fd, 0, &when, NULL);
	self->alarm_set = timeout > 0;
}

static int prepare(struct emstar_event *child, void *data)
{
	struct gcontext *self = data;
	int timeout;

	if (!check_thread(self))
		return EMSTAR_RENEW;
	timeout = query_context(self);
	if (!emstar_event_is_alive(self->event))
		return EMSTAR_RENEW;
	if (timeout && !is_watching(self))
		timeout = rewatch(self, timeout);
	set_timeout(self, timeout);
	return EMSTAR_RENEW;
}

static int take_context(struct gcontext *self, GMainContext *context)
{
	if (!g_main_context_acquire(context))
		return -EPERM;
	if (g_main_context_find_source_by_funcs_user_data(context, &sentinel_funcs, NULL)) {
		g_main_context_release(context);
		return -EEXIST;
	}
	self->context = g_main_context_ref(context);
	self->sentinel = g_source_new(&sentinel_funcs, sizeof(struct sentinel));
	((struct sentinel *)self->sentinel)->owner = self;
	g_source_set_priority(self->sentinel, G_MININT);
	/* GLib's search for a source, above, finds only those that have been given a callback. */
	g_source_set_callback(self->sentinel, NULL, NULL, NULL);
	g_source_attach(self->sentinel, context);
	return 0;
}

static int gcontext_init(struct emstar_event *event, void *state, const void *arg)
{
	struct emstar_loop *loop = emstar_event_get_loop(event);
	const struct emstar_gcontext_opts *opts = arg;
	struct gcontext *self = state;
	int err;

	self->event = event;
	self->wanted = g_array_new(FALSE, FALSE, sizeof(GPollFD));
	self->watched = g_array_new(FALSE, FALSE, sizeof(GPollFD));
	self->alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (self->alarm_fd < 0)
		return -errno;
	err = emstar_fd_add(loop,
			    EMSTAR_OPTS(fd, .event.parent = event, .fd = self->alarm_fd,
					.events = POLLIN, .handler = fd_ready, .data = self),
			    NULL);
	if (err)
		return err;
	err = emstar_timer_add(
		loop, EMSTAR_OPTS(timer, .event.parent = event, .handler = iterate, .data = self),
		&self->timer);
	if (err)
		return err;
	/* This runs after the loop's other prepare events, which may attach sources too. */
	err = emstar_prepare_add(loop,
				 EMSTAR_OPTS(prepare, .event.parent = event,
					     .event.priority = EMSTAR_PRIORITY_LOWEST,
					     .handler = prepare, .data = self),
				 NULL);
	return err ? err : take_context(self, opts->context ?: g_main_context_default());
}

static void gcontext_destroy(struct emstar_event *event, void *state)
{
	struct gcontext *self = state;

	emstar_event_destroy(self->watches);
	if (self->alarm_fd >= 0)
		close(self->alarm_fd);
	if (!self->context)
		return;
	((struct sentinel *)self->sentinel)->owner = NULL;
	/* In a forked child, GLib's locks may be held by a thread that no longer exists. */
	if (emstar_loop_is_inherited(emstar_event_get_loop(event)))
		return;
	g_source_destroy(self->sentinel);
	g_source_unref(self->sentinel);
	if (g_main_context_is_owner(self->context))
		g_main_context_release(self->context);
	g_main_context_unref(self->context);
}

static void gcontext_release(void *state)
{
	struct gcontext *self = state;

	g_array_unref(self->wanted);
	g_array_unref(self->watched);
}

static const struct emstar_event_kind gcontext_kind = {
	.size = sizeof(gcontext_kind),
	.name = "gcontext",
	.state_size = sizeof(struct gcontext),
	.init = gcontext_init,
	.destroy = gcontext_destroy,
	.release = gcontext_release,
};

int emstar_gcontext_add(struct emstar_loop *loop, const struct emstar_gcontext_opts *opts,
			struct emstar_event **ref)
{
	static const struct emstar_gcontext_opts defaults = { .size = sizeof(defaults) };
	int err;

	if (!opts)
		opts = &defaults;
	err = check_opts(opts, sizeof(*opts));
	if (err)
		return err;
	return emstar_composite_add(loop,
				    EMSTAR_OPTS(composite, .event = opts->event,
						.kind = &gcontext_kind, .arg = opts),
				    ref);
}
