// SPDX-License-Identifier: MIT
/*
 * The functions that a controller may start by name. An entry never changes, and is freed only with
 * the board.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/opts.h"
#include "task/remote.h"

#define MAX_NAME 255
#define ALL_FLAGS (EMSTAR_FUNCTION_SIDE_EFFECTS | EMSTAR_FUNCTION_CATCH_CANCEL)

struct registered {
	struct emstar_function_opts opts;
	char name[];
};

static int compare(const void *a, const void *b)
{
	const struct emstar_function_opts *x = a, *y = b;

	return strcmp(x->name, y->name);
}

int emstar_board_register(struct emstar_board *board, const struct emstar_function_opts *given)
{
	struct emstar_function_opts opts;
	struct registered *entry, **found;
	size_t len;
	int err = emstar_opts_read(&opts, given);

	if (!err)
		err = emstar_board_check(board);
	if (err)
		return err;
	if (!opts.name || !*opts.name || !opts.fn || opts.flags & ~(uint64_t)ALL_FLAGS)
		return -EINVAL;
	len = strlen(opts.name);
	if (len > MAX_NAME)
		return -ENAMETOOLONG;
	entry = malloc(sizeof(*entry) + len + 1);
	if (!entry)
		return -ENOMEM;
	entry->opts = opts;
	entry->opts.name = memcpy(entry->name, opts.name, len + 1);

	pthread_mutex_lock(&board->lock);
	found = tsearch(entry, &board->registry, compare);
	if (!found)
		err = -ENOMEM;
	else if (*found != entry)
		err = -EEXIST;
	pthread_mutex_unlock(&board->lock);
	if (err)
		free(entry);
	return err;
}

/* Fill in what the function's registration says about its task. */
int emstar_registry_find(struct emstar_board *board, const char *name,
			 struct emstar_task_opts *opts)
{
	const struct emstar_function_opts key = { .name = name }, *function;
	struct registered **found;

	pthread_mutex_lock(&board->lock);
	found = tfind(&key, &board->registry, compare);
	function = found ? &(*found)->opts : NULL;
	pthread_mutex_unlock(&board->lock);
	if (!function)
		return -ENOSYS;

	opts->name = function->name;
	opts->fn = function->fn;
	opts->arg = function->arg;
	if (function->flags & EMSTAR_FUNCTION_SIDE_EFFECTS)
		opts->queue = EMSTAR_TASK_PRIMARY;
	if (function->flags & EMSTAR_FUNCTION_CATCH_CANCEL)
		opts->flags |= EMSTAR_TASK_CATCH_CANCEL;
	return 0;
}
