// SPDX-License-Identifier: MIT
/*
 * Shows how a long piece of work delays a timer, and how splitting it into tasks helps. A timer is
 * due every 10 ms and takes 1 ms; at 2 ms, 35 ms of work is posted. This prints the five ticks'
 * delays in milliseconds, first with the work as one task and then as seven.
 */
#include <stdio.h>
#include <string.h>

#include <emstar/emstar.h>

#define TICKS 5
#define WORK EMSTAR_MS(35)

struct trial {
	int pieces, pieces_done, ticks;
	int64_t delays[TICKS];
};

static int tick(struct emstar_event *timer, void *data)
{
	struct emstar_loop *loop = emstar_event_get_loop(timer);
	struct trial *trial = data;

	trial->delays[trial->ticks++] = emstar_loop_now(loop) - emstar_timer_get_due(timer);
	emstar_loop_spend(loop, EMSTAR_MS(1));
	if (trial->ticks < TICKS)
		return EMSTAR_RENEW;
	emstar_loop_quit(loop, 0);
	return EMSTAR_DONE;
}

static void compute(struct emstar_loop *loop, void *data);

static void post_piece(struct emstar_loop *loop, struct trial *trial)
{
	int err = emstar_post_add(loop, EMSTAR_OPTS(post, .handler = compute, .data = trial), NULL);

	if (err)
		emstar_loop_quit(loop, err);
}

static void compute(struct emstar_loop *loop, void *data)
{
	struct trial *trial = data;

	emstar_loop_spend(loop, WORK / trial->pieces);
	if (++trial->pieces_done < trial->pieces)
		post_piece(loop, trial);
}

static int start_work(struct emstar_event *timer, void *data)
{
	post_piece(emstar_event_get_loop(timer), data);
	return EMSTAR_DONE;
}

static int run_trial(uint64_t flags, int pieces)
{
	struct trial trial = { .pieces = pieces };
	struct emstar_loop *loop;
	int err = emstar_loop_new(EMSTAR_OPTS(loop, .flags = flags), &loop);

	if (!err)
		err = emstar_timer_add(loop,
				       EMSTAR_OPTS(timer, .interval = EMSTAR_MS(10),
						   .handler = tick, .data = &trial,
						   .flags = EMSTAR_TIMER_CATCH_UP),
				       NULL);
	if (!err)
		err = emstar_timer_add(loop,
				       EMSTAR_OPTS(timer, .interval = EMSTAR_MS(2),
						   .handler = start_work, .data = &trial),
				       NULL);
	if (!err)
		err = emstar_loop_run(loop);
	emstar_loop_free(loop);

	for (int i = 0; i < TICKS && !err; i++)
		printf("%g%c", (double)trial.delays[i] / EMSTAR_MS(1), i < TICKS - 1 ? ' ' : '\n');
	return err;
}

int main(int argc, char **argv)
{
	bool real = argc == 2 && !strcmp(argv[1], "--real");
	uint64_t flags = real ? 0 : EMSTAR_LOOP_VIRTUAL_CLOCK;
	int err;

	if (argc > 1 && !real) {
		fprintf(stderr, "usage: %s [--real]\n", argv[0]);
		return 2;
	}
	err = run_trial(flags, 1);
	if (!err)
		err = run_trial(flags, 7);
	if (err)
		emstar_log(EMSTAR_LOG_ERROR, "%s", strerror(-err));
	return err != 0;
}
