// SPDX-License-Identifier: MIT
/*
 * A module that fuses the last samples of imu/tilt into fusion/estimate, once a second. The search
 * runs on a worker thread, and is cancelled if the tilt changes too much meanwhile. The saved
 * option fusion/grid sets the search's resolution.
 */
#include <errno.h>
#include <math.h>
#include <string.h>

#include <emstar/emstar.h>

#include "tilt.h"

#define WINDOW 8
#define SAMPLES_PER_SEARCH 100
#define TOO_FAR 1.0

struct search {
	struct tilt samples[WINDOW];
	int64_t grid;
};

struct fusion {
	struct emstar_event *status, *grid, *workers;
	struct tilt window[WINDOW], estimate;
	unsigned long seen, finished, cancelled;
	struct emstar_label job; /* nil between jobs */
	struct search search; /* must not change until the job's final result has come */
};

static double distance(struct tilt a, struct tilt b)
{
	return fabs(a.pitch - b.pitch) + fabs(a.roll - b.roll);
}

/* Runs on the worker's thread. Finds the point of a grid that is nearest to all the samples. */
static int search(struct emstar_job *job, struct emstar_buf *reply, void *arg)
{
	const struct search *s = arg;
	double step = 2.0 / s->grid, least = INFINITY;
	struct tilt best = { 0 };

	for (int64_t i = 0; i <= s->grid && !emstar_job_is_cancelled(job); i++) {
		for (int64_t j = 0; j <= s->grid; j++) {
			struct tilt guess = { i * step - 1, j * step - 1 };
			double cost = 0;

			for (int k = 0; k < WINDOW; k++)
				cost += distance(guess, s->samples[k]);
			if (cost < least) {
				least = cost;
				best = guess;
			}
		}
	}
	return emstar_buf_append(reply, &best, sizeof(best));
}

static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	struct fusion *f = data;

	f->job = EMSTAR_LABEL_NIL;
	if (result->error == -ECANCELED) {
		f->cancelled++;
	} else if (!result->error) {
		memcpy(&f->estimate, result->data, sizeof(f->estimate));
		f->finished++;
	}
	emstar_status_notify(f->status);
}

static void start_search(struct fusion *f)
{
	struct emstar_cont cont = { .fn = on_result, .data = f };
	int err;

	memcpy(f->search.samples, f->window, sizeof(f->window));
	f->search.grid = emstar_option_get_value(f->grid)->integer;
	err = emstar_job_start(f->workers, search, &f->search, cont, &f->job);
	if (err)
		emstar_log(EMSTAR_LOG_WARNING, "cannot start a search: %s", strerror(-err));
}

static int on_sample(struct emstar_event *follow, const struct emstar_record *record, void *data)
{
	const struct tilt *tilt = record->data;
	struct fusion *f = data;

	f->window[f->seen++ % WINDOW] = *tilt;
	if (f->job.value && distance(*tilt, f->search.samples[0]) > TOO_FAR)
		emstar_job_cancel(f->workers, f->job);
	else if (!f->job.value && f->seen % SAMPLES_PER_SEARCH == 0)
		start_search(f);
	return EMSTAR_RENEW;
}

static void print(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	struct fusion *f = data;

	if (f->finished)
		emstar_buf_printf(buf, "pitch %.3f, roll %.3f\n", f->estimate.pitch,
				  f->estimate.roll);
	emstar_buf_printf(buf, "searches: %lu finished, %lu cancelled\n", f->finished,
			  f->cancelled);
}

static int run(struct emstar_loop *loop, struct fusion *f)
{
	const struct emstar_param points = {
		.type = EMSTAR_PARAM_INTEGER, .initial = "50", .min = "1", .max = "100000"
	};

	if (emstar_option_add(loop,
			      EMSTAR_OPTS(option, .name = "fusion/grid", .param = points,
					  .flags = EMSTAR_OPTION_SAVED),
			      &f->grid) ||
	    emstar_status_add(
		    loop, EMSTAR_OPTS(status, .name = "fusion/estimate", .print = print, .data = f),
		    &f->status) ||
	    emstar_workers_add(loop, EMSTAR_OPTS(workers, .threads = 1), &f->workers) ||
	    emstar_follow_add(loop,
			      EMSTAR_OPTS(follow, .name = TILT_DEVICE, .type = TILT_TYPE,
					  .record_size = sizeof(struct tilt), .handler = on_sample,
					  .data = f),
			      NULL))
		return 1;
	emstar_module_ready(loop);
	return emstar_loop_run(loop);
}

int main(int argc, char **argv)
{
	struct fusion f = { 0 };
	struct emstar_loop *loop;
	int status;

	if (emstar_loop_new(NULL, &loop))
		return 1;
	status = emstar_module_add(loop, EMSTAR_OPTS(module, .argc = &argc, .argv = argv), NULL);
	if (status)
		status = status == -ESHUTDOWN ? 0 : 2;
	else
		status = run(loop, &f);
	emstar_loop_free(loop); /* cancels the search */
	return status;
}
