// SPDX-License-Identifier: MIT
/* What things cost in memory, each at two sizes. It needs a machine with nothing else to do. */

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <emstar/emstar.h>

#include "../race.h"

#define RAMFS "/tmp/bench-ramfs"

static long read_field(const char *path, const char *name)
{
	FILE *file = fopen(path, "re");
	char line[256];
	long value = -1;

	check(file);
	while (value < 0 && fgets(line, sizeof(line), file))
		if (!strncmp(line, name, strlen(name)))
			value = strtol(line + strlen(name), NULL, 10);
	fclose(file);
	check(value >= 0);
	return value;
}

/* All of the slab, whether or not it is charged to anyone, and all of vmalloc */
static long kernel_bytes(void)
{
	return 1024 *
	       (read_field("/proc/meminfo", "Slab:") + read_field("/proc/meminfo", "VmallocUsed:"));
}

static long private_bytes(void)
{
	return 1024 * read_field("/proc/self/smaps_rollup", "Anonymous:");
}

/* Nothing is ever freed, so that one measurement leaves no spare memory for the next. */
static double cost_of(void (*make)(long index), long (*measure)(void))
{
	static long index;
	long before = measure();

	for (long i = 0; i < size; i++)
		make(index++);
	return (double)(measure() - before) / (double)size;
}

static void report(const char *work, double bytes)
{
	printf("%s\t%ld\temstar\tbytes\t%.0f\n", work, size, bytes);
	fflush(stdout);
}

static void make_device(long index)
{
	struct emstar_server *server;
	char name[48];

	snprintf(name, sizeof(name), "idle/%ld", index);
	check(!emstar_server_create(EMSTAR_OPTS(server, .name = name, .kind = EMSTAR_STATUS),
				    &server));
}

static void make_inode(long index)
{
	char path[64];

	snprintf(path, sizeof(path), RAMFS "/%ld", index);
	check(!mknod(path, S_IFREG | 0600, 0));
}

static void make_connection(long index)
{
	check(open("/dev/emstar/idle/target", O_RDONLY) >= 0);
}

static void make_file(long index)
{
	check(open("/dev/null", O_RDONLY) >= 0);
}

static void serve_target(void)
{
	struct emstar_server *server;

	check(!emstar_server_create(
		EMSTAR_OPTS(server, .name = "idle/target", .kind = EMSTAR_STATUS), &server));
	ready();
	pause();
}

/* For a while after it starts, the kernel is still freeing things. */
static void await_calm(void)
{
	long before;

	do {
		before = kernel_bytes();
		sleep(2);
	} while (kernel_bytes() < before);
}

static void measure_kernel(void)
{
	struct rlimit files = { 1 << 17, 1 << 17 };

	check(!setrlimit(RLIMIT_NOFILE, &files));
	check(!mkdir(RAMFS, 0700) && !mount("ramfs", RAMFS, "ramfs", 0, NULL));
	/* The table of fds grows by doubling, so it does all that now. */
	check(dup2(STDIN_FILENO, (int)files.rlim_cur - 1) >= 0);
	spawn(serve_target);
	await_calm();
	for (size = 3000; size <= 30000; size *= 10) {
		report("device",
		       cost_of(make_device, kernel_bytes) - cost_of(make_inode, kernel_bytes));
		report("connection",
		       cost_of(make_connection, kernel_bytes) - cost_of(make_file, kernel_bytes));
	}
}

static struct emstar_loop *loop;

static void make_timer(long index)
{
	check(!emstar_timer_add(loop, EMSTAR_OPTS(timer, .interval = EMSTAR_SEC(1000)), NULL));
}

static void measure_timers(void)
{
	check(!emstar_loop_new(NULL, &loop));
	report("timer", cost_of(make_timer, private_bytes));
	ready();
}

static void print_nothing(struct emstar_event *status, struct emstar_buf *buf, void *data)
{
	emstar_buf_puts(buf, "idle");
}

static int answer_nothing(struct emstar_event *event, const struct emstar_msg *msg,
			  struct emstar_buf *reply, void *data)
{
	return 0;
}

/* A whole new process, with a module's own devices and so many pairs of a status and a request. */
static int be_a_module(void)
{
	char name[48];

	check(!emstar_loop_new(NULL, &loop));
	check(!emstar_module_add(loop, EMSTAR_OPTS(module, .name = "module"), NULL));
	for (long i = 0; i < size; i++) {
		snprintf(name, sizeof(name), "module/status%ld", i);
		check(!emstar_status_add(
			loop, EMSTAR_OPTS(status, .name = name, .print = print_nothing), NULL));
		snprintf(name, sizeof(name), "module/request%ld", i);
		check(!emstar_request_add(
			loop, EMSTAR_OPTS(request, .name = name, .handler = answer_nothing), NULL));
	}
	emstar_loop_run_once(loop, EMSTAR_MS(100));
	report("module", (double)private_bytes());
	return EXIT_SUCCESS;
}

static void measure_module(const char *pairs)
{
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(execl("/proc/self/exe", "module", pairs, NULL));
	check(waitpid(pid, &status, 0) == pid && !status);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		size = strtol(argv[1], NULL, 10);
		return be_a_module();
	}
	measure_kernel();
	for (size = 10000; size <= 100000; size *= 10)
		spawn(measure_timers);
	measure_module("1");
	measure_module("10");
	return EXIT_SUCCESS;
}
