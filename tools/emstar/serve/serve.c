// SPDX-License-Identifier: MIT
/* What all kinds of "emstar serve" share: common options, signals, dependencies and the loop. */

#include <string.h>
#include <sys/stat.h>

#include <emstar/module.h>

#include "cli/alloc.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "serve.h"

#define MAX_SIZE_LIMIT (1 << 20)

struct dependency {
	struct dependency *next;
	struct serve_common *common;
	const char *name;
	bool tried;
	bool down;
};

const char *take_dependency(const char *text, void *to)
{
	struct serve_common *common = to;
	struct dependency **last = &common->dependencies;

	if (!*text)
		return "the name of a device";
	while (*last)
		last = &(*last)->next;
	*last = must(malloc(sizeof(**last)));
	**last = (struct dependency){ .common = common, .name = text };
	common->untried++;
	return NULL;
}

const char *take_mode(const char *text, void *to)
{
	char *end;
	long mode = strtol(text, &end, 8);

	if (*end || mode < 1 || mode > 0777)
		return "permissions in octal, from 1 to 777";
	*(uint32_t *)to = mode;
	return NULL;
}

const char *take_max_size(const char *text, void *to)
{
	uint64_t size;

	if (!parse_size(text, 1, MAX_SIZE_LIMIT, &size))
		return "a number of bytes such as 4096 or 256k, up to 1m";
	*(size_t *)to = size;
	return NULL;
}

/*
 * The server reports that it is ready only after every dependency has been tried, so that a refused
 * one counts as a failure to start.
 */
static int on_report(struct emstar_event *link, const struct emstar_report *report, void *data)
{
	struct dependency *dependency = data;
	struct serve_common *common = dependency->common;

	if (print_link_report(link, report, &dependency->down) == EMSTAR_DONE)
		return EMSTAR_DONE;
	if (!dependency->tried && !--common->untried)
		emstar_module_ready(common->loop);
	dependency->tried = true;
	return EMSTAR_RENEW;
}

static int connect_dependencies(struct serve_common *common)
{
	for (struct dependency *each = common->dependencies; each; each = each->next) {
		int err = emstar_link_add(common->loop,
					  EMSTAR_OPTS(link, .name = each->name, .report = on_report,
						      .data = each),
					  NULL);

		if (check_client(each->name, err))
			return EXIT_FAILURE;
	}
	if (!common->dependencies)
		emstar_module_ready(common->loop);
	return EXIT_SUCCESS;
}

/*
 * Clears the umask while the device is created, so that it gets its exact mode. With a later chmod,
 * a client could see the device before it has that mode.
 */
static int create_with_mode(struct serve_common *common, int (*create)(void *data), void *data)
{
	mode_t mask = umask(0);
	int status;

	/* The owner's bits are always set, since a mode of 0 would select the library's default. */
	common->mode = common->mode ?: (0666 & ~mask) | S_IRUSR;
	common->dir_mode = (0777 & ~mask) | S_IRWXU;
	status = create(data);
	umask(mask);
	return status;
}

static void free_dependencies(struct serve_common *common)
{
	while (common->dependencies) {
		struct dependency *first = common->dependencies;

		common->dependencies = first->next;
		free(first);
	}
}

static int on_shutdown(struct emstar_event *module, void *stopped)
{
	*(bool *)stopped = true;
	return EMSTAR_DONE;
}

/* The module also gives the process a name. Otherwise every server would be listed as "emstar". */
static int add_module(struct serve_common *common, bool *stopped, struct emstar_event **module)
{
	int err = emstar_module_add(
		common->loop,
		EMSTAR_OPTS(module, .name = common->name, .shutdown = on_shutdown, .data = stopped,
			    .flags = EMSTAR_MODULE_NO_LOGGER | EMSTAR_MODULE_NO_STATS |
				     EMSTAR_MODULE_NO_SIGNALS),
		module);

	return err ? fail("%s: cannot start: %s", common->name, strerror(-err)) : EXIT_SUCCESS;
}

int serve(struct serve_common *common, int (*create)(void *data), void *data)
{
	struct emstar_event *module = NULL;
	int status = EXIT_FAILURE;
	bool stopped = false;

	common->loop = new_loop();
	quit_on_signals(common->loop);
	if (common->loop && !add_module(common, &stopped, &module) &&
	    !create_with_mode(common, create, data) && !connect_dependencies(common))
		status = run_loop(common->loop, EMSTAR_FOREVER);
	/* If the device is kept, the requests that have been received are still answered. */
	if (!status && emstar_module_keeps_devices()) {
		emstar_module_stop(module);
		while (!status && !stopped)
			status = run_loop(common->loop, EMSTAR_FOREVER);
	}

	quit_on_signals(NULL);
	emstar_loop_free(common->loop);
	free_dependencies(common);
	return status;
}
