// SPDX-License-Identifier: MIT
/* `emstar on`, which runs a program on a node of a simulation. */

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "exec.h"
#include "plan.h"
#include "verbs.h"

static int is_node(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Returns the node's folder. */
static char *find_node(const char *name)
{
	struct dirent **nodes;
	int count = scandir(NODES_FOLDER, &nodes, is_node, alphasort);
	char *names = "";

	if (count <= 0)
		exit(fail("there are no nodes here; run this under 'emstar sim --nodes %s,...'",
			  name));
	for (int i = 0; i < count; i++) {
		if (!strcasecmp(nodes[i]->d_name, name))
			return format_text(NODES_FOLDER "/%s", nodes[i]->d_name);
		names = format_text("%s %s", names, nodes[i]->d_name);
	}
	exit(fail("there is no node '%s'; the nodes are:%s", name, names));
}

/* The mount namespace comes last, since the others cannot be seen from it. */
static int enter(const char *folder)
{
	static const char *const kinds[] = { "net", "uts", "mnt", NULL };

	for (const char *const *kind = kinds; *kind; kind++) {
		char *path = format_text("%s/%s", folder, *kind);
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		free(path);
		if (fd < 0 || setns(fd, 0))
			return -1;
	}
	return 0;
}

/* The simulation's command inherits the two that entering a node needs. */
static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	return geteuid() ? (int)syscall(SYS_capset, &header, none) : 0;
}

static int run_on(int argc, char **argv)
{
	const struct flag flags[] = { {} };
	struct args args = parse_args(&on_verb, flags, argc, argv);
	const char *name = args.operands.word[0];
	char *folder = find_node(name), *directory = getcwd(NULL, 0);

	if (!directory)
		exit(fail("cannot find the working directory: %m"));
	if (enter(folder))
		exit(fail("cannot enter the node %s: %m; only the simulation's command and its "
			  "children can, from outside the nodes",
			  name));
	if (chdir(directory))
		exit(fail("cannot go to %s on the node %s: %m", directory, name));
	if (drop_capabilities() || setenv("XDG_STATE_HOME", format_text("%s/state", folder), 1))
		exit(fail("cannot prepare to run on the node %s: %m", name));
	exec_or_exit(args.command.word);
}

const struct verb on_verb = {
	.name = "on",
	.operands = "NODE [--] [CMD...]",
	.summary = "Run a command on a node of a simulation",
	.details = "It works under 'emstar sim --nodes'. The command, by default a shell, has the\n"
		   "node's devices, host name and network, and takes the place of this process.\n",
	.noun = "node",
	.min_operands = 1,
	.max_operands = 1,
	.may_run_command = true,
	.run = run_on,
};
