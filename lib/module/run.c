// SPDX-License-Identifier: MIT
/* emstar_module_run(), the whole of a module's main(), and the exit status that it returns. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <emstar/log.h>
#include <emstar/loop.h>

#include "module/module.h"

#define EXIT_USAGE 2

static int exit_status(int result)
{
	if (result >= 0)
		return result;
	emstar_log(EMSTAR_LOG_CRIT, "cannot run: %s",
		   result == -ENOTTY ? "no emstar mount; see 'emstar doctor'" : strerror(-result));
	return EXIT_FAILURE;
}

static int run(struct emstar_loop *loop, const struct emstar_module_opts *opts,
	       emstar_start_fn start, struct emstar_event **module)
{
	int result = start ? emstar_module_add(loop, opts, module) : -EINVAL;

	if (result == -ESHUTDOWN)
		return EXIT_SUCCESS;
	if (result == -EINVAL) {
		exit_status(result);
		return EXIT_USAGE;
	}
	if (!result)
		result = start(loop, *module, emstar_event_get_data(*module));
	if (result)
		return exit_status(result);
	if (!emstar_module_is_stopping(*module))
		emstar_module_ready(loop);
	return exit_status(emstar_loop_run(loop));
}

int emstar_module_run(const struct emstar_module_opts *opts, emstar_start_fn start)
{
	struct emstar_event *module = NULL;
	struct emstar_loop *loop;
	int status = exit_status(emstar_loop_new(NULL, &loop));

	if (status)
		return status;
	status = run(loop, opts, start, &module);
	emstar_loop_free(loop);
	return status;
}
