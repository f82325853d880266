// SPDX-License-Identifier: MIT
/* "emstar set" writes to a device, and waits until its server accepts the write. */

#include <emstar/device.h>

#include "send.h"
#include "verbs.h"

static int run_set(int argc, char **argv)
{
	return send_request(&set_verb, EMSTAR_ACCESS_WRITE, argc, argv);
}

const struct verb set_verb = {
	.name = "set",
	.operands = "[OPTION...] NAME VALUE...",
	.summary = "Write to a device, and wait until its server accepts",
	.details = "The words are joined by spaces and end in a newline, as from echo. A VALUE of\n"
		   "'-' stands for all of standard input. If the device's writes have a schema,\n"
		   "the words are FIELD=VALUE, as for 'emstar call'.\n",
	.min_operands = 2,
	.max_operands = ANY_NUMBER,
	.run = run_set,
};
