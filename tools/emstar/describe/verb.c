// SPDX-License-Identifier: MIT
/* "emstar describe" prints what a device's data and requests consist of. */

#include <stdio.h>

#include "../connect.h"
#include "../verbs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "describe.h"

static int describe(const char *name, bool json, bool is_first)
{
	struct emstar_client *client = connect_to(name, EMSTAR_ACCESS_READ);
	struct json_object *device;

	if (!client)
		return EXIT_FAILURE;
	device = describe_device(name, client);
	emstar_client_close(client);
	if (json) {
		print_json(device);
	} else {
		fputs(is_first ? "" : "\n", stdout);
		print_description(device);
		json_object_put(device);
	}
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
		"It never waits: the kernel has the description, even if the server is stopped.\n",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.run = run_describe,
};
