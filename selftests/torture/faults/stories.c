// SPDX-License-Identifier: MIT
/* With those in mapped.c, these reach each allocation and user copy of a loaded module. */
#include <dirent.h>
#include <sys/mman.h>

#include "faults.h"
#include "kmod/taps.h"

static _Alignas(struct blob) char sent[LARGE], got[2 * LARGE];

static uint32_t fill(uint32_t id)
{
	while (blob_fill(sent, id, 300) <= 150)
		continue;
	return ((struct blob *)sent)->len;
}

static void expect(const void *data, size_t len, uint32_t id)
{
	check(blob_check(data, len, "what came after a fault")->id == id, "%u was lost", id);
}

/* The directory is opened beforehand, since that is no part of the attempt. */
static int attempt_create(const char *name, struct emstar_ioc_create args)
{
	int directory = must(open(".", O_RDONLY));

	args.name = (uintptr_t)name;
	return attempt(ioctl(directory, EMSTAR_IOC_CREATE, &args));
}

static void of_a_mount(void)
{
	int directory;

	must(mkdir("folder", 0755));
	attempt(mount("emstar", "folder", "emstar", 0,
		      "uid=1,gid=1,mode=700,max_nodes=1,quota=1m"));
	attempt(mount(NULL, "folder", NULL, MS_REMOUNT, "quota=2m"));
	attempt(mkdir("folder/only", 0755));
	directory = attempt(open("folder", O_RDONLY));
	attempt(getdents64(directory, got, sizeof(got)));
	must(umount2("folder", MNT_DETACH));
}

static void of_a_status(void)
{
	struct emstar_ioc_value value = { (uintptr_t)sent, (uintptr_t)sent, .views = 3 };
	struct emstar_ioc_fetch fetch = { (uintptr_t)got, sizeof(got) };
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_STATUS,
					  .type = "blob",
					  .mode = 0666 };
	int server, client;

	args.flags = EMSTAR_DEVICE_PASSIVE;
	args.value = text_value("first");
	server = attempt_create("status", args);
	act_as(ALICE, ALICE);
	client = attempt(open("status", O_RDONLY));
	act_as(0, 0);

	value.text_len = value.binary_len = fill(1);
	attempt(ioctl(server, EMSTAR_IOC_PUBLISH, &value));
	expect(got, attempt(read(client, got, sizeof(got))), 1);
	attempt(view_select(client, EMSTAR_VIEW_BINARY, "blob"));
	attempt(ioctl(client, EMSTAR_IOC_FETCH, &fetch));
	expect(got, fetch.len, 1);
	attempt(ioctl(client, EMSTAR_IOC_INFO, got));
	attempt(ioctl(server, EMSTAR_IOC_INFO, got));
	attempt(ioctl(server, EMSTAR_IOC_FEATURES, got));
}

/* The device lends no more, so the last reader makes a copy. */
static void of_a_hoard(void)
{
	int server = must(create_status("status", EMSTAR_DEVICE_PASSIVE, "")), client = -1;

	memset(sent, 'x', LARGE - 1);
	for (int i = 0; i < 12; i++) {
		read_text(client, 1);
		client = must(open("status", O_RDONLY));
		must(publish(server, sent));
	}
	check(attempt(lseek(client, 0, SEEK_END)) == LARGE - 1, "a value was cut");
}

static void of_a_stream(void)
{
	struct emstar_ioc_append entry = { (uintptr_t)sent, fill(1) };
	const struct emstar_ioc_record *record = (void *)got;
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_STREAM,
					  .flags = EMSTAR_DEVICE_PASSIVE,
					  .mode = 0666,
					  .ring_size = LARGE };
	int server = attempt_create("stream", args);
	int text = must(open("stream", O_RDONLY | O_NONBLOCK));
	int framed = must(view_open("stream", EMSTAR_VIEW_FRAMED));

	attempt(stream_append_batch(server, &entry, 1));
	expect(got, attempt(read(text, got, sizeof(got))), 1);
	attempt(read(framed, got, sizeof(got)));
	expect(record + 1, record->len, 1);
	check(!ready(text, POLLIN) && record->sequence == 1, "a record was appended twice");
}

static void of_an_old_value(void)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_STATUS, .time = -1 };
	int server = attempt_create("status", args);

	check(info_of(server).time == -1, "the first value lost its time");
	attempt(publish_at(server, "old", -2));
	check(info_of(server).time == -2 && info_of(server).sequence == 2, "a value lost its time");
}

static void tell_of_a_schema(unsigned int kind)
{
	struct emstar_ioc_create args = {
		.kind = kind, .mode = 0666, .schema = (uintptr_t)sent, .schema_len = fill(kind)
	};
	int server = attempt_create("typed", args);
	int client = must(open("typed", EMSTAR_O_PASSIVE));

	expect(got, attempt(read_schema(server, got, sizeof(got))), kind);
	expect(got, attempt(read_schema(client, got, sizeof(got))), kind);
	close(server);
}

/* The schema is stored first, so each kind must also give it back when its own storage fails. */
static void of_schemas(void)
{
	for (unsigned int kind = EMSTAR_KIND_STATUS; kind <= EMSTAR_KIND_STREAM; kind++)
		tell_of_a_schema(kind);
}

/* A fault after the gap gives a count of 0. The record is then sent again, and the gap is not. */
static void of_a_gap(void)
{
	int server = must(stream_create("stream", 0, LARGE));
	int framed = must(view_open("stream", EMSTAR_VIEW_FRAMED));
	uint64_t counter = 0;

	if (!attempt(stream_advance(server, 5, "six", &counter)))
		attempt(stream_advance(server, 0, "six", &counter));
	check(counter == 6 && info_of(server).sequence == 6, "a counter is wrong after a fault");
	check(stream_next(framed) == 6 && info_of(framed).lost == 5, "a gap was not counted once");
}

/* Before long a record lies across the end of the ring, and is copied in two parts. */
static void of_a_full_ring(void)
{
	struct emstar_ioc_append entry = { (uintptr_t)sent, LARGE - 1000 };
	int server = must(stream_create("stream", 0, LARGE));
	int text = must(open("stream", O_RDONLY | O_NONBLOCK));

	for (int i = 0; i < 4; i++) {
		memset(sent, 'a' + i, entry.len);
		attempt(stream_append_batch(server, &entry, 1));
		check(read(text, got, sizeof(got)) == entry.len && !memcmp(got, sent, entry.len),
		      "record %d was spoilt", i);
	}
}

static void of_the_lists(void)
{
	struct emstar_ioc_cycle cycle = { (uintptr_t) "dev", (uintptr_t)got, 1 };
	int list = must(open(".devices", O_RDONLY)), directory = must(open(".", O_RDONLY));

	must(create_request("dev"));
	check(memmem(got, attempt(read(list, got, sizeof(got))), "\ndev\t", 5),
	      "a list lost a row");
	check(attempt(ioctl(directory, EMSTAR_IOC_CYCLE, &cycle)) == 1, "a cycle was not found");
}

/* The teller has no other file, so the module must first take note of its process. */
static void of_a_name(void)
{
	struct emstar_ioc_name args = { "teller" };
	int directory = must(open(".", O_RDONLY));
	int fd = attempt(ioctl(directory, EMSTAR_IOC_NAME, &args));

	must(create_request("dev"));
	check(!strcmp(list_text(".devices", "dev", "module"), "teller"), "a name was lost");
	close(fd);
	check(strcmp(list_text(".devices", "dev", "module"), "teller"), "a failure left a name");
}

static void expect_one_refusal(const char *action)
{
	check(list_length(".refusals") == 1 && list_number(".refusals", "dev", "count") == 1 &&
		      !strcmp(list_text(".refusals", "dev", "action"), action),
	      "a refusal to %s was not recorded once", action);
}

static void of_a_refused_open(void)
{
	int list = must(open(".refusals", O_RDONLY));

	must(create_request("dev"));
	attempt_refused(open("dev", O_RDWR));
	expect_one_refusal("write");
	check(memmem(got, attempt(read(list, got, sizeof(got))), "\ndev\t", 5),
	      "a list lost a row");
	attempt(open("dev", EMSTAR_O_PASSIVE));
}

static void of_a_refused_adoption(void)
{
	struct remote server;
	int fd;

	remote_start(&server, EMSTAR_KIND_REQUEST, 0);
	fd = peer_take_fd(&server.peer, server.fd);
	must(open("dev", O_RDWR));
	attempt_refused(ioctl(fd, EMSTAR_IOC_ADOPT, 0));
	expect_one_refusal("adopt");
	check(info_of(fd).owner == server.peer.pid, "a refused adoption took place");
	peer_kill(&server.peer);
}

/* The teller's parent owns "dev", and its grandparent owns "top". Both wait for it. */
static void as_a_grandchild(void)
{
	const struct emstar_ioc_edge *edge = (void *)got;
	struct emstar_ioc_cycle cycle = { (uintptr_t) "dev", (uintptr_t)got, 1,
					  EMSTAR_CYCLE_DETAILS | EMSTAR_CYCLE_WRITE };
	int directory = must(open(".", O_RDONLY)), fd;
	struct peer other;

	check(attempt(ioctl(directory, EMSTAR_IOC_CYCLE, &cycle)) == 1 &&
		      edge->flags == EMSTAR_EDGE_FOR_CHILD,
	      "an ancestor's cycle was not found");
	attempt_refused(open("dev", O_RDWR));
	expect_one_refusal("write");

	peer_fork(&other);
	must(peer_create_request(&other, "other"));
	fd = attempt(open("other", O_RDWR));
	check(strchr(list_text(".connections", "other", "ancestors"), ','), "an ancestor was lost");
	check(peer_open(&other, "top", O_RDONLY) == -EDEADLK, "an ancestor has no edge");
	close(fd);
	check(peer_open(&other, "top", O_RDONLY) >= 0 && peer_open(&other, "dev", O_RDONLY) >= 0,
	      "a failure left an edge");
	peer_kill(&other);
}

static void as_a_child(void)
{
	must(create_waiting("dev"));
	go_on_in_child(as_a_grandchild);
}

static void of_a_descendant(void)
{
	must(create_waiting("top"));
	go_on_in_child(as_a_child);
}

static long do_echo(struct step *step)
{
	const struct emstar_ioc_message *message = (void *)got;
	struct emstar_ioc_reply reply = { .data = (uintptr_t)(message + 1) };
	struct emstar_ioc_serve args = { (uintptr_t)&reply, (uintptr_t)got, 0, sizeof(got), 1 };

	for (;; args.nr_replies = 1) {
		must(serve(step->fd, args));
		reply = (struct emstar_ioc_reply){ message->label, reply.data, message->len };
	}
	return 0;
}

static void of_a_client(void)
{
	struct emstar_ioc_call call = { (uintptr_t)sent, (uintptr_t)got, fill(1), sizeof(got) };
	struct emstar_ioc_submission entry = { (uintptr_t)sent, call.request_len };
	const struct emstar_ioc_completion *done = (void *)got;
	struct remote server;
	int fd;

	remote_start(&server, EMSTAR_KIND_REQUEST, 0);
	peer_begin(&server.peer, do_echo, server.fd);
	fd = attempt(open("dev", O_RDWR));
	attempt(write(fd, sent, entry.len));
	expect(got, attempt(read(fd, got, sizeof(got))), 1);
	attempt(ioctl(fd, EMSTAR_IOC_CALL, &call));
	expect(got, call.reply_len, 1);
	attempt(flight_submit(fd, &entry, 1, 0));
	attempt(flight_collect(fd, got, sizeof(got), 0, 0));
	expect(done + 1, done->len, 1);

	peer_stop(&server.peer);
	check(!flight_take(fd).head.label, "a request completed twice");
	entry.label = flight_send(fd, "ask");
	attempt(flight_cancel(fd, entry.label));
	peer_kill(&server.peer);
}

/* A fault in a read drops no entry, and a caller's fault leaves none. */
static void of_a_tap(void)
{
	struct emstar_ioc_submission entry = { (uintptr_t)sent, fill(1) };
	const struct emstar_ioc_record *record = (void *)got;
	struct remote server;
	int fd, tap, bytes = 0;

	remote_start(&server, EMSTAR_KIND_REQUEST, 0);
	tap = attempt(tap_open("dev"));
	fd = must(open("dev", O_RDWR));
	attempt(flight_submit(fd, &entry, 1, 0));
	attempt(ioctl(tap, FIONREAD, &bytes));
	check(attempt(read(tap, got, sizeof(got))) == bytes && bytes == (int)ENTRY_SIZE(entry.len),
	      "a request was not tapped once");
	expect(got + ENTRY_SIZE(0), entry.len, 1);
	check(record->sequence == 1, "a tap lost an entry");
	attempt(ioctl(tap, EMSTAR_IOC_INFO, got));
	peer_kill(&server.peer);
	check(tap_take(tap).head.error == ENODEV, "a tap lost an outcome");
}

/* The teller has no file of its own, so the module must first take note of its process. */
static void of_a_borrower(void)
{
	struct remote server;
	struct peer opener;
	int fd;

	remote_start(&server, EMSTAR_KIND_REQUEST, 0);
	peer_fork(&opener);
	fd = peer_take_fd(&opener, must(peer_open(&opener, "dev", O_RDWR | O_NONBLOCK)));
	attempt(write(fd, "ask", 3));
	check(remote_take(&server).head.len == 3 && !remote_take(&server).head.label,
	      "a request did not arrive once");
	must(ioctl(fd, EMSTAR_IOC_DISCONNECT, 0));
	close(fd);
	peer_kill(&opener);

	fd = peer_take_fd(&server.peer, server.fd);
	attempt(ioctl(fd, EMSTAR_IOC_ADOPT, 0));
	peer_kill(&server.peer);
}

static long do_echo_to_a_sleeper(struct step *step)
{
	peer_blocks(&(struct peer){ .pid = getppid(), .results = -1 });
	return do_echo(step);
}

/* It needs an edge only while it waits. */
static void of_a_waiting_borrower(void)
{
	struct remote server;
	struct peer opener;
	int fd;

	remote_start(&server, EMSTAR_KIND_REQUEST, 0);
	peer_fork(&opener);
	fd = must(peer_open(&opener, "dev", O_RDWR));
	must(peer_do(&opener, do_flight_send, fd, .text = "ask"));
	fd = peer_take_fd(&opener, fd);
	peer_begin(&server.peer, do_echo_to_a_sleeper, server.fd);
	attempt(flight_collect(fd, got, sizeof(got), 0, 0));
	peer_kill(&opener);
	peer_kill(&server.peer);
}

/* A reply that was refused says so in its own result. ESTALE follows a fault after it was taken. */
static long send_replies(int fd, struct emstar_ioc_reply *replies, uint32_t count)
{
	long result;

	for (uint32_t i = 0; i < count; i++)
		replies[i].result = 0;
	result = serve(fd, (struct emstar_ioc_serve){ (uintptr_t)replies, 0, count });
	for (uint32_t i = 0; i < count && !result; i++)
		result = replies[i].result == ESTALE ? 0 : -(long)replies[i].result;
	return result;
}

static long do_await_answer(struct step *step)
{
	const struct emstar_ioc_completion *done = (void *)got;

	do
		must(flight_collect(step->fd, got, sizeof(got), 1, EMSTAR_IOC_NOWAIT));
	while (done->outcome & EMSTAR_OUTCOME_PROGRESS);
	if (!done->error)
		expect(done + 1, done->len, 1);
	return done->error == ENOBUFS ? 0 : -(long)done->error;
}

static void of_a_server(void)
{
	struct emstar_ioc_create args = { .kind = EMSTAR_KIND_REQUEST, .mode = 0666 };
	struct emstar_ioc_reply replies[2] = { { .data = (uintptr_t)sent, .len = fill(1) } };
	struct message message;
	struct peer client;
	int server, fd;

	args.flags = EMSTAR_DEVICE_CONNECTIONS;
	args.timeout = LONG_TIMEOUT;
	server = must(create_with("dev", args));
	peer_fork(&client);
	fd = must(peer_open(&client, "dev", O_RDWR));
	must(peer_do(&client, do_flight_send, fd, .text = "ask"));

	attempt(receive(server, EMSTAR_IOC_NOWAIT, &message));
	check(message.head.type == EMSTAR_MESSAGE_CONNECT, "a notice was lost");
	attempt(receive(server, EMSTAR_IOC_NOWAIT, &message));
	replies[0].label = message.head.label;
	replies[1] = replies[0];
	replies[0].flags = EMSTAR_REPLY_PROGRESS;
	attempt(send_replies(server, replies, 2));
	check(!peer_do(&client, do_await_answer, fd), "a reply was lost");
	peer_kill(&client);
}

static void of_a_kept_inheritor(void)
{
	int server = must(create_request("dev"));
	int urgency = attempt(ioctl(server, EMSTAR_IOC_URGENCY, 0));
	void *page = (void *)attempt((long)mmap(NULL, PAGE, PROT_READ, MAP_SHARED, urgency, 0));

	attempt(ioctl(server, EMSTAR_IOC_INHERIT, 0));
	check(!list_number(".devices", "dev", "boost"), "a device does not inherit");
	attempt(ioctl(server, EMSTAR_IOC_KEEP, &(int64_t){ INT64_MAX }));
	attempt(close(must(dup(server))));
	check(!info_of(server).owner, "a kept device did not become vacant");
	attempt(ioctl(server, EMSTAR_IOC_ADOPT, 0));
	must(munmap(page, PAGE));
}

void (*const stories[])(void) = {
	of_a_mount,
	of_a_status,
	of_a_hoard,
	of_a_stream,
	of_an_old_value,
	of_schemas,
	of_a_gap,
	of_a_full_ring,
	of_the_lists,
	of_a_client,
	of_a_borrower,
	of_a_waiting_borrower,
	of_a_server,
	of_a_name,
	of_a_refused_open,
	of_a_refused_adoption,
	of_a_descendant,
	of_a_tap,
	of_a_kept_inheritor,
	NULL,
};
