// SPDX-License-Identifier: MIT
/* The emstar command: its table of verbs, and main(). */

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <emstar/log.h>

#include "cli/output.h"
#include "record/verbs.h"
#include "sim/verbs.h"
#include "supervisor/run.h"
#include "verbs.h"

static const struct verb *const verbs[] = {
	&ls_verb,   &describe_verb,   &get_verb,    &set_verb, &watch_verb,  &call_verb,
	&wait_verb, &serve_verb,      &graph_verb,  &top_verb, &record_verb, &replay_verb,
	&plot_verb, &run_system_verb, &bridge_verb, &sim_verb, &on_verb,     &doctor_verb,
	NULL,
};

static const struct verb emstar = {
	.name = "",
	.operands = "ls|describe|get|set|watch|call|wait|serve|graph|top|record|replay|plot|"
		    "run|bridge|sim|on|doctor [ARGUMENT...]",
	.summary = "Look at, use and serve emstar devices",
	.details = "'emstar VERB --help' tells more. A device's name is relative to $EMSTAR_ROOT,\n"
		   "by default /dev/emstar, unless it starts with a slash.\n"
		   "The exit status is 0, 1 for a failure, or 2 for wrong usage.\n",
	.noun = "verb",
};

/*
 * Opens /dev/null on each standard stream that is closed. Otherwise a device could be opened on
 * that fd, and would get the command's output as requests.
 */
static int fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			return fail("cannot open /dev/null: %m");
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	int status = fill_closed_streams();

	if (status)
		return status;
	emstar_log_set_sink(say_from_log, NULL);
	if (argc == 2 && !strcmp(argv[1], "--version"))
		puts("emstar " EMSTAR_VERSION);
	else
		status = run_verb(&emstar, verbs, argc, argv);
	return flush_output() ?: status;
}
