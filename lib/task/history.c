// SPDX-License-Identifier: MIT
/* The history: looking up a function's counters, summing them over the executors, and printing. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "task/core.h"

/* A key points to an emstar_task_fn, which is also the first member of struct emstar_function. */
static int compare(const void *a, const void *b)
{
	uintptr_t x = (uintptr_t) * (const emstar_task_fn *)a;
	uintptr_t y = (uintptr_t) * (const emstar_task_fn *)b;

	return (x > y) - (x < y);
}

static struct emstar_function *find(struct emstar_functions *functions, emstar_task_fn fn)
{
	struct emstar_function **found;

	if (functions->latest && functions->latest->fn == fn)
		return functions->latest;
	found = tfind(&fn, &functions->tree, compare);
	return found ? *found : NULL;
}

static struct emstar_function *add(struct emstar_board *board, emstar_task_fn fn)
{
	struct emstar_functions *functions = &board->functions;
	struct emstar_function *function, **all;
	size_t size = sizeof(*function) + board->nr_executors * sizeof(function->counters[0]);

	all = reallocarray(functions->all, functions->count + 1, sizeof(struct emstar_function *));
	if (!all)
		return NULL;
	functions->all = all;
	function = aligned_alloc(EMSTAR_CACHE_LINE, size);
	if (!function)
		return NULL;
	memset(function, 0, size);
	function->fn = fn;
	if (!tsearch(function, &functions->tree, compare)) {
		free(function);
		return NULL;
	}
	all[functions->count++] = function;
	return function;
}

struct emstar_function *emstar_history_find_or_add(struct emstar_board *board, emstar_task_fn fn,
						   const char *name)
{
	struct emstar_function *function = find(&board->functions, fn) ?: add(board, fn);

	board->functions.latest = function;
	if (!function || !name || function->name)
		return function;
	function->name = strdup(name);
	return function->name ? function : NULL;
}

static void function_free(void *data)
{
	struct emstar_function *function = data;

	free(function->name);
	free(function);
}

void emstar_history_clear(struct emstar_functions *functions)
{
	tdestroy(functions->tree, function_free);
	free(functions->all);
}

static int fill(const struct emstar_board *board, const struct emstar_function *function,
		struct emstar_history_row *row)
{
	struct emstar_history_row sum = { 0 };

	if (!row || row->size < sizeof(sum))
		return -EINVAL;
	if (!function)
		return -ENOENT;
	sum.size = row->size;
	sum.fn = function->fn;
	sum.name = atomic_load(&function->name) ?: "";
	for (unsigned int i = 0; i < board->nr_executors; i++) {
		const struct emstar_counters *counters = &function->counters[i];

		/* Completions are read first, so that they never exceed the runs. */
		sum.completions += counters->completions;
		sum.runs += counters->runs;
		sum.yields += counters->yields;
		sum.waits += counters->waits;
		sum.cpu_time += (int64_t)counters->cpu_time;
	}
	memset(row, 0, sum.size);
	*row = sum;
	return 0;
}

int emstar_history_get(struct emstar_board *board, size_t index, struct emstar_history_row *row)
{
	const struct emstar_function *function;
	int err = emstar_board_check(board);

	if (err)
		return err;
	pthread_mutex_lock(&board->lock);
	function = index < board->functions.count ? board->functions.all[index] : NULL;
	pthread_mutex_unlock(&board->lock);
	return fill(board, function, row);
}

int emstar_history_find(struct emstar_board *board, emstar_task_fn fn,
			struct emstar_history_row *row)
{
	const struct emstar_function *function;
	int err = emstar_board_check(board);

	if (err)
		return err;
	pthread_mutex_lock(&board->lock);
	function = find(&board->functions, fn);
	pthread_mutex_unlock(&board->lock);
	return fill(board, function, row);
}

static void print_name(struct emstar_buf *buf, const struct emstar_history_row *row)
{
	size_t start = emstar_buf_len(buf);
	char *text;

	if (!*row->name) {
		emstar_buf_printf(buf, "%#" PRIxPTR, (uintptr_t)row->fn);
		return;
	}
	text = emstar_buf_extend(buf, 4 * strlen(row->name) + 1);
	if (!text)
		return;
	emstar_text_escape(text, row->name);
	emstar_buf_truncate(buf, start + strlen(text));
}

int emstar_history_print(struct emstar_board *board, struct emstar_buf *buf)
{
	struct emstar_history_row row = { .size = sizeof(row) };
	int err = buf ? emstar_board_check(board) : -EINVAL;

	if (err)
		return err;
	emstar_buf_printf(buf, "live tasks: %zu\n%10s %11s %12s %10s %12s  %s\n",
			  emstar_board_count(board), "RUNS", "COMPLETIONS", "YIELDS", "WAITS",
			  "CPU_MS", "FUNCTION");
	for (size_t i = 0; !emstar_history_get(board, i, &row); i++) {
		int64_t us = row.cpu_time / EMSTAR_US(1);

		emstar_buf_printf(buf, "%10" PRIu64 " %11" PRIu64 " %12" PRIu64 " %10" PRIu64,
				  row.runs, row.completions, row.yields, row.waits);
		emstar_buf_printf(buf, " %8" PRId64 ".%03" PRId64 "  ", us / 1000, us % 1000);
		print_name(buf, &row);
		emstar_buf_puts(buf, "\n");
	}
	return emstar_buf_error(buf);
}
