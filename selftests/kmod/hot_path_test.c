// SPDX-License-Identifier: MIT
/* The shape of the hot paths, by counts of tracepoints and of context switches. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "helpers.h"
#include "kselftest_harness.h"

#define ROUNDS 100

/* Leaves out hard and soft interrupts, which do their own work on any task's time. */
#define IN_TASK "!(common_flags & 0x18)"

static void mount_tracefs(void)
{
	must(mkdir("/tmp/trace", 0755));
	must(mount("tracefs", "/tmp/trace", "tracefs", 0, NULL));
}

/* Counts the calling process's passes through a tracepoint. */
static int open_counter(const char *event)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = strtoull(read_file("/tmp/trace/events/%s/id", event), NULL, 10),
	};
	int counter = must(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));

	must(ioctl(counter, PERF_EVENT_IOC_SET_FILTER, IN_TASK));
	return counter;
}

static uint64_t read_counter(int counter)
{
	uint64_t count = 0;

	must(read(counter, &count, sizeof(count)));
	return count;
}

static int allocators[3];

static uint64_t allocations(void)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(allocators); i++)
		sum += read_counter(allocators[i]);
	return sum;
}

/* Reads a new value in every way, and returns the allocations that it took. */
static uint64_t read_every_way(const int fds[3])
{
	static char text[64];
	struct emstar_ioc_fetch fetch = { .data = (uintptr_t)text, .size = sizeof(text) };
	uint64_t before = allocations();

	must(pread(fds[0], text, sizeof(text), 0) - 1);
	must(read(fds[1], text, sizeof(text)) - 1);
	must(-read(fds[1], text, sizeof(text)));
	must(ioctl(fds[2], EMSTAR_IOC_FETCH, &fetch));
	return allocations() - before;
}

TEST(a_status_read_takes_no_allocation)
{
	uint64_t before;
	int server, fds[3];

	enter_sandbox();
	mount_tracefs();
	allocators[0] = open_counter("kmem/kmalloc");
	allocators[1] = open_counter("kmem/kmem_cache_alloc");
	allocators[2] = open_counter("kmem/mm_page_alloc");
	server = must(create_status("dev", EMSTAR_DEVICE_PASSIVE, "first"));

	before = allocations();
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = must(open("dev", O_RDONLY));
	ASSERT_LT(before, allocations());

	/* The first rounds fault pages in, and give a debug kernel new stack traces to store. */
	for (int round = -2; round < ROUNDS; round++) {
		uint64_t taken;

		must(publish(server, "next"));
		taken = read_every_way(fds);
		ASSERT_EQ(0, round < 0 ? 0 : taken);
	}
}

static long context_switches(pid_t pid)
{
	const char *text = read_file("/proc/%d/status", pid);
	long sum = 0;

	while ((text = strstr(text, "ctxt_switches:"))) {
		text += strlen("ctxt_switches:");
		sum += strtol(text, NULL, 10);
	}
	return sum;
}

static long settled_switches(struct peer *peer)
{
	return peer_blocks(peer) ? context_switches(peer->pid) : -1;
}

TEST(a_status_read_wakes_no_one)
{
	struct peer server, watcher;
	long server_before, watcher_before;
	int server_fd, fd;

	enter_sandbox();
	peer_fork(&server);
	peer_fork(&watcher);
	server_fd = must(peer_create_status(&server, "dev", EMSTAR_DEVICE_WRITABLE));
	fd = must(peer_open(&watcher, "dev", O_RDONLY));
	must(peer_do(&watcher, do_read, fd));
	peer_begin(&watcher, do_poll, fd, POLLIN);
	peer_begin(&server, do_receive, server_fd);
	server_before = settled_switches(&server);
	watcher_before = settled_switches(&watcher);
	ASSERT_LT(0, server_before);
	ASSERT_LT(0, watcher_before);

	for (int i = 0; i < ROUNDS; i++) {
		ASSERT_STREQ("first", read_file("dev"));
	}
	EXPECT_EQ(server_before, settled_switches(&server));
	EXPECT_EQ(watcher_before, settled_switches(&watcher));
}

/* The system calls since @before, apart from the one that reads the counter */
static long calls_since(int counter, uint64_t before)
{
	return read_counter(counter) - before - 1;
}

/* Echoes ROUNDS requests, and returns the system calls that it made after receiving the first. */
static long do_echo(struct step *step)
{
	int counter = open_counter("raw_syscalls/sys_enter");
	struct emstar_ioc_reply entry = { .data = (uintptr_t)step->message.text };
	struct emstar_ioc_serve args = {
		.replies = (uintptr_t)&entry,
		.nr_replies = 1,
		.buffer = (uintptr_t)&step->message,
	};
	uint64_t before;

	must(receive(step->fd, 0, &step->message));
	before = read_counter(counter);
	for (int answered = 0; answered < ROUNDS;) {
		entry.label = step->message.head.label;
		entry.len = step->message.head.len;
		args.size = ++answered < ROUNDS ? sizeof(step->message) : 0;
		must(serve(step->fd, args));
		must(-(long)entry.result);
	}
	return calls_since(counter, before);
}

TEST(a_call_is_one_system_call_on_each_side)
{
	struct peer server;
	int server_fd, counter, fd;
	uint64_t before;

	enter_sandbox();
	mount_tracefs();
	peer_fork(&server);
	server_fd = must(peer_create_request(&server, "dev"));
	peer_begin(&server, do_echo, server_fd);
	fd = must(open("dev", O_RDWR));
	counter = open_counter("raw_syscalls/sys_enter");

	before = read_counter(counter);
	for (int sent = 0; sent < ROUNDS; sent++) {
		int echoed = -1;
		struct emstar_ioc_call call = {
			.request = (uintptr_t)&sent,
			.request_len = sizeof(sent),
			.reply = (uintptr_t)&echoed,
			.reply_size = sizeof(echoed),
		};

		ASSERT_EQ(0, sys(ioctl(fd, EMSTAR_IOC_CALL, &call)));
		ASSERT_EQ(sent, echoed);
	}
	EXPECT_EQ(ROUNDS, calls_since(counter, before));
	EXPECT_EQ(ROUNDS, peer_finish(&server));
}

TEST_HARNESS_MAIN
