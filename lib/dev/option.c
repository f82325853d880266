// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include <linux/emstar.h>

#include <emstar/log.h>

#include "base/opts.h"
#include "dev/option.h"

int emstar_option_read_opts(struct emstar_option_opts *opts, const struct emstar_option_opts *given)
{
	int err = emstar_opts_read(opts, given);

	if (err)
		return err;
	if (!opts->name || !*opts->name || opts->param.flags || opts->flags & ~EMSTAR_OPTION_SAVED)
		return -EINVAL;
	return 0;
}

static int ask(struct emstar_option *option, const struct emstar_scalar *value)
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

static int make_line(struct emstar_option *option, const struct emstar_scalar *value)
{
	emstar_buf_reset(option->line);
	return emstar_buf_printf(option->line, "%s\n", value->text);
}

static int publish(struct emstar_option *option, const struct emstar_scalar *value)
{
	int err = make_line(option, value);

	if (err)
		return err;
	return emstar_server_publish(option->server, emstar_buf_data(option->line),
				     emstar_buf_len(option->line));
}

/* After an error, ->offer has the cause. */
static int take(struct emstar_option *option, struct emstar_text text, bool given)
{
	struct emstar_buf *offer = option->offer;
	struct emstar_scalar value;
	int err = emstar_param_read(&option->param, emstar_text_trim(text), offer, &value);

	if (err)
		return err;
	value.given = given;
	err = ask(option, &value);
	if (err) {
		emstar_buf_printf(offer, " is refused: %s", strerror(-err));
		return err;
	}
	err = option->server ? publish(option, &value) : 0;
	if (err) {
		emstar_buf_printf(offer, " cannot be published: %s", strerror(-err));
		ask(option, &option->value);
		return err;
	}
	option->offer = option->text;
	option->text = offer;
	option->value = value;
	return 0;
}

int emstar_option_change(struct emstar_option *option, struct emstar_text text)
{
	int err;

	if (option->changing)
		return -EBUSY;
	err = take(option, text, true);
	if (err)
		emstar_log(EMSTAR_LOG_NOTICE, "%s: not changed: %s", option->name,
			   emstar_buf_data(option->offer));
	else
		option->unsaved = option->store.directory;
	return err;
}

void emstar_option_save_failed(struct emstar_option *option, int error)
{
	option->unsaved = true;
	emstar_log(EMSTAR_LOG_ERROR, "%s: cannot save to %s/%s: %s", option->name,
		   option->store.directory, option->store.file, strerror(-error));
}

void emstar_option_save(struct emstar_option *option)
{
	int err = option->unsaved ? emstar_store_save(&option->store, option->value.text) : 0;

	option->unsaved = false;
	if (err)
		emstar_option_save_failed(option, err);
}

/* Gives -ENOENT if the default is to be used. */
static int restore(struct emstar_option *option)
{
	struct emstar_buf *file = option->line;
	int err = emstar_store_load(&option->store, file);
	const char *cause;

	if (err == -ENOENT || err == -ENOMEM)
		return err;
	if (err) {
		cause = strerror(-err);
	} else if (!emstar_buf_len(file)) {
		cause = "the file is empty";
	} else {
		err = take(option,
			   (struct emstar_text){ emstar_buf_data(file), emstar_buf_len(file) },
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

/* Returns as restore() does. */
static int open_store(struct emstar_option *option, const struct emstar_option_opts *opts)
{
	int err = emstar_store_init(&option->store, opts->directory, opts->name, opts->mode);

	if (err == -ENOENT)
		emstar_log(EMSTAR_LOG_WARNING,
			   "%s: changes will not be saved; set $STATE_DIRECTORY to keep them",
			   opts->name);
	else if (err)
		emstar_log(EMSTAR_LOG_ERROR, "%s: cannot be saved: %s", opts->name, strerror(-err));
	return err ?: restore(option);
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
	    emstar_buf_new(0, &option->line))
		return -ENOMEM;
	return 0;
}

static int bad_default(struct emstar_option *option, int error)
{
	emstar_log(EMSTAR_LOG_ERROR, "%s: bad default: %s", option->name,
		   emstar_buf_data(option->offer));
	return error;
}

/* A wrong default must not hide behind a saved value. */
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
	int err = allocate(option, opts) ?: check(option, &opts->param);

	if (err)
		return err;
	err = opts->flags & EMSTAR_OPTION_SAVED ? open_store(option, opts) : -ENOENT;
	if (err == -ENOENT) {
		err = take(option, emstar_param_initial(&opts->param), false);
		if (err)
			return bad_default(option, err);
	}
	err = err ?: make_line(option, &option->value);
	*device = (struct emstar_server_opts){
		.size = sizeof(*device),
		.name = opts->name,
		.kind = EMSTAR_STATUS,
		.flags = EMSTAR_DEV_PASSIVE | EMSTAR_DEV_WRITABLE,
		.text = emstar_buf_data(option->line),
		/* Room for the longest value with spaces around it */
		.max_size = 2 * EMSTAR_PARAM_TEXT_MAX,
		.mode = opts->mode,
		.dir_mode = opts->dir_mode,
	};
	return err;
}

void emstar_option_release(struct emstar_option *option)
{
	emstar_store_release(&option->store);
	emstar_buf_free(option->text);
	emstar_buf_free(option->offer);
	emstar_buf_free(option->line);
	free((char *)option->param.min);
	free((char *)option->param.max);
	free((char *)option->param.choices);
	free(option->name);
}
