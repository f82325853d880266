/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_LABEL_H
#define EMSTAR_LABEL_H

#include <emstar/base.h>

EMSTAR_BEGIN_DECLS

/**
 * struct emstar_label - a handle for an object, which is safe to use after the object has gone
 * @value: meaningful only to the code that made the label; 0 is nil, which is never valid
 *
 * Labels are passed by copy, and are equal when their values are.
 */
struct emstar_label {
	uint64_t value;
};

/* clang-format off */
#ifdef __cplusplus
#define EMSTAR_LABEL_NIL (emstar_label{ 0 })
#else
#define EMSTAR_LABEL_NIL ((struct emstar_label){ 0 })
#endif
/* clang-format on */

/**
 * enum emstar_result_flags - what kind of result this is
 * @EMSTAR_RESULT_PROGRESS: a progress report; the final result is still to come
 * @EMSTAR_RESULT_DELIVERED: the request reached the callee (such as a server, job or task), so it
 *                           may have run even if it failed
 * @EMSTAR_RESULT_ANSWERED: the error, or 0, is the callee's own answer
 */
enum emstar_result_flags {
	EMSTAR_RESULT_PROGRESS = 1 << 0,
	EMSTAR_RESULT_DELIVERED = 1 << 1,
	EMSTAR_RESULT_ANSWERED = 1 << 2,
};

/**
 * struct emstar_result - a progress report or the final result of an asynchronous call
 * @error: 0 or a negative errno; -ECANCELED if the call was cancelled or its client destroyed
 * @flags: a set of &enum emstar_result_flags; later releases may add some
 * @data: the reply or the report, borrowed until the continuation returns; may be NULL if empty
 * @len: bytes at @data
 */
struct emstar_result {
	int error;
	uint32_t flags;
	const void *data;
	size_t len;
};

/**
 * typedef emstar_cont_fn - receive a result
 * @me: the caller's label, from the continuation
 * @you: the callee's label, as returned when the call was started; it is stale once the final
 *       result is delivered
 * @result: borrowed until this function returns
 * @data: from the continuation
 */
typedef void (*emstar_cont_fn)(struct emstar_label me, struct emstar_label you,
			       const struct emstar_result *result, void *data);

/**
 * struct emstar_cont - a continuation: where the results of an asynchronous call go
 * @fn: the function to call, or NULL to drop the results
 * @me: the caller's label for this call; the callee only hands it back, so it may be nil
 * @data: something that outlives the call, such as the owner of the table that made @me
 *
 * A continuation is a callback with its arguments. A function that starts an asynchronous call
 * copies the continuation and gives back the callee's label, with which the caller can query or
 * cancel the call. Either the function fails at once and the callback is never called, or the
 * callback gets any number of progress reports and then exactly one final result.
 *
 * A caller that no longer wants the result retires @me with emstar_labels_retire(), and may then
 * reuse the memory that the label named. When the callback comes later, it finds that the label is
 * stale.
 */
struct emstar_cont {
	emstar_cont_fn fn;
	struct emstar_label me;
	void *data;
};

/* The continuation that drops all results */
/* clang-format off */
#ifdef __cplusplus
#define EMSTAR_CONT_NIL (emstar_cont{})
#else
#define EMSTAR_CONT_NIL ((struct emstar_cont){ .fn = NULL })
#endif
/* clang-format on */

/**
 * emstar_cont_call() - hand a result to a continuation
 * @cont: the continuation; nothing happens if it has no function
 * @you: the callee's label, which the callee retires before a final result
 * @result: borrowed
 */
EMSTAR_EXPORT void emstar_cont_call(struct emstar_cont cont, struct emstar_label you,
				    const struct emstar_result *result);

/*
 * A table that makes labels for its owner's objects: each label is an index with a pseudo-random
 * generation. It never makes the same label twice. One thread at a time may use it.
 */
struct emstar_labels;

/**
 * emstar_labels_new() - make an empty label table
 * @labels: receives the table, which the caller frees with emstar_labels_free()
 *
 * Return: 0 or -ENOMEM.
 */
EMSTAR_EXPORT int emstar_labels_new(struct emstar_labels **labels);

/**
 * emstar_labels_free() - free a table, but not the objects in it
 * @labels: the table, or NULL
 */
EMSTAR_EXPORT void emstar_labels_free(struct emstar_labels *labels);

/**
 * emstar_labels_add() - make a label for an object
 * @labels: the table, which allocates only when it must hold more labels than it has held before
 * @object: stays the caller's
 * @label: receives the label, or nil on failure
 *
 * Return: 0, -EINVAL if @object is NULL, or -ENOMEM.
 */
EMSTAR_EXPORT int emstar_labels_add(struct emstar_labels *labels, void *object,
				    struct emstar_label *label);

/**
 * emstar_labels_get() - find the object behind a label
 * @labels: the table, or NULL
 * @label: any value at all
 *
 * Return: The object, or NULL if @label is nil, retired or not from this table.
 */
EMSTAR_EXPORT void *emstar_labels_get(const struct emstar_labels *labels,
				      struct emstar_label label);

/**
 * emstar_labels_retire() - make a label stale for ever
 * @labels: the table, or NULL
 * @label: any value at all
 *
 * Return: The object that it named, or NULL as for emstar_labels_get().
 */
EMSTAR_EXPORT void *emstar_labels_retire(struct emstar_labels *labels, struct emstar_label label);

/**
 * emstar_labels_next() - walk through the live labels, in no particular order
 * @labels: the table, or NULL
 * @label: nil to start, then the label from the previous call, which may have been retired since;
 *         receives the next label
 *
 * Return: The next label's object, or NULL at the end.
 */
EMSTAR_EXPORT void *emstar_labels_next(const struct emstar_labels *labels,
				       struct emstar_label *label);

/**
 * emstar_labels_count() - count the live labels
 * @labels: the table, or NULL
 *
 * Return: How many labels have been made and not retired.
 */
EMSTAR_EXPORT size_t emstar_labels_count(const struct emstar_labels *labels);

EMSTAR_END_DECLS

#endif
