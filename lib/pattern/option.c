// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include <linux/emstar.h>

#include <emstar/log.h>

#include "base/opts.h"
#include "pattern/describe.h"
#include "pattern/option.h"

int emstar_option_read_opts(struct emstar_option_opts *opts, const struct emstar_option_opts *given)
{
	int err = emstar_opts_read(opts, given);

	if (err)
		return err;
	if (!opts->name || !*opts->name || opts->param.flags ||
	    opts->flags & ~(EMSTAR_OPTION_SAVED | EMSTAR_OPTION_INHERIT))
		return -EINVAL;
	return 0;
}

static int call_handler(struct emstar_option *option, const struct emstar_scalar *value)
{
	int ret;

	if (!option->change)
		return 0;
	option->changing = true;
	ret = option->change(option->event, value, option->data);
	option->changing = false;
	if (ret >= 0)
		return 0;
	return ret < -EMSTAR_ERRNO_MAX ? -EINVAL : ret;
}

static int make_line(struct emstar_option *option)
{
	emstar_buf_reset(option->line);
	return emstar_buf_printf(option->line, "%s\n", option->value.text);
}

/* Parses @text into ->other. After an error, ->offer has the cause. */
static int parse(struct emstar_option *option, struct emstar_text text, bool given)
{
	int err = emstar_param_read(&option->param, emstar_text_trim(text), option->offer,
				    &option->other);

	option->other.given = given;
	return err;
}

static void swap_values(struct emstar_option *option)
{
	struct emstar_scalar value = option->value;
	struct emstar_buf *text = option->text;

	option->value = option->other;
	option->text = option->offer;
	option->other = value;
	option->offer = text;
}

/*
 * Makes ->other the current value, if the handler accepts it. After an error, ->offer has the
 * cause.
 */
static int apply(struct emstar_option *option)
{
	int err = call_handler(option, &option->other);

	if (err)
		emstar_buf_printf(option->offer, " is refused: %s", strerror(-err));
	else
		swap_values(option);
	return err;
}

static int parse_and_apply(struct emstar_option *option, struct emstar_text text, bool given)
{
	return parse(option, text, given) ?: apply(option);
}

/* Makes the old value, in ->other, the current value again. */
static void revert(struct emstar_option *option)
{
	int err = call_handler(option, &option->other);

	swap_values(option);
	if (err)
		emstar_log(EMSTAR_LOG_ERROR, "%s: its handler did not take the old value back: %s",
			   option->name, strerror(-err));
}

static int publish(struct emstar_option *option)
{
	int err = make_line(option);

	if (!err && option->server)
		err = emstar_server_publish(option->server, emstar_buf_data(option->line),
					    emstar_buf_len(option->line));
	if (err)
		emstar_log(EMSTAR_LOG_ERROR, "%s: not changed: the value cannot be published: %s",
			   option->name, strerror(-err));
	return err;
}

static void log_refusal(const struct emstar_option *option)
{
	emstar_log(EMSTAR_LOG_NOTICE, "%s: not changed: %s", option->name,
		   emstar_buf_data(option->offer));
}

static void log_failed_save(const struct emstar_option *option)
{
	const struct emstar_option_file *store = &option->store;

	emstar_log(EMSTAR_LOG_ERROR, "%s: not changed: cannot save to %s/%s: %s%s", option->name,
		   store->directory, store->file, strerror(-option->error),
		   store->is_default ? "; set $STATE_DIRECTORY to save elsewhere" : "");
}

void emstar_option_begin(struct emstar_option *option, struct emstar_text text)
{
	bool saved = emstar_option_is_saved(option);

	option->error = saved ? parse(option, text, true) : parse_and_apply(option, text, true);
	if (option->error) {
		log_refusal(option);
	} else if (saved) {
		option->store.replaced = false;
		option->step = EMSTAR_OPTION_DRAFT;
	} else {
		option->error = publish(option);
		if (option->error)
			revert(option);
	}
}

int emstar_option_work(struct emstar_option *option)
{
	const struct emstar_scalar *other = &option->other;

	switch (option->step) {
	case EMSTAR_OPTION_DRAFT:
		return emstar_option_file_draft(&option->store, other->text);
	case EMSTAR_OPTION_COMMIT:
		return emstar_option_file_commit(&option->store);
	case EMSTAR_OPTION_DISCARD:
		return emstar_option_file_discard(&option->store);
	case EMSTAR_OPTION_UNDO:
		return emstar_option_file_undo(&option->store, other->given ? other->text : NULL);
	default:
		return 0;
	}
}

static enum emstar_option_step after_draft(struct emstar_option *option, int result)
{
	option->error = result;
	if (result) {
		log_failed_save(option);
		return EMSTAR_OPTION_IDLE;
	}
	option->error = apply(option);
	if (!option->error)
		return EMSTAR_OPTION_COMMIT;
	log_refusal(option);
	return EMSTAR_OPTION_DISCARD;
}

static enum emstar_option_step after_commit(struct emstar_option *option, int result)
{
	option->error = result ?: publish(option);
	if (result)
		log_failed_save(option);
	if (option->error && option->store.replaced)
		return EMSTAR_OPTION_UNDO;
	if (option->error)
		revert(option);
	return EMSTAR_OPTION_IDLE;
}

static enum emstar_option_step after_undo(struct emstar_option *option, int result)
{
	if (result)
		emstar_log(EMSTAR_LOG_ERROR, "%s: %s/%s may hold the value that failed: %s",
			   option->name, option->store.directory, option->store.file,
			   strerror(-result));
	revert(option);
	return EMSTAR_OPTION_IDLE;
}

void emstar_option_advance(struct emstar_option *option, int result)
{
	switch (option->step) {
	case EMSTAR_OPTION_DRAFT:
		option->step = after_draft(option, result);
		break;
	case EMSTAR_OPTION_COMMIT:
		option->step = after_commit(option, result);
		break;
	case EMSTAR_OPTION_UNDO:
		option->step = after_undo(option, result);
		break;
	default:
		/* A draft that could not be discarded is never read, and the next replaces it. */
		option->step = EMSTAR_OPTION_IDLE;
	}
}

int emstar_option_change(struct emstar_option *option, struct emstar_text text)
{
	if (option->changing)
		return -EBUSY;
	emstar_option_begin(option, text);
	while (option->step)
		emstar_option_advance(option, emstar_option_work(option));
	return option->error;
}

/* Loads the saved value. Returns -ENOENT if the default is to be used. */
static int restore(struct emstar_option *option)
{
	struct emstar_buf *file = option->line;
	int err = emstar_option_file_load(&option->store, file);
	const char *cause;

	/* A lack of memory or fds does not mean that the file is bad, so do not use the default. */
	if (err == -ENOENT || err == -ENOMEM || err == -EMFILE || err == -ENFILE)
		return err;
	if (err) {
		cause = strerror(-err);
	} else if (!emstar_buf_len(file)) {
		cause = "the file is empty";
	} else {
		err = parse_and_apply(
			option, (struct emstar_text){ emstar_buf_data(file), emstar_buf_len(file) },
			true);
		if (!err || err == -ENOMEM)
			return err;
		cause = emstar_buf_data(option->offer);
	}
	option->store.rejected = true;
	emstar_log(EMSTAR_LOG_ERROR,
		   "%s: cannot use %s/%s: %s; using the default, and keeping the file",
		   option->name, option->store.directory, option->store.file, cause);
	return -ENOENT;
}

static int find_file(struct emstar_option *option, const struct emstar_option_opts *opts)
{
	int err = emstar_option_file_init(&option->store, opts->directory, emstar_root(),
					  opts->name, opts->mode);

	if (err == -ENOENT)
		emstar_log(EMSTAR_LOG_ERROR,
			   "%s: there is no directory to save it in; set $STATE_DIRECTORY or $HOME",
			   opts->name);
	else if (err)
		emstar_log(EMSTAR_LOG_ERROR, "%s: cannot be saved: %s", opts->name, strerror(-err));
	return err;
}

static bool copy_string(const char **to, const char *from)
{
	*to = from ? strdup(from) : NULL;
	return *to || !from;
}

static int allocate(struct emstar_option *option, const struct emstar_option_opts *opts)
{
	struct emstar_param *param = &option->param;

	option->value = emstar_scalar_none;
	option->name = strdup(opts->name);
	param->type = opts->param.type;
	if (!option->name || !copy_string(&param->min, opts->param.min) ||
	    !copy_string(&param->max, opts->param.max) ||
	    !copy_string(&param->choices, opts->param.choices) ||
	    emstar_buf_new(0, &option->text) || emstar_buf_new(0, &option->offer) ||
	    emstar_buf_new(0, &option->line) || emstar_buf_new(0, &option->schema_text))
		return -ENOMEM;
	if (emstar_param_reserve(param, option->text) ||
	    emstar_param_reserve(param, option->offer) || emstar_param_reserve(param, option->line))
		return -ENOMEM;
	return 0;
}

static int bad_default(struct emstar_option *option, int error)
{
	emstar_log(EMSTAR_LOG_ERROR, "%s: bad default: %s", option->name,
		   emstar_buf_data(option->offer));
	return error;
}

/* Checks the default too, so that a bad one is reported even when there is a saved value. */
static int check(struct emstar_option *option, const struct emstar_param *param)
{
	struct emstar_scalar value;
	int err = emstar_param_check(param, option->offer);

	if (err == -EINVAL)
		emstar_log(EMSTAR_LOG_ERROR, "%s: bad option: %s", option->name,
			   emstar_buf_data(option->offer));
	if (err)
		return err;
	err = emstar_param_read(param, emstar_param_initial(param), option->offer, &value);
	return err && err != -ENOMEM ? bad_default(option, -EINVAL) : err;
}

int emstar_option_init(struct emstar_option *option, const struct emstar_option_opts *opts,
		       struct emstar_server_opts *device)
{
	bool saved = opts->flags & EMSTAR_OPTION_SAVED;
	int err = allocate(option, opts) ?: check(option, &opts->param);

	err = err ?: emstar_describe_option(option->schema_text, &opts->param, saved);
	if (!err && saved)
		err = find_file(option, opts);
	if (err)
		return err;
	err = saved ? restore(option) : -ENOENT;
	if (err == -ENOENT) {
		err = parse_and_apply(option, emstar_param_initial(&opts->param), false);
		if (err)
			return bad_default(option, err);
	}
	err = err ?: make_line(option);
	*device = (struct emstar_server_opts){
		.size = sizeof(*device),
		.name = opts->name,
		.kind = EMSTAR_STATUS,
		.flags = EMSTAR_DEV_PASSIVE | EMSTAR_DEV_WRITABLE |
			 (opts->flags & EMSTAR_OPTION_INHERIT ? EMSTAR_DEV_INHERIT : 0),
		.text = emstar_buf_data(option->line),
		/* Room for the longest value with spaces around it */
		.max_size = 2 * EMSTAR_PARAM_TEXT_MAX,
		.mode = opts->mode,
		.dir_mode = opts->dir_mode,
		.schema_text = emstar_buf_data(option->schema_text),
	};
	return err;
}

void emstar_option_release(struct emstar_option *option)
{
	emstar_option_file_release(&option->store);
	emstar_buf_free(option->text);
	emstar_buf_free(option->offer);
	emstar_buf_free(option->line);
	emstar_buf_free(option->schema_text);
	free((char *)option->param.min);
	free((char *)option->param.max);
	free((char *)option->param.choices);
	free(option->name);
}
