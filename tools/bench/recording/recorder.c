// SPDX-License-Identifier: MIT
/* Our contender is the command itself. */

#include <json-c/json.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recording.h"

#define COMMAND "build/bin/emstar"

static void record(const char *path)
{
	check(!execl(COMMAND, "emstar", "record", "--quiet", "--output", path, DEVICE, NULL));
}

static bool has_number(struct json_object *summary, const char *key, int64_t number)
{
	struct json_object *value = json_object_object_get(summary, key);

	return value && json_object_get_int64(value) == number;
}

/* To list a recording, the command unpacks all of it and checks its checksums. */
static void verify(const char *path)
{
	struct json_object *summary;
	int ends[2], status;
	pid_t pid;

	check(!pipe(ends));
	pid = fork_tied();
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		check(!execl(COMMAND, "emstar", "replay", "--list", "--json", path, NULL));
	}
	close(ends[1]);
	summary = json_object_from_fd(ends[0]);
	close(ends[0]);
	check(waitpid(pid, &status, 0) == pid && !status);
	check(has_number(summary, "messages", NR_RECORDS));
	check(has_number(summary, "bytes", NR_RECORDS * sizeof(struct sample)));
	check(has_number(summary, "lost", 0));
	json_object_put(summary);
}

const struct saver recorder = { "emstar", record, verify };
