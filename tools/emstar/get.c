// SPDX-License-Identifier: MIT

#include <stdio.h>

#include "connect.h"
#include "output.h"
#include "verbs.h"

static int print_value(struct emstar_client *client, const char *name, bool json)
{
	const struct emstar_value *value;
	int err;

	if (emstar_client_get_info(client)->kind == EMSTAR_REQUEST)
		return fail("cannot read %s: a request device has no value; ask it with "
			    "'emstar call', or see its usage with 'cat'",
			    name);
	err = emstar_client_get_value(client, &value);
	if (err)
		return fail_explained(EMSTAR_OPTS(explain, .name = name,
						  .action = EMSTAR_ACTION_READ, .error = err));
	if (json)
		print_value_json(name, value);
	else
		fwrite(value->data, 1, value->len, stdout);
	return flush_output();
}

static int get(const char *name, bool json)
{
	struct emstar_client *client = connect_to(name, EMSTAR_ACCESS_READ);
	int status = client ? print_value(client, name, json) : EXIT_FAILURE;

	emstar_client_close(client);
	return status;
}

static int run_get(int argc, char **argv)
{
	bool json = false;
	const struct flag flags[] = {
		{ "json", 'j', NULL, take_switch, &json, "print a line of JSON for each value" },
		{},
	};
	struct words names = parse_args(&get_verb, flags, argc, argv).operands;
	int status = EXIT_SUCCESS;

	for (int i = 0; i < names.count; i++)
		status = get(names.word[i], json) ?: status;
	return status;
}

const struct verb get_verb = {
	.name = "get",
	.operands = "[OPTION...] NAME...",
	.summary = "Print the value of a status",
	.details = "It never waits: the kernel has the value, even if the server is stopped.\n",
	.least = 1,
	.most = ANY_NUMBER,
	.run = run_get,
};
