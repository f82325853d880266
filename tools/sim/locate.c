// SPDX-License-Identifier: MIT
/* The simulator's files, which are in libexec/emstar/, beside the folder of this program. */

#include <libgen.h>
#include <paths.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/alloc.h"
#include "exec.h"
#include "launch.h"

#ifdef __x86_64__
#define HAS_USER_MODE_LINUX true
#else
#define HAS_USER_MODE_LINUX false
#endif

static char *program_folder(void)
{
	char *path = realpath("/proc/self/exe", NULL);

	if (!path)
		sim_fail("cannot find this program through /proc/self/exe: %m");
	return dirname(path);
}

static bool has_file(const char *folder, const char *name)
{
	char *path = format_text("%s/%s", folder, name);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

static bool is_complete(const char *folder)
{
	return has_file(folder, "linux") && has_file(folder, "emstar.ko") &&
	       has_file(folder, "init");
}

/* The input and the output are the command's. */
static bool build(char *folder)
{
	char *argv[] = { format_text("%s/build", folder), folder, NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, _PATH_DEVNULL, 0, 0);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	if (!posix_spawn(&pid, argv[0], &actions, NULL, argv, environ))
		waitpid(pid, NULL, 0);
	posix_spawn_file_actions_destroy(&actions);
	free(argv[0]);
	return is_complete(folder);
}

char *locate_simulator(void)
{
	char *programs, *folder;

	if (!HAS_USER_MODE_LINUX)
		sim_fail("the simulator is User-Mode Linux, which needs x86-64; use a virtual "
			 "machine, such as that of tools/vm/run in emstar's source");
	if (!access("/dev/" SIM_DEVICE, F_OK))
		sim_fail("this is a simulation already, and another cannot start inside it");
	programs = program_folder();
	folder = format_text("%s/libexec/emstar", dirname(programs));
	free(programs);
	if (is_complete(folder))
		return folder;
	if (!has_file(folder, "build"))
		sim_fail("the simulator is not in %s; install the package emstar-sim, or run "
			 "'make install SIM=1' in emstar's source",
			 folder);
	if (!build(folder))
		sim_fail("cannot build the simulator");
	return folder;
}

static void append_to_path(char *folder)
{
	const char *path = getenv("PATH") ?: _PATH_DEFPATH;
	char *all = format_text(":%s:", path), *entry = format_text(":%s:", folder);
	char *longer = format_text("%s:%s", path, folder);

	if (!strchr(folder, ':') && !strstr(all, entry) && setenv("PATH", longer, 1))
		must(NULL);
	free(longer);
	free(entry);
	free(all);
	free(folder);
}

void extend_path(const char *folder)
{
	append_to_path(program_folder());
	append_to_path(format_text("%s/examples", folder));
}
