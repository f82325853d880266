// SPDX-License-Identifier: MIT
/* "emstar bridge" executes emstar-bridge, a separate program in the same directory as this one. */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/output.h"
#include "verbs.h"

#define PROGRAM "emstar-bridge"

static int run_bridge(int argc, char **argv)
{
	char path[PATH_MAX + sizeof(PROGRAM)];

	if (!realpath("/proc/self/exe", path))
		return fail("cannot find this program through /proc/self/exe: %m");
	memcpy(strrchr(path, '/') + 1, PROGRAM, sizeof(PROGRAM));
	argv[0] = path;
	execv(path, argv);
	return fail("cannot run %s: %m%s", path,
		    errno == ENOENT ? "; install it, or build without MQTT=0" : "");
}

const struct verb bridge_verb = {
	.name = "bridge",
	.summary = "Carry devices between machines, over MQTT",
	.run = run_bridge,
};
