/* SPDX-License-Identifier: MIT */
/* The core of an option, with or without a loop: its value, its change handler and its file. */
#ifndef EMSTAR_PATTERN_OPTION_H
#define EMSTAR_PATTERN_OPTION_H

#include <emstar/option.h>
#include <emstar/server.h>

#include "pattern/option_file.h"
#include "pattern/param.h"

/*
 * The next disk operation in a change of a saved option. The change handler is called between the
 * draft and the commit. So it never sees a value that the disk has no room for, and a value that it
 * refuses never reaches the file. The value is published after the commit.
 */
enum emstar_option_step {
	EMSTAR_OPTION_IDLE, /* no change is under way */
	EMSTAR_OPTION_DRAFT,
	EMSTAR_OPTION_COMMIT,
	EMSTAR_OPTION_DISCARD, /* the handler has refused */
	EMSTAR_OPTION_UNDO, /* the change has failed after the file was replaced */
};

struct emstar_option {
	/* The owner zeroes the structure, and then sets these. */
	emstar_change_fn change; /* or NULL */
	struct emstar_event *event; /* only for ->change */
	void *data;
	struct emstar_server *server; /* borrowed; NULL until there is a device */

	char *name;
	struct emstar_param param;
	struct emstar_scalar value;
	struct emstar_buf *text; /* the text of ->value */
	struct emstar_scalar other; /* the new value until it is accepted, and then the old one */
	struct emstar_buf *offer; /* the text of ->other, or why a value is wrong */
	struct emstar_buf *line; /* for the device, or from the file */
	struct emstar_buf *schema_text;
	struct emstar_option_file store;
	enum emstar_option_step step;
	int error; /* the outcome of the last change, once ->step is idle again */
	bool changing; /* the handler is running */
};

int emstar_option_read_opts(struct emstar_option_opts *opts,
			    const struct emstar_option_opts *given);

/*
 * Finds the first value, and fills in @device with the options for creating the device. Call
 * emstar_option_release() even after a failure.
 */
int emstar_option_init(struct emstar_option *option, const struct emstar_option_opts *opts,
		       struct emstar_server_opts *device);
void emstar_option_release(struct emstar_option *option);

static inline bool emstar_option_is_saved(const struct emstar_option *option)
{
	return option->store.directory;
}

/*
 * A change in steps, for an owner that does the disk operations in another thread. Call
 * emstar_option_begin(). Then, until ->step is idle, pass the result of emstar_option_work() to
 * emstar_option_advance(). While any thread is in emstar_option_work(), the owner may only read the
 * option.
 */
void emstar_option_begin(struct emstar_option *option, struct emstar_text text);
int emstar_option_work(struct emstar_option *option);
void emstar_option_advance(struct emstar_option *option, int result);

/* Makes a whole change in the calling thread. */
int emstar_option_change(struct emstar_option *option, struct emstar_text text);

#endif
