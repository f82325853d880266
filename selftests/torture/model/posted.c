// SPDX-License-Identifier: MIT
/* A write that did not wait: close() by its writer gives the outcome, and an exit does not end it. */
#include <sys/wait.h>

#include "model.h"

static uint32_t outcome_of(long result)
{
	if (!result || result == -EDOM)
		return EMSTAR_OUTCOME_DELIVERED | EMSTAR_OUTCOME_ANSWERED;
	return result == -ECONNRESET || result == -ETIMEDOUT ? EMSTAR_OUTCOME_DELIVERED : 0;
}

/* It closes a copy of the fd, so the file stays as the model has it. */
static long close_copy(const struct file *file)
{
	long result;

	table_freeze();
	result = allow(dup(fd_of(file)));
	result = allow(close(result), CLOSE_ERRORS);
	table_thaw();
	return result;
}

void act_write_and_close(struct file *file)
{
	_Alignas(struct blob) char buffer[BLOB_MAX];
	struct blob *request;
	long result;

	if (!(file->access & O_NONBLOCK) || file->shared)
		return;
	/* Earlier writes may have left errors. */
	while (allow(fsync(fd_of(file)), CLOSE_ERRORS, ECANCELED, EDEADLK, EINTR) && !file->shared)
		continue;
	if (file->shared)
		return;

	request = fate_new(buffer, BLOB_MAX);
	if (allow(write(fd_of(file), request, request->len), EAGAIN, ENODEV) < 0)
		return;
	result = close_copy(file);
	if (!file->shared)
		fate_ended(request->id, -result, outcome_of(result));
}

static pid_t write_and_exit(const char *path, struct blob *request)
{
	pid_t pid = must(fork());
	int status;

	if (!pid) {
		request->pid = getpid();
		_exit(write(open(path, O_WRONLY | O_NONBLOCK), request, request->len) < 0);
	}
	must(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)));
	return status ? 0 : pid;
}

static bool has_request(pid_t pid)
{
	FILE *list = fopen(FIRST_MOUNT "/.requests", "re");
	char line[256], cell[32];
	bool found = false;

	check(list, "the list of requests cannot be read");
	snprintf(cell, sizeof(cell), "\t%d\t-\t", pid);
	while (!found && fgets(line, sizeof(line), list))
		found = strstr(line, cell);
	fclose(list);
	return found;
}

/*
 * The request of a writer that has exited is listed until it is answered, unless its time is up or
 * its device has ended or changed hands. Neither we nor the writer serve, so we close no cycle.
 */
void check_write_outlasts_exit(void)
{
	_Alignas(struct blob) char buffer[BLOB_MAX];
	struct blob *request = fate_new(buffer, BLOB_MAX);
	struct name name = name_of(below(NR_NAMES / 2));
	struct emstar_ioc_info before;
	int64_t since = now();
	char path[32];
	pid_t writer;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", name.directory, name.base);
	fd = allow(open(path, O_RDONLY), ENOENT, ENODEV);
	if (fd < 0)
		return;
	before = info_of(fd);
	writer = write_and_exit(path, request);
	check(!writer || has_request(writer) || fate_is_received(request->id) ||
		      now() >= since + before.timeout || !before.owner ||
		      info_of(fd).owner != before.owner,
	      "request %u went with its writer", request->id);
	close(fd);
}
