// SPDX-License-Identifier: MIT
/* Numbers from another thread into a loop, as fast as they can go. Both threads' time counts. */

#include <glib.h>
#include <pthread.h>

#include "library.h"

static struct emstar_loop *loop;
static struct emstar_sender *sender;
static GAsyncQueue *queue;
static GMainLoop *main_loop;
static GSource *source;
static long total;
static APART(long) received;

static void pass_numbers(long ops, void *(*send)(void *arg), void (*receive)(void))
{
	pthread_t thread;

	total = ops;
	received.count = 0;
	check(!pthread_create(&thread, NULL, send, NULL));
	receive();
	pthread_join(thread, NULL);
	check(received.count == total);
}

static int on_message(struct emstar_event *event, const void *msg, size_t len, void *data)
{
	check(*(const long *)msg == ++received.count);
	if (received.count == total)
		emstar_loop_quit(loop, 0);
	return EMSTAR_RENEW;
}

/* Like the peer's, this queue has room for a whole round. */
static void open_ours(void)
{
	struct emstar_event *event = NULL;

	check(!emstar_loop_new(EMSTAR_OPTS(loop, .backend = variant), &loop));
	check(!emstar_queue_add(loop,
				EMSTAR_OPTS(queue, .handler = on_message, .capacity = size,
					    .max_size = sizeof(long)),
				&event));
	check(!emstar_sender_new(event, &sender));
}

static void *send_ours(void *arg)
{
	for (long number = 1, last = total; number <= last; number++)
		check(!emstar_sender_send(sender, &number, sizeof(number), EMSTAR_FOREVER));
	return NULL;
}

static void receive_ours(void)
{
	emstar_loop_run(loop);
}

static void run_ours(long ops)
{
	pass_numbers(ops, send_ours, receive_ours);
}

/* The source is made ready once for a batch, and takes the lock once for it. */
static gboolean on_batch(GSource *self, GSourceFunc fn, gpointer data)
{
	gpointer number;

	g_source_set_ready_time(self, -1);
	g_async_queue_lock(queue);
	while ((number = g_async_queue_try_pop_unlocked(queue)))
		check((long)number == ++received.count);
	g_async_queue_unlock(queue);
	if (received.count == total)
		g_main_loop_quit(main_loop);
	return G_SOURCE_CONTINUE;
}

static void open_glib(void)
{
	static GSourceFuncs funcs = { .dispatch = on_batch };

	queue = g_async_queue_new();
	main_loop = g_main_loop_new(NULL, FALSE);
	source = g_source_new(&funcs, sizeof(*source));
	g_source_attach(source, NULL);
}

static void *send_glib(void *arg)
{
	for (long number = 1, last = total; number <= last; number++) {
		bool is_first;

		g_async_queue_lock(queue);
		g_async_queue_push_unlocked(queue, (gpointer)number);
		is_first = g_async_queue_length_unlocked(queue) == 1;
		g_async_queue_unlock(queue);
		if (is_first)
			g_source_set_ready_time(source, 0);
	}
	return NULL;
}

static void receive_glib(void)
{
	g_main_loop_run(main_loop);
}

static void run_glib(long ops)
{
	pass_numbers(ops, send_glib, receive_glib);
}

static const struct contender queues[] = {
	{ "emstar", open_ours, run_ours, "epoll" },
	{ "emstar-io_uring", open_ours, run_ours, "io_uring" },
	{ "GAsyncQueue", open_glib, run_glib },
	{},
};

const struct race message_races[] = {
	{ "message", 200000, 200000, CLOCK_PROCESS_CPUTIME_ID, queues },
	{},
};
