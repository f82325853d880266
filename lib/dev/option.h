/* SPDX-License-Identifier: MIT */
/* What an option is, with a loop or without: its value, its change handler and its file. */
#ifndef EMSTAR_DEV_OPTION_H
#define EMSTAR_DEV_OPTION_H

#include <emstar/option.h>
#include <emstar/server.h>

#include "base/param.h"
#include "base/store.h"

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
	struct emstar_buf *offer; /* that of a value under test, or why it is wrong */
	struct emstar_buf *line; /* for the device, or from the file */
	struct emstar_store store;
	bool unsaved;
	bool changing;
};

int emstar_option_read_opts(struct emstar_option_opts *opts,
			    const struct emstar_option_opts *given);

/* Finds the first value, and describes the device. After a failure too, it needs releasing. */
int emstar_option_init(struct emstar_option *option, const struct emstar_option_opts *opts,
		       struct emstar_server_opts *device);
void emstar_option_release(struct emstar_option *option);

/* Checks, applies and publishes a value, and leaves it to the holder to save. */
int emstar_option_change(struct emstar_option *option, struct emstar_text text);

/* Saves in this thread, if there is anything to save. */
void emstar_option_save(struct emstar_option *option);
void emstar_option_save_failed(struct emstar_option *option, int error);

#endif
