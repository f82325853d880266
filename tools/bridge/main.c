// SPDX-License-Identifier: MIT
/* "emstar bridge" runs this program, which chooses between export and import. */

#include <emstar/log.h>

#include "bridge.h"
#include "cli/output.h"

int main(int argc, char **argv)
{
	static const struct verb *const directions[] = { &export_verb, &import_verb, NULL };
	static const struct verb bridge = {
		.name = "bridge",
		.operands = "export|import --broker HOST:PORT --node NODE ...",
		.summary = "Carry devices between machines, over MQTT",
		.details =
			"'emstar bridge export --help' and 'emstar bridge import --help' tell more.\n",
		.noun = "direction",
	};

	emstar_log_set_sink(say_from_log, NULL);
	return run_verb(&bridge, directions, argc, argv);
}
