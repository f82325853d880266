// SPDX-License-Identifier: MIT
/* "emstar describe" prints what a device's data and requests consist of. */

#include <stdio.h>

#include "../connect.h"
#include "../verbs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "describe.h"

/* It takes no frame, so it adds no buffer to a frame device. */
static int describe(const char *name, bool json, bool is_first)
{
	struct emstar_client *client = connect_to(name, EMSTAR_ACCESS_READ);
	const struct emstar_dev_info *info;
	struct frame_rows frames = {};
	struct json_object *device;

	if (!client)
		return EXIT_FAILURE;
	device = describe_device(name, client);
	info = emstar_client_get_info(client);
	if (info->kind == EMSTAR_FRAMES)
		frames = frame_rows_read(name, info);
	if (json) {
		if (frames.info)
			describe_frames(device, &frames);
		print_json(device);
	} else {
		fputs(is_first ? "" : "\n", stdout);
		print_description(device);
		if (frames.info)
			print_frames(name, &frames);
		json_object_put(device);
	}
	frame_rows_release(&frames);
	emstar_client_close(client);
	return flush_output();
}

static int run_describe(int argc, char **argv)
{
	bool json = false;
	const struct flag flags[] = {
		{ "json", 'j', NULL, take_switch, &json,
		  "print a line of JSON for each device, with offsets and .msg text" },
		{},
	};
	struct words names = parse_args(&describe_verb, flags, argc, argv).operands;
	int status = EXIT_SUCCESS;

	for (int i = 0; i < names.count; i++)
		status = describe(names.word[i], json, !i) ?: status;
	return status;
}

const struct verb describe_verb = {
	.name = "describe",
	.operands = "[OPTION...] NAME...",
	.summary = "Show a device's fields, an option's range, or a device's commands",
	.details =
		"It never waits: the kernel has the description, even if the server is stopped.\n"
		"For a frame device it also shows the buffers, and which reader holds which.\n",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.run = run_describe,
};
