// SPDX-License-Identifier: MIT
/* A server or a client, for compat_test. Between them they use every ioctl. */
#include <string.h>

#include "kmod/frames.h"
#include "kmod/records.h"
#include "kmod/taps.h"

#define check(condition) must((condition) ? 0 : -1)

/* These do not fit in 32 bits. */
#define STAMP 0x1122334455667788LL
#define COOKIE 0x8877665544332211ULL

static int create_published(void)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_STATUS, .mode = 0666, .type = "t" };
	struct emstar_ioc_value value = {
		.binary = (uintptr_t) "binary",
		.binary_len = 6,
		.views = EMSTAR_VALUE_BINARY,
	};
	int server;

	args.value = text_value("text");
	args.schema = (uintptr_t) "schema";
	args.schema_len = 6;
	server = must(create_with("status", args));
	must(ioctl(server, EMSTAR_IOC_PUBLISH, &value));
	return server;
}

static void be_server(void)
{
	struct emstar_ioc_append entries[] = {
		{ .data = (uintptr_t) "one", .len = 3 },
		{ .data = (uintptr_t) "two", .len = 3, .time = STAMP },
	};
	struct emstar_ioc_create args = {
		.kind = EMSTAR_KIND_REQUEST,
		.flags = EMSTAR_DEVICE_CONNECTIONS,
		.mode = 0666,
		.timeout = LONG_TIMEOUT,
	};
	int status = create_published();
	struct side camera = frames_serve("frames", 5000);
	struct message message;
	int server;

	frames_publish(&camera, 3);
	check(stream_append_batch(must(stream_create("stream", 0, 0)), entries, 2) == 2);
	must(ioctl(status, EMSTAR_IOC_ADOPT, 0));
	server = must(create_with("request", args));

	do {
		must(receive(server, 0, &message));
		if (message.head.type == EMSTAR_MESSAGE_REQUEST) {
			check(!strcmp(message.text, "ping") && message.head.deadline > now());
			must(reply(server, message.head.label, 0, "pong"));
		}
	} while (message.head.type != EMSTAR_MESSAGE_DISCONNECT);
	must(ioctl(status, EMSTAR_IOC_DESTROY, 0));
	check(!exists("status"));
}

static void use_directory(void)
{
	struct emstar_ioc_hop hop;
	struct emstar_ioc_cycle cycle = { (uintptr_t) "own", (uintptr_t)&hop, 1 };
	int directory = must(open(".", O_RDONLY));
	int server = must(create_request("own"));
	uint64_t features = ~0ULL;

	must(ioctl(directory, EMSTAR_IOC_FEATURES, &features));
	check(features == ALL_FEATURES);
	check(ioctl(directory, EMSTAR_IOC_CYCLE, &cycle) == 1);
	check(hop.pid == getpid() && !strcmp(hop.device, "own"));
	close(server);
}

/* The second edge must stay as it was, which shows that both sides agree on the size of one. */
static void use_names(void)
{
	int name = must(take_name("party")), server = must(create_waiting("own"));
	struct emstar_ioc_edge edges[2];
	struct emstar_ioc_cycle cycle = { (uintptr_t) "own", (uintptr_t)edges, 2,
					  EMSTAR_CYCLE_DETAILS | EMSTAR_CYCLE_WRITE };

	memset(edges, 0xff, sizeof(edges));
	check(ioctl(must(open(".", O_RDONLY)), EMSTAR_IOC_CYCLE, &cycle) == 1);
	check(edges[0].hop.pid == getpid() && !strcmp(edges[0].module, "party"));
	check(!edges[0].flags && !edges[0].reserved && edges[1].hop.pid == -1);

	check(sys(open("own", O_RDONLY)) == -EDEADLK);
	check(strstr(read_file(".refusals"), "\tparty\t"));
	check(!strcmp(read_text(must(open("own", EMSTAR_O_PASSIVE)), 64), "usage"));
	close(server);
	close(name);
}

static void use_status(void)
{
	char data[8] = {};
	struct emstar_ioc_fetch fetch = { .data = (uintptr_t)data, .size = sizeof(data) };
	int fd = must(open("status", O_RDONLY));

	check(!strcmp(pread_text(fd, 64, 0), "text"));
	must(view_select(fd, EMSTAR_VIEW_BINARY, "t"));
	must(ioctl(fd, EMSTAR_IOC_FETCH, &fetch));
	check(!strcmp(data, "binary") && fetch.len == 6 && fetch.sequence == 2);
	check(fetch.time == info_of(fd).time);
	check(newest_of(latch_map(fd))->time == fetch.time);
	check(!strcmp((const char *)newest_of(latch_map(fd))->data, "binary"));
	check(info_of(fd).schema_len == 6 && read_schema(fd, data, sizeof(data)) == 6);
	check(!strcmp(data, "schema"));
}

static void use_stream(void)
{
	int fd = view_open("stream", EMSTAR_VIEW_FRAMED);
	struct short_record record;

	must(lseek(fd, -1, SEEK_END));
	check(read(fd, &record, sizeof(record)) == SLOT);
	check(record.head.sequence == 2 && record.head.time == STAMP);
	check(!strcmp(record.text, "two"));
}

static void use_frames(void)
{
	struct side reader = frames_open("frames", 1, EMSTAR_RESERVE_IN_ORDER);
	struct emstar_ioc_frame frame;

	check(frames_take(reader.fd, 0, 0, &frame) == 3 && frame_is_whole(&reader, &frame));
	check(frame.time == info_of(reader.fd).time && frame.header[0] == 'h');
	must(frames_release(reader.fd, 3));
}

static void use_gaps(void)
{
	int server = must(stream_create("own", 0, 0)), fd = view_open("own", EMSTAR_VIEW_FRAMED);
	_Alignas(8) uint64_t counter = UINT32_MAX;

	check(stream_advance(server, STAMP, "one", &counter) == 1);
	check(counter == STAMP + UINT32_MAX + 1);
	check(info_of(fd).lost == STAMP && info_of(fd).sequence == STAMP + 1);
	close(fd);
	close(server);
}

static void use_times(void)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_STATUS, .time = -STAMP };
	int server = must(create_with("own", args));

	check(info_of(server).time == -STAMP);
	must(publish_at(server, "old", 1 - STAMP));
	check(info_of(server).time == 1 - STAMP);
	close(server);
}

static void use_submissions(int fd)
{
	struct emstar_ioc_submission entry = { (uintptr_t) "ping", 4, .cookie = COOKIE };
	struct emstar_ioc_batch batch = { (uintptr_t)&entry, 1 };
	struct {
		struct emstar_ioc_completion head;
		char text[8];
	} done = {};
	struct emstar_ioc_collect args = { (uintptr_t)&done, sizeof(done) };

	check(ioctl(fd, EMSTAR_IOC_SUBMIT, &batch) == 1);
	check(ioctl(fd, EMSTAR_IOC_COLLECT, &args) == 1);
	check(done.head.label == entry.label && done.head.cookie == COOKIE);
	check(!strcmp(done.text, "pong"));
	check(sys(ioctl(fd, EMSTAR_IOC_CANCEL, &entry.label)) == -ESTALE);
}

static void use_tap(int tap)
{
	for (uint64_t number = 1; number <= 6; number++) {
		struct entry entry = tap_take(tap);

		check(entry.record.sequence == number && entry.record.time <= now());
		check(entry.head.request == (number + 1) / 2 && entry.head.pid == getpid());
		check(!strcmp(entry.text, number % 2 ? "ping" : "pong"));
	}
	check(info_of(tap).position == 7 && !info_of(tap).untapped);
	check(info_of(must(tap_open("request"))).untapped == 3);
}

static void use_request(void)
{
	char answer[8] = {};
	struct emstar_ioc_call call = { (uintptr_t) "ping", (uintptr_t)answer, 4, sizeof(answer) };
	int fd = must(open("request", O_RDWR));
	int tap = must(tap_open("request"));

	check(info_of(fd).timeout == LONG_TIMEOUT);
	must(write_text(fd, "ping"));
	check(!strcmp(read_text(fd, 64), "pong"));
	must(ioctl(fd, EMSTAR_IOC_CALL, &call));
	check(!strcmp(answer, "pong") && call.reply_len == 4);
	use_submissions(fd);
	use_tap(tap);
	must(ioctl(fd, EMSTAR_IOC_DISCONNECT, 0));
}

/* The exit status is the width of a pointer, which shows that the build was the one asked for. */
int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "server")) {
		be_server();
	} else {
		use_directory();
		use_names();
		use_status();
		use_stream();
		use_frames();
		use_gaps();
		use_times();
		use_request();
	}
	return sizeof(void *) * 8;
}
