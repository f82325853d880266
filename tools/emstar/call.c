// SPDX-License-Identifier: MIT
/* "emstar call" sends a request to a device and prints the reply. */

#include <emstar/device.h>

#include "send.h"
#include "verbs.h"

static int run_call(int argc, char **argv)
{
	return send_request(&call_verb, EMSTAR_ACCESS_CALL, argc, argv);
}

const struct verb call_verb = {
	.name = "call",
	.operands = "[OPTION...] NAME [TEXT... | FIELD=VALUE...]",
	.summary = "Send a request and print the reply",
	.details = "The words are joined by spaces and end in a newline, as from echo. With no\n"
		   "TEXT, or '-', all of standard input is the request. Put '--' before a TEXT\n"
		   "that looks like an option. The reply to a request that failed goes to\n"
		   "standard error.\n"
		   "If the device's requests have a schema, the words are its fields, as in\n"
		   "speed=1.5 pose.x=2 gains=[1,0.5], or else one JSON object. They are checked\n"
		   "before anything is sent.\n",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.run = run_call,
};
