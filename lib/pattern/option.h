/* SPDX-License-Identifier: MIT */
/* What an option is, with a loop or without: its value, its change handler and its file. */
#ifndef EMSTAR_PATTERN_OPTION_H
#define EMSTAR_PATTERN_OPTION_H

#include <emstar/option.h>
#include <emstar/server.h>

#include "pattern/option_file.h"
#include "pattern/param.h"

/*
 * The work on the disk that a change of a saved option needs next. The change handler is asked
 * between the draft and the commit: it hears of no value that the disk has no room for, and no
 * value that it refuses reaches the file. The value is published after the commit.
 */
enum emstar_option_step {
	EMSTAR_OPTION_IDLE, /* no change is under way */
	EMSTAR_OPTION_DRAFT,
	EMSTAR_OPTION_COMMIT,
	EMSTAR_OPTION_DISCARD, /* the handler has refused */
	EMSTAR_OPTION_UNDO, /* the change has failed after the file was replaced */
};

struct emstar_option {
	/* The holder sets these in a zeroed structure. */
	emstar_change_fn change; /* or NULL */
	struct emstar_event *event; /* only for ->change */
	void *data;
	struct emstar_server *server; /* borrowed; NULL until there is a device */

	char *name;
	struct emstar_param param;
	struct emstar_scalar value;
	struct emstar_buf *text; /* that of ->value */
	struct emstar_scalar other; /* the new value until it is accepted, and then the old one */
	struct emstar_buf *offer; /* the text of ->other, or why a value is wrong */
	struct emstar_buf *line; /* for the device, or from the file */
	struct emstar_option_file store;
	enum emstar_option_step step;
	int error; /* the outcome of the last change, once ->step is idle again */
	bool changing; /* the handler is running */
};

int emstar_option_read_opts(struct emstar_option_opts *opts,
			    const struct emstar_option_opts *given);

/* Finds the first value, and describes the device. After a failure too, it needs releasing. */
int emstar_option_init(struct emstar_option *option, const struct emstar_option_opts *opts,
		       struct emstar_server_opts *device);
void emstar_option_release(struct emstar_option *option);

static inline bool emstar_option_is_saved(const struct emstar_option *option)
{
	return option->store.directory;
}

/*
 * A change, for a holder that has another thread wait for the disk. After emstar_option_begin(),
 * and until ->step is idle, it gives the result of emstar_option_work() to emstar_option_advance().
 * While any thread is in emstar_option_work(), the holder may only read the option.
 */
void emstar_option_begin(struct emstar_option *option, struct emstar_text text);
int emstar_option_work(struct emstar_option *option);
void emstar_option_advance(struct emstar_option *option, int result);

/* A whole change, in this thread */
int emstar_option_change(struct emstar_option *option, struct emstar_text text);

#endif
