// SPDX-License-Identifier: MIT
/* Every kind of task at once, each working out the length of a Collatz chain. */
#include <pthread.h>

#include <emstar/log.h>

#include "controller.h"
#include "entries.h"
#include "rounds.h"

#define N 40 /* tasks of each kind */

#ifdef __SANITIZE_THREAD__
#define KILLS 150 /* each of its fibers takes a millisecond to make */
#else
#define KILLS 1000
#endif

static struct {
	atomic_long issued, destroyed; /* arguments */
	atomic_long expected, results, right; /* final results */
	atomic_long spins;
} count;

static struct controller far;

static long *number_new(long n)
{
	long *number = malloc(sizeof(*number));

	*number = n;
	count.issued++;
	return number;
}

static void number_free(void *number)
{
	free(number);
	count.destroyed++;
}

static void check_length(struct emstar_label me, struct emstar_label you,
			 const struct emstar_result *result, void *data)
{
	CHECK(result->error == -ECANCELED || result->error == -ESHUTDOWN ||
	      (!result->error && number_in(result->data) == collatz_length((long)me.value)));
	count.right += !result->error;
	count.results++;
}

static int start(struct emstar_board *board, emstar_task_fn fn, long n, uint32_t queue)
{
	long *number = number_new(n);
	int err = emstar_task_start(board,
				    EMSTAR_OPTS(task, .fn = fn, .arg = number, .queue = queue,
						.destroy = number_free,
						.cont = { check_length, { n } }),
				    NULL);

	CHECK(!err || err == -ESHUTDOWN);
	if (err)
		number_free(number);
	count.expected += !err;
	return err;
}

static int walk(struct emstar_task *task, struct emstar_buf *reply, long n)
{
	long length = 0;

	for (; n > 1; n = collatz_next(n), length++)
		emstar_task_yield(task);
	return emstar_buf_printf(reply, "%ld", length);
}

TASK(endless)
{
	while (!emstar_task_yield(task))
		count.spins++;
	return -EINTR;
}

TASK(plain)
{
	return walk(task, reply, *(long *)arg);
}

TASK(urgent)
{
	CHECK(!emstar_task_get_executor(task));
	return walk(task, reply, *(long *)arg);
}

TASK(spawner)
{
	long n = *(long *)arg;

	start(emstar_task_get_board(task), plain, n, EMSTAR_TASK_SECONDARY);
	start(emstar_task_get_board(task), urgent, n, EMSTAR_TASK_PRIORITY);
	return emstar_task_sleep(task, EMSTAR_US(n)) ?:
		       emstar_buf_printf(reply, "%ld", collatz_length(n));
}

/* A child for each step. Its argument is in its parent's stack. */
TASK(waiter)
{
	long n = *(long *)arg, next = collatz_next(n);
	struct emstar_result result;
	int err;

	if (n == 1)
		return emstar_buf_puts(reply, "0");
	err = emstar_task_run(task, EMSTAR_OPTS(task, .fn = waiter, .arg = &next), &result);
	return err ?: emstar_buf_printf(reply, "%ld", 1 + number_in(result.data));
}

TASK(asker)
{
	struct emstar_result result;
	char text[24];
	int len = snprintf(text, sizeof(text), "%ld", *(long *)arg);

	CHECK(!emstar_task_tell(task, text, len, PATIENCE, EMSTAR_CONT_NIL));
	CHECK(!emstar_task_ask(task, text, len, PATIENCE, &result));
	return emstar_buf_append(reply, result.data, result.len);
}

TASK(ordered)
{
	return walk(task, reply, number_in(emstar_task_get_request(task, NULL)));
}

static void order(long n)
{
	char text[24];
	size_t len = snprintf(text, sizeof(text), "%ld", n);

	CHECK(!emstar_remote_start(far.remote,
				   EMSTAR_OPTS(remote_start, .name = "ordered", .request = text,
					       .len = len, .cont = { check_length, { n } }),
				   NULL));
	count.expected++;
}

static void load(struct emstar_board *board, long tasks)
{
	CHECK(!controller_join(&far, board, 0));
	CHECK(!emstar_board_register(board,
				     EMSTAR_OPTS(function, .name = "ordered", .fn = ordered)));
	for (uint32_t queue = EMSTAR_TASK_SECONDARY; queue <= EMSTAR_TASK_PRIMARY; queue++)
		start(board, endless, 0, queue);
	for (long n = 1; n <= tasks; n++) {
		start(board, spawner, n, EMSTAR_TASK_PRIMARY);
		start(board, waiter, n, EMSTAR_TASK_SECONDARY);
		start(board, asker, n, n % 3);
		order(n);
	}
}

#define EXPECT_HISTORY(fn, its_runs, its_completions, its_yields)            \
	do {                                                                 \
		struct emstar_history_row row = history_of(self->board, fn); \
                                                                             \
		EXPECT_EQ(its_runs, row.runs);                               \
		EXPECT_EQ(its_completions, row.completions);                 \
		EXPECT_EQ(its_yields, row.yields);                           \
	} while (0)

TEST_F_TIMEOUT(board, every_result_and_count_is_right, 120)
{
	long steps = 0;

	for (long n = 1; n <= N; n++)
		steps += collatz_length(n);
	RUN_BOARD(.secondaries = 2);
	load(self->board, N);
	RUN_UNTIL(&far, count.right == 6L * N && count.spins > 100 &&
				history_of(self->board, endless).runs == 2);
	EXPECT_EQ(2, emstar_board_count(self->board));
	emstar_board_kill(self->board);

	EXPECT_EQ(6L * N + 2, (long)count.results);
	EXPECT_EQ((long)count.issued, (long)count.destroyed);
	EXPECT_EQ(N * (N + 1) / 2, far.told);
	EXPECT_HISTORY(endless, 2, 0, count.spins + 2);
	EXPECT_HISTORY(spawner, N, N, 0);
	EXPECT_HISTORY(plain, N, N, steps);
	EXPECT_HISTORY(urgent, N, N, steps);
	EXPECT_HISTORY(waiter, N + steps, N + steps, 0);
	EXPECT_HISTORY(asker, N, N, 0);
	EXPECT_HISTORY(ordered, N, N, steps);
	EXPECT_LT(0, history_of(self->board, endless).cpu_time);
	emstar_loop_free(far.loop);
}

/* Only tasks' stacks, and a sanitizer's shadow, are neither reserved nor fit for huge pages. */
static long stacks_kib(void)
{
	FILE *file = fopen("/proc/self/smaps", "r");
	long size = 0, sum = 0;
	char line[512];

	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, "Size:", 5))
			size = number_in(line + 5);
		else if (!strncmp(line, "VmFlags:", 8) && strstr(line, " nr") &&
			 strstr(line, " nh"))
			sum += size;
	}
	fclose(file);
	return sum;
}

static void *kill_board(void *board)
{
	emstar_board_kill(board);
	return NULL;
}

/* So that the kill meets the adapter at work. */
static void kill_from_a_thread(struct emstar_board *board)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, kill_board, board));
	while (pthread_tryjoin_np(thread, NULL))
		emstar_loop_run_once(far.loop, EMSTAR_US(50));
}

static void kill_at_random(const char *backend, unsigned int *seed)
{
	struct emstar_board *board;
	long moment = rand_r(seed) % 40 + count.results;
	int64_t pause = rand_r(seed) % EMSTAR_US(100);

	CHECK(!emstar_board_new(
		EMSTAR_OPTS(board, .secondaries = rand_r(seed) % 3, .backend = backend), &board));
	load(board, 7);
	CHECK(!emstar_board_start(board));
	RUN_UNTIL(&far, count.results >= moment);
	for (pause += emstar_now(); emstar_now() < pause;)
		;
	if (rand_r(seed) % 2)
		kill_from_a_thread(board);
	emstar_board_kill(board);
	CHECK(!emstar_board_count(board));
	emstar_event_destroy(far.remote);
	emstar_board_free(board);
	CHECK(count.results == count.expected && count.destroyed == count.issued);
}

/* ASan and Valgrind look for what is left on the heap. */
TEST_F_TIMEOUT(board, a_kill_at_any_moment_leaves_nothing, 280)
{
	unsigned int seed = 1;
	long mapped;
	int fds;

	/* Most kills leave some message unsent. */
	emstar_log_set_level(EMSTAR_LOG_ERROR);
	kill_at_random(variant->backend, &seed);
	fds = count_entries("/proc/self/fd");
	mapped = stacks_kib();
	for (int i = 0; i < rounds(KILLS); i++)
		kill_at_random(variant->backend, &seed);
	EXPECT_EQ(fds, count_entries("/proc/self/fd"));
	if (!sanitized)
		EXPECT_EQ(mapped, stacks_kib());
	EXPECT_LT(0, (long)count.right);
	EXPECT_LT((long)count.right, (long)count.results);
	emstar_loop_free(far.loop);
}

TEST_HARNESS_MAIN
