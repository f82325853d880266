/* SPDX-License-Identifier: MIT */
/*
 * Runs a scenario with each of its allocations failing in turn. A scenario makes all that it uses,
 * repeats the step that tells it of the shortage, checks that it comes to the same end as ever, and
 * frees everything.
 */
#ifndef EMSTAR_SELFTESTS_SHORTAGE_H
#define EMSTAR_SELFTESTS_SHORTAGE_H

#include <poll.h>
#include <unistd.h>

#include <emstar/label.h>
#include <emstar/log.h>
#include <emstar/loop.h>

#include "allocator.h"

/* For what must happen soon; only a failing test waits this long. */
#define TRIAL_PATIENCE EMSTAR_SEC(20)

static struct {
	long nth;
	bool lasting;
	char log[4096];
} trial;

#define REQUIRE(condition) ((condition) ? (void)0 : fail_trial(__FILE__, __LINE__, #condition))

/* For a step that gives 0 or a negative errno. It may fail once, and only for lack of memory. */
#define RETRY(step)                                           \
	for (int err_, tries_ = 0; (err_ = (step)); tries_++) \
	REQUIRE(is_shortage(err_) && !tries_ && end_shortage())

/* A lasting shortage ends after the round in which it began. */
#define RUN_TO(loop, condition)                                               \
	for (int64_t limit_ = emstar_now() + TRIAL_PATIENCE; !(condition);) { \
		REQUIRE(emstar_now() < limit_);                               \
		REQUIRE(emstar_loop_run_once(loop, EMSTAR_MS(20)) >= 0);      \
		end_shortage();                                               \
	}

static inline _Noreturn void fail_trial(const char *file, int line, const char *condition)
{
	fprintf(stderr, "# %s:%d: expected %s, when allocation %ld%s fails\n%s", file, line,
		condition, trial.nth, trial.lasting ? " and each after it" : "", trial.log);
	abort();
}

/* Returns whether there has been one in this run. */
static inline bool end_shortage(void)
{
	if (!allocator.failures)
		return false;
	fail_allocation(0, false);
	return true;
}

static inline bool is_shortage(int error)
{
	return (error == -ENOMEM && allocator.failures) ||
	       (error == -EAGAIN && allocator.thread_failures);
}

static inline struct emstar_loop *new_loop(const char *backend, uint64_t flags)
{
	struct emstar_loop *loop;

	RETRY(emstar_loop_new(EMSTAR_OPTS(loop, .backend = backend, .flags = flags), &loop));
	return loop;
}

/* More than fits in a new buffer. */
static inline const char *long_text(void)
{
#define TEN(text) text text text text text text text text text text
	return TEN(TEN("abc"));
#undef TEN
}

/* What a continuation has been given. */
struct outcome {
	int results, error;
	uint32_t flags;
	char value[512];
};

static inline void keep_outcome(struct emstar_label me, struct emstar_label you,
				const struct emstar_result *result, void *data)
{
	struct outcome *outcome = data;

	REQUIRE(!outcome->results++);
	outcome->error = result->error;
	outcome->flags = result->flags;
	snprintf(outcome->value, sizeof(outcome->value), "%.*s", (int)result->len,
		 result->len ? (const char *)result->data : "");
}

static inline struct emstar_cont expect_outcome(struct outcome *outcome)
{
	*outcome = (struct outcome){ 0 };
	return (struct emstar_cont){ .fn = keep_outcome, .data = outcome };
}

static inline int await_outcome(struct emstar_loop *loop, const struct outcome *outcome)
{
	RUN_TO(loop, outcome->results);
	return outcome->error;
}

static inline void log_to_trial(int level, const char *message, void *data)
{
	size_t len = strlen(trial.log);

	snprintf(trial.log + len, sizeof(trial.log) - len, "# logged: %s\n", message);
}

static inline bool trial_logged(const char *part)
{
	return strstr(trial.log, part);
}

static inline int count_open_fds(void)
{
	struct pollfd fds[256];
	int count = 0;

	for (int i = 0; i < 256; i++)
		fds[i] = (struct pollfd){ .fd = i };
	REQUIRE(poll(fds, 256, 0) >= 0);
	for (int i = 0; i < 256; i++)
		count += !(fds[i].revents & POLLNVAL);
	return count;
}

/* Returns whether the scenario got as far as the allocation that was to fail. */
static inline bool run_trial(void (*scenario)(const void *arg), const void *arg)
{
	int fds = count_open_fds();

	*trial.log = '\0';
	allocator.failures = allocator.thread_failures = 0;
	allocator.tracking = true;
	fail_allocation(trial.nth, trial.lasting);
	scenario(arg);
	fail_allocation(0, false);
	allocator.tracking = false;

	/* A detached thread may still be clearing up. */
	for (int64_t limit = emstar_now() + TRIAL_PATIENCE;
	     (count_blocks() || count_open_fds() != fds) && emstar_now() < limit;)
		usleep(200);
	REQUIRE(count_blocks() == 0);
	REQUIRE(count_open_fds() == fds);
	return allocator.failures;
}

/*
 * Each allocation fails alone, and then with all that follow until the scenario ends the shortage.
 * Returns how many there were, and aborts if a run goes wrong or leaks.
 */
static inline long fail_each_allocation(void (*scenario)(const void *arg), const void *arg)
{
	emstar_log_set_sink(log_to_trial, NULL);
	for (trial.nth = 1;; trial.nth++) {
		trial.lasting = false;
		if (!run_trial(scenario, arg))
			return trial.nth - 1;
		trial.lasting = true;
		run_trial(scenario, arg);
	}
}

#endif
