// SPDX-License-Identifier: MIT
/* "emstar serve" only passes its arguments on to the verb for one kind of device. */

#include <string.h>

#include "../verbs.h"

static int run_serve(int argc, char **argv)
{
	static const struct verb *const kinds[] = { &serve_status_verb, &serve_stream_verb,
						    &serve_request_verb, NULL };

	if (argc > 1 && !strcmp(argv[1], "frames"))
		usage_error(&serve_verb,
			    "cannot serve frames, since their server fills shared memory; "
			    "write it with the library, as 'man emstar-frames' shows");
	return run_verb(&serve_verb, kinds, argc, argv);
}

const struct verb serve_verb = {
	.name = "serve",
	.operands = "status|stream|request [OPTION...] NAME ...",
	.summary = "Serve a device, until signalled",
	.details = "'emstar serve KIND --help' tells more.\n",
	.noun = "kind of device",
	.run = run_serve,
};
