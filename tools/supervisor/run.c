// SPDX-License-Identifier: MIT
/*
 * "emstar run" starts, watches and stops the modules of a system file. supervisor.h says which file
 * does what.
 */

#include <string.h>

#include <emstar/notify.h>
#include <emstar/signal.h>
#include <emstar/status.h>

#include "check.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "console.h"
#include "run.h"
#include "supervisor.h"

struct options {
	bool check;
	bool verbose;
	bool json;
	bool time;
};

static int on_signal(struct emstar_event *event, const struct signalfd_siginfo *info, void *data)
{
	struct supervisor *supervisor = data;

	if (supervisor->stopping)
		return EMSTAR_RENEW;
	if (info->ssi_signo == SIGHUP) {
		reload_begin(supervisor, (char[SYSTEM_ERROR_MAX]){});
		return EMSTAR_RENEW;
	}
	report_stopping(supervisor);
	supervisor->stopping = true;
	order_reset(supervisor);
	return EMSTAR_RENEW;
}

static int add_events(struct supervisor *supervisor)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP };
	int err =
		emstar_notify_add(supervisor->loop,
				  EMSTAR_OPTS(notify, .handler = apply_changes, .data = supervisor),
				  &supervisor->changed);

	for (size_t i = 0; !err && i < sizeof(signals) / sizeof(*signals); i++) {
		sigset_t set;

		/*
		 * The signal stays blocked after its event has ended if it was blocked before. So a
		 * second signal cannot kill the supervisor while it cleans up.
		 */
		sigemptyset(&set);
		sigaddset(&set, signals[i]);
		pthread_sigmask(SIG_BLOCK, &set, NULL);
		err = emstar_signal_add(supervisor->loop,
					EMSTAR_OPTS(signal, .signo = signals[i],
						    .handler = on_signal, .data = supervisor),
					NULL);
	}
	return err;
}

/* Modules have their own working directories, where a relative $EMSTAR_ROOT would be wrong. */
static void make_root_absolute(void)
{
	char *root = *emstar_root() == '/' ? NULL : realpath(emstar_root(), NULL);

	if (root)
		setenv("EMSTAR_ROOT", root, 1);
	free(root);
}

static void prepare_process(struct supervisor *supervisor)
{
	struct rlimit *files = &supervisor->files;

	getrlimit(RLIMIT_NOFILE, files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files->rlim_max, files->rlim_max });
	/* If SIGCHLD were inherited as ignored, the kernel would discard exit statuses. */
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	make_root_absolute();
	/* If this fails, the first start of a module tries again and reports the error. */
	spawner_open(&supervisor->spawner);
}

static int run_units(struct supervisor *supervisor)
{
	int ret = state_init(&supervisor->state, supervisor->path) ?:
			  add_events(supervisor)		   ?:
								     reload_first(supervisor);

	if (!ret) {
		check_variables(supervisor->system, console_say);
		order_reset(supervisor);
		ret = devices_add(supervisor);
	}
	if (!ret) {
		if (supervisor->status) {
			control_add(supervisor);
			refusals_watch(supervisor);
		}
		ret = emstar_loop_run(supervisor->loop);
	}
	if (ret >= 0)
		return ret;
	console_say("cannot supervise: %s", strerror(-ret));
	return EXIT_FAILURE;
}

static void free_units(struct supervisor *supervisor)
{
	control_remove(supervisor);
	refusals_stop(supervisor);
	/* Publish now, since an update of run/status may still be waiting for its timer. */
	emstar_status_publish(supervisor->status);
	emstar_event_destroy(supervisor->status);
	for (size_t i = supervisor->system->count; supervisor->units && i--;)
		unit_free(supervisor->units[i]);
	free(supervisor->units);
}

static int supervise(struct supervisor *supervisor, bool timed)
{
	int status;

	supervisor->loop = new_loop();
	if (!supervisor->loop || console_open(timed)) {
		emstar_loop_free(supervisor->loop);
		return EXIT_FAILURE;
	}
	status = run_units(supervisor);
	free_units(supervisor);
	emstar_loop_free(supervisor->loop);
	state_release(&supervisor->state);
	console_close();
	return status;
}

static int check(const struct system *system, const struct options *options)
{
	check_variables(system, say);
	if (options->json)
		check_print_json(system);
	else if (options->verbose)
		check_print_file(system);
	else
		check_print_order(system);
	return EXIT_SUCCESS;
}

static int run_file(const char *path, const struct options *options)
{
	struct supervisor supervisor = { .path = path };
	char error[SYSTEM_ERROR_MAX];
	int status;

	if (!options->check)
		prepare_process(&supervisor);
	supervisor.system = system_load(path, error);
	if (!supervisor.system)
		status = fail("%s", error);
	else if (options->check)
		status = check(supervisor.system, options);
	else
		status = supervise(&supervisor, options->time);
	spawner_close(&supervisor.spawner);
	system_free(supervisor.next);
	system_free(supervisor.system);
	return status;
}

static int run_run(int argc, char **argv)
{
	struct options options = {};
	const struct flag flags[] = {
		{ "check", 'c', NULL, take_switch, &options.check, "only print the start order" },
		{ "verbose", 'v', NULL, take_switch, &options.verbose,
		  "with --check, print each module as it was understood" },
		{ "json", 'j', NULL, take_switch, &options.json,
		  "with --check, print a line of JSON for each module" },
		{ "time", 'T', NULL, take_switch, &options.time,
		  "begin each line on standard error with its time" },
		{},
	};
	struct args args = parse_args(&run_system_verb, flags, argc, argv);

	if ((options.verbose || options.json) && !options.check)
		usage_error(&run_system_verb, "--verbose and --json need --check");
	return run_file(args.operands.word[0], &options);
}

const struct verb run_system_verb = {
	.name = "run",
	.operands = "[OPTION...] FILE",
	.summary = "Start, watch and stop a system of modules",
	.details =
		"SIGTERM and SIGINT stop the modules in reverse order, and SIGHUP reloads FILE.\n"
		"run/status shows them, run/log/NAME has their output, and run/control takes\n"
		"'start NAME', 'stop NAME', 'restart NAME' and 'reload'. It answers with the\n"
		"outcome, or at once if 'wait=no' is added.\n",
	.noun = "system file",
	.min_operands = 1,
	.max_operands = 1,
	.run = run_run,
};
