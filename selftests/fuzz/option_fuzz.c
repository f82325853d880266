// SPDX-License-Identifier: MIT
/* The input's first byte picks a type of option. The rest is a write to it, and its saved file. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "pattern/option.h"
#include "fuzz.h"

#define FILE_NAME "a.option"

/* '0' picks the first. */
static const struct emstar_param params[8] = {
	{ .type = EMSTAR_PARAM_INTEGER },
	{ .type = EMSTAR_PARAM_INTEGER, .initial = "5", .min = "-10", .max = "1000" },
	{ .type = EMSTAR_PARAM_REAL },
	{ .type = EMSTAR_PARAM_REAL, .initial = "20", .min = "-0.5", .max = "30" },
	{ .type = EMSTAR_PARAM_BOOLEAN },
	{ .type = EMSTAR_PARAM_CHOICE, .choices = "off|eco|Full power" },
	{ .type = EMSTAR_PARAM_STRING },
	{ .type = EMSTAR_PARAM_STRING, .initial = "home", .min = "2", .max = "12" },
};

static char *directory, *path;

/* It takes the place of libc's: waiting for the disk would be nearly all of the time. */
int fsync(int fd)
{
	return 0;
}

static void remove_directory(void)
{
	unlink(path);
	rmdir(directory);
}

static void make_directory(void)
{
	REQUIRE(asprintf(&directory, "%s/option-XXXXXX", getenv("TMPDIR") ?: "/tmp") > 0);
	REQUIRE(mkdtemp(directory) && asprintf(&path, "%s/" FILE_NAME, directory) > 0);
	atexit(remove_directory);
}

static void start(struct emstar_option *option, const struct emstar_param *param)
{
	struct emstar_server_opts device;

	*option = (struct emstar_option){};
	emstar_buf_reset(fuzz_log);
	REQUIRE(!emstar_option_init(option,
				    EMSTAR_OPTS(option, .name = "a", .directory = directory,
						.param = *param, .flags = EMSTAR_OPTION_SAVED),
				    &device));
}

static void check_restored(const struct emstar_param *param, const struct emstar_scalar *value)
{
	struct emstar_option option;

	start(&option, param);
	REQUIRE(option.value.given == value->given && !strcmp(option.value.text, value->text));
	REQUIRE(option.value.integer == value->integer && option.value.real == value->real);
	/* A file that cannot be used is named and kept. */
	REQUIRE(option.store.rejected == !value->given);
	REQUIRE(value->given ? !emstar_buf_len(fuzz_log) :
			       !!strstr(emstar_buf_data(fuzz_log), "a: cannot use "));
	emstar_option_release(&option);
}

static void check_file(const struct emstar_param *param, struct emstar_text contents,
		       const struct emstar_scalar *value)
{
	unlink(path);
	REQUIRE(!symlink(fuzz_file(contents), path));
	check_restored(param, value);
}

static void check_write(struct emstar_option *option, const struct emstar_param *param,
			struct emstar_text text)
{
	const char *before = fuzz_string(emstar_text_of(option->value.text));
	int err = emstar_option_change(option, text);

	if (err) {
		REQUIRE(err == -EINVAL || err == -ERANGE);
		REQUIRE(!strcmp(option->value.text, before));
		REQUIRE(emstar_buf_len(option->offer) && emstar_buf_len(fuzz_log));
		return;
	}
	REQUIRE(isfinite(option->value.real) && !strpbrk(option->value.text, "\r\n"));
	REQUIRE(!param->min || option->value.real >= strtod(param->min, NULL));
	REQUIRE(!param->max || option->value.real <= strtod(param->max, NULL));
	check_restored(param, &option->value);
}

void fuzz(struct emstar_text input)
{
	const struct emstar_param *param;
	struct emstar_option option;

	if (!input.len)
		return;
	param = &params[(unsigned char)*emstar_text_take(&input, 1).data % ARRAY_SIZE(params)];
	if (!directory)
		make_directory();
	unlink(path);
	start(&option, param);
	check_write(&option, param, input);
	/* A file is read like a write, unless it has no bytes. */
	if (input.len)
		check_file(param, input, &option.value);
	check_file(param, fuzz_surround(BYTE_ORDER_MARK, input, "\r\n"), &option.value);
	emstar_option_release(&option);
}
