// SPDX-License-Identifier: MIT
/*
 * What a schema costs a reader, and what Python costs a follower. A contender's variant is "untyped",
 * "equal" or "converted".
 */

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "devices.h"

#define TAG "sample"
/* It fills three quarters of a ring of the default size. */
#define LONG_BURST 2048L

struct sample {
	int64_t number;
	double position[3];
	float speed[3];
	float turn[3];
	uint32_t flags;
	int16_t temperature;
	uint8_t mode;
	bool valid;
};

EMSTAR_SCHEMA(sample_schema, struct sample, EMSTAR_FIELD(number), EMSTAR_FIELD(position),
	      EMSTAR_FIELD(speed), EMSTAR_FIELD(turn), EMSTAR_FIELD(flags),
	      EMSTAR_FIELD(temperature), EMSTAR_FIELD(mode), EMSTAR_FIELD(valid));

/* No two fields are neighbours in the same order in both, so each is copied by itself. */
struct reordered {
	int64_t number;
	bool valid;
	uint8_t mode;
	int16_t temperature;
	uint32_t flags;
	float turn[3];
	float speed[3];
	double position[3];
};

EMSTAR_SCHEMA(reordered_schema, struct reordered, EMSTAR_FIELD(number), EMSTAR_FIELD(valid),
	      EMSTAR_FIELD(mode), EMSTAR_FIELD(temperature), EMSTAR_FIELD(flags),
	      EMSTAR_FIELD(turn), EMSTAR_FIELD(speed), EMSTAR_FIELD(position));

static struct emstar_server *server;
static struct emstar_client *client;
static struct sample sample;
static int receipts;

static const struct emstar_schema *reader_schema(void)
{
	if (!strcmp(variant, "untyped"))
		return NULL;
	return strcmp(variant, "equal") ? &reordered_schema : &sample_schema;
}

static void create_device(uint32_t kind)
{
	struct emstar_server_opts opts = { .size = sizeof(opts),
					   .name = device_name,
					   .kind = kind };

	opts.type = TAG;
	opts.schema = reader_schema() ? &sample_schema : NULL;
	if (kind == EMSTAR_STATUS) {
		opts.binary = &sample;
		opts.binary_len = sizeof(sample);
	} else {
		/* A schema implies this. */
		opts.max_size = sizeof(sample);
	}
	check(!emstar_server_create(&opts, &server));
}

static void open_client(void)
{
	const struct emstar_schema *schema = reader_schema();

	check(!emstar_client_open(EMSTAR_OPTS(client, .name = device_name, .schema = schema,
					      .type = schema ? NULL : TAG),
				  &client));
}

static bool has_number(const void *data, size_t len, int64_t number)
{
	return len == sizeof(sample) && *(const int64_t *)data == number;
}

static void serve_status(void)
{
	sample.number = 7;
	create_device(EMSTAR_STATUS);
	ready();
	pause();
}

static void open_status(void)
{
	choose_name();
	spawn(serve_status);
	open_client();
}

static void get_values(long ops)
{
	const struct emstar_value *value;

	while (ops--)
		check(!emstar_client_get_value(client, &value) &&
		      has_number(value->data, value->len, 7));
}

/* Each reader gives one receipt when it has connected, and one for each burst. */
static void read_records(void)
{
	const struct emstar_record *record;
	int64_t number = 0;

	open_client();
	for (;;) {
		eventfd_write(receipts, 1);
		check(poll(&(struct pollfd){ emstar_client_get_fd(client), POLLIN }, 1, -1) == 1);
		for (long left = size; left; left--)
			check(!emstar_client_next_record(client, &record) &&
			      has_number(record->data, record->len, number++));
	}
}

static int on_record(struct emstar_event *event, const struct emstar_record *record, void *data)
{
	static int64_t number, in_burst;

	check(has_number(record->data, record->len, number++));
	if (++in_burst == size) {
		in_burst = 0;
		eventfd_write(receipts, 1);
	}
	return EMSTAR_RENEW;
}

static void follow_in_c(void)
{
	struct emstar_loop *loop;

	check(!emstar_loop_new(EMSTAR_OPTS(loop, .backend = "epoll"), &loop));
	check(!emstar_follow_add(loop,
				 EMSTAR_OPTS(follow, .name = device_name, .schema = &sample_schema,
					     .handler = on_record),
				 NULL));
	eventfd_write(receipts, 1);
	emstar_loop_run(loop);
}

static void follow_in_python(void)
{
	char burst[24], fd[16];

	snprintf(burst, sizeof(burst), "%ld", size);
	snprintf(fd, sizeof(fd), "%d", receipts);
	check(!setenv("PYTHONPATH", "lib/python", 1));
	execl("tools/bench/devices/follow.py", "follow.py", device_name, burst, fd, NULL);
}

/* The reader never ends by itself, and the writer would wait for its receipt for ever. */
static void on_reader_end(int signal)
{
	_exit(EXIT_FAILURE);
}

static void await_receipt(void)
{
	check(!eventfd_read(receipts, &(eventfd_t){ 0 }));
}

/*
 * On one CPU, two processes of the same real-time priority each run until they block. So every
 * reader finds the whole burst waiting, however fast it is, and sleeps once for each.
 */
static void open_stream(void (*reader)(void))
{
	cpu_set_t one = {};
	pid_t pid;

	CPU_SET(sched_getcpu(), &one);
	check(!sched_setaffinity(0, sizeof(one), &one));
	check(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	choose_name();
	create_device(EMSTAR_STREAM);
	receipts = eventfd(0, 0);
	signal(SIGCHLD, on_reader_end);
	pid = fork_tied();
	if (!pid) {
		reader();
		check(!"the reader goes on");
	}
	check(!clock_getcpuclockid(pid, &measured_clock));
	await_receipt();
}

static void open_reader(void)
{
	open_stream(read_records);
}

static void open_c_follower(void)
{
	open_stream(follow_in_c);
}

static void open_python_follower(void)
{
	open_stream(follow_in_python);
}

static void write_bursts(long ops)
{
	for (; ops > 0; ops -= size) {
		for (long left = size; left; left--, sample.number++)
			check(!emstar_server_queue_append(server, &sample, sizeof(sample), 0));
		check(!emstar_server_flush(server));
		await_receipt();
	}
}

static const struct contender status_readers[] = {
	{ "emstar", open_status, get_values, "equal" },
	{ "emstar-converted", open_status, get_values, "converted" },
	{ "untyped", open_status, get_values, "untyped" },
	{},
};

static const struct contender stream_readers[] = {
	{ "emstar", open_reader, write_bursts, "equal" },
	{ "emstar-converted", open_reader, write_bursts, "converted" },
	{ "untyped", open_reader, write_bursts, "untyped" },
	{},
};

static const struct contender followers[] = {
	{ "emstar-python", open_python_follower, write_bursts, "equal" },
	{ "C", open_c_follower, write_bursts, "equal" },
	{},
};

/* The size of a stream's race is the number of records in a burst. */
const struct race typed_races[] = {
	{ "typed-read", sizeof(struct sample), 10000, CLOCK_MONOTONIC, status_readers },
	{ "typed-records", LONG_BURST, 16 * LONG_BURST, CLOCK_MONOTONIC, stream_readers },
	{ "follow", LONG_BURST, 16 * LONG_BURST, CLOCK_MONOTONIC, followers },
	{ "follow", BATCH, 64L * BATCH, CLOCK_MONOTONIC, followers },
	{},
};
