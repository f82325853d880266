// SPDX-License-Identifier: MIT
/*
 * The stories of frames and of mapped statuses. After each failure, an audit compares both quotas
 * and the device's buffers with what they were before the call.
 */
#include <sys/mman.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "faults.h"

#define AMPLE (64L << 20)

enum place {
	SERVER_PLACE = 1,
	READER_PLACE,
	STATUS_PLACE,
};

enum operation {
	CREATING,
	RESERVING,
	TAKING,
	RELEASING,
	READING,
	EXCHANGING,
	MAPPING,
	POPULATING,
	TOUCHING,
	MAPPING_STATUS,
	FORKING,
	UNMAPPING,
	CLOSING,
};

static struct {
	const char *name;
	/* The only error that a fault may cause, or 0 for either of ENOMEM and EFAULT */
	int error;
	/* After EFAULT the reader may keep so many buffers, which it had got before the copy. */
	int kept;
	long faults, errors;
} operations[] = {
	[CREATING] = { "creating a frame device" },
	[RESERVING] = { "reserving" },
	[TAKING] = { "taking", .kept = EMSTAR_HOLD_DEFAULT },
	[RELEASING] = { "releasing", EFAULT },
	[READING] = { "reading a frame", .kept = 1 },
	[EXCHANGING] = { "exchanging", EFAULT },
	[MAPPING] = { "mapping a buffer", ENOMEM },
	[POPULATING] = { "populating a mapping", ENOMEM },
	[TOUCHING] = { "touching a mapping" },
	[MAPPING_STATUS] = { "mapping a status", ENOMEM },
	[FORKING] = { "forking", ENOMEM },
	[UNMAPPING] = { "unmapping", ENOMEM },
	[CLOSING] = { "closing" },
};

static struct usage {
	long buffers, for_server, for_client, faults;
} before;

static _Alignas(struct emstar_ioc_frame) char got[sizeof(struct emstar_ioc_frame) + BLOB_MAX];

static struct usage usage_now(void)
{
	long buffers = list_number(".devices", "frames", "buffers");
	struct statfs room;

	must(statfs(".", &room));
	return (struct usage){ buffers < 0 ? 0 : buffers, room.f_bfree, room.f_bavail, nr_faults };
}

static void audit(enum operation operation, long error)
{
	const char *name = operations[operation].name;
	struct usage after = usage_now();
	long added = after.buffers - before.buffers;

	check(!operations[operation].error || error == -operations[operation].error, "%s gave %s",
	      name, error_name(error));
	check(!added || (error == -EFAULT && added == operations[operation].kept),
	      "a failure in %s left %ld buffers", name, added);
	check(after.for_server == before.for_server && after.for_client == before.for_client,
	      "a failure in %s changed the quota", name);
	check_frame_charge(after.buffers * BLOB_PAGES, 0, name);
	limit_frames(AMPLE);
}

static long end_operation(enum operation operation, long result)
{
	if (result == -1)
		result = -errno;
	if (attempt_failed(result, operations[operation].name)) {
		operations[operation].errors++;
		audit(operation, result);
	}
	operations[operation].faults += nr_faults - before.faults;
	return result;
}

/* Makes @call once. The second repeats it until it works. */
#define audited(operation, call) \
	(before = usage_now(), attempt_begin(), end_operation(operation, (long)(call)))

#define attempt_audited(operation, call)                         \
	({                                                       \
		long result_;                                    \
		while ((result_ = audited(operation, call)) < 0) \
			continue;                                \
		result_;                                         \
	})

void report_operations(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		dprintf(STDOUT_FILENO, "  %s: %ld faults, %ld errors\n", operations[i].name,
			operations[i].faults, operations[i].errors);
		check(operations[i].faults || i == CLOSING, "nothing failed in %s",
		      operations[i].name);
	}
}

/*
 * Each place is far from all else, and its second page begins a new table at every level. So page
 * tables are allocated for the first page of a buffer, and again when that page is already mapped.
 */
static void *address_of(enum place place)
{
	return (void *)(((long)place << 40) - PAGE);
}

static void *map_buffer_at(enum place place, int fd, uint32_t number)
{
	return mmap(address_of(place), BLOB_BUFFER,
		    PROT_READ | (place == SERVER_PLACE ? PROT_WRITE : 0),
		    MAP_SHARED | MAP_FIXED_NOREPLACE, fd, number * BLOB_BUFFER);
}

static void *map_status_at(int fd)
{
	return mmap(address_of(STATUS_PLACE), PAGE, PROT_READ, MAP_SHARED | MAP_FIXED_NOREPLACE, fd,
		    0);
}

static int unmap_place(enum place place)
{
	return munmap(address_of(place), BLOB_BUFFER);
}

/* Every frame has these bytes, which reach into the last page of a buffer. */
static const struct blob *long_blob(void)
{
	static _Alignas(struct blob) char blob[BLOB_MAX];

	while (((struct blob *)blob)->len <= BLOB_BUFFER - PAGE)
		blob_fill(blob, 0, BLOB_MAX);
	return (void *)blob;
}

struct camera {
	int fd;
	uint32_t buffer;
};

static struct emstar_ioc_create camera_args(void)
{
	return (struct emstar_ioc_create){ .name = (uintptr_t) "frames",
					   .kind = EMSTAR_KIND_FRAMES,
					   .flags = EMSTAR_DEVICE_PASSIVE,
					   .mode = 0666,
					   .max_size = BLOB_MAX };
}

static void fill_loan(const struct camera *camera)
{
	memcpy((void *)allow((long)map_buffer_at(SERVER_PLACE, camera->fd, camera->buffer)),
	       long_blob(), long_blob()->len);
	must(unmap_place(SERVER_PLACE));
}

static void shoot(struct camera *camera)
{
	fill_loan(camera);
	camera->buffer = allow(blob_exchange(camera->fd, camera->buffer, long_blob()));
}

/* It has published one frame. */
static struct camera camera_on(int fd)
{
	struct camera camera = { fd, allow(ioctl(fd, EMSTAR_IOC_BORROW, 0)) };

	shoot(&camera);
	return camera;
}

static struct camera new_camera(void)
{
	return camera_on(must(create_with("frames", camera_args())));
}

/* With a @hold of 0 it has no buffers yet. */
static int new_reader(unsigned int view, uint32_t hold, uint32_t flags)
{
	struct emstar_ioc_reserve args = { hold, flags };
	int fd = must(view_open("frames", view));

	if (hold)
		allow(ioctl(fd, EMSTAR_IOC_RESERVE, &args));
	return fd;
}

static void expect_frame(int fd, const struct emstar_ioc_frame *frame, uint64_t sequence)
{
	check(frame->sequence == sequence, "frame %llu came for %lu", frame->sequence, sequence);
	blob_check_frame(frame,
			 (void *)allow((long)map_buffer_at(READER_PLACE, fd, frame->buffer)));
	must(unmap_place(READER_PLACE));
}

static struct emstar_ioc_frame expect_take(int fd, uint64_t sequence)
{
	struct emstar_ioc_take args = {};

	allow(ioctl(fd, EMSTAR_IOC_TAKE, &args));
	expect_frame(fd, &args.frame, sequence);
	return args.frame;
}

static void of_a_new_frame_device(void)
{
	struct emstar_ioc_create args = camera_args();
	int directory = must(open(".", O_RDONLY));

	args.schema = (uintptr_t) "schema";
	args.schema_len = 6;
	camera_on(attempt_audited(CREATING, ioctl(directory, EMSTAR_IOC_CREATE, &args)));
	expect_take(new_reader(EMSTAR_VIEW_TEXT, 0, 0), 1);
}

/* The second new buffer has the number 64, for which the table of buffers needs another level. */
static void of_a_reservation(void)
{
	struct emstar_ioc_reserve args = { 3, EMSTAR_RESERVE_IN_ORDER };
	struct camera camera = new_camera();
	int fd = new_reader(EMSTAR_VIEW_TEXT, 0, 0);

	new_reader(EMSTAR_VIEW_TEXT, 61, 0);
	attempt_audited(RESERVING, ioctl(fd, EMSTAR_IOC_RESERVE, &args));
	check(usage_now().buffers == 66, "a reservation was not made once");
	shoot(&camera);
	expect_take(fd, 1);
	expect_take(fd, 2);
}

/* A frame that could not be stored has been released, and counts as lost. */
static void of_a_first_take(void)
{
	struct camera camera = new_camera();
	int fd = new_reader(EMSTAR_VIEW_TEXT, 0, 0);
	struct emstar_ioc_take args = {};

	while (audited(TAKING, ioctl(fd, EMSTAR_IOC_TAKE, &args)) < 0) {
		check(!strcmp(list_text(".connections", "frames", "held"), "-"),
		      "a failed take holds a frame");
		check(info_of(fd).lost == !ready(fd, POLLIN), "a failed take lost a frame");
		shoot(&camera);
	}
	expect_frame(fd, &args.frame, info_of(fd).sequence);
	attempt_audited(RELEASING, ioctl(fd, EMSTAR_IOC_RELEASE, &args.frame.sequence));
	check(sys(ioctl(fd, EMSTAR_IOC_RELEASE, &args.frame.sequence)) == -ESTALE,
	      "a frame was released twice");
}

/* A fault in the middle gives a short count. */
static void read_whole(int fd, size_t len)
{
	memset(got, 0, sizeof(got));
	for (size_t at = 0, part; at < len; at += part) {
		part = attempt_audited(READING, read(fd, got + at, len - at));
		check(part, "a frame ended after %zu bytes", at);
	}
}

static void of_a_first_read(void)
{
	new_camera();
	read_whole(new_reader(EMSTAR_VIEW_TEXT, 0, 0), long_blob()->len);
	blob_check(got, long_blob()->len, "a frame that was read");
}

static void of_a_framed_read(void)
{
	const struct emstar_ioc_frame *frame = (void *)got;
	struct camera camera = new_camera();
	int fd = new_reader(EMSTAR_VIEW_FRAMED, 0, 0);

	for (uint64_t sequence = 1; sequence <= 2; sequence++) {
		read_whole(fd, sizeof(*frame) + long_blob()->len);
		blob_check_frame(frame, frame + 1);
		check(frame->sequence == sequence, "a read lost frame %lu", sequence);
		shoot(&camera);
	}
}

/* In the text view, a read at offset 0 begins another frame, unless the last one failed. */
static void of_a_read_in_order(void)
{
	struct camera camera = new_camera();
	int fd = new_reader(EMSTAR_VIEW_TEXT, 2, EMSTAR_RESERVE_IN_ORDER);

	shoot(&camera);
	attempt_audited(READING, read(fd, got, 100));
	check(info_of(fd).position == 2 && !info_of(fd).lost, "a failed read lost a frame");
}

static void of_an_exchange(void)
{
	struct camera camera = new_camera();
	int fd = new_reader(EMSTAR_VIEW_TEXT, 2, EMSTAR_RESERVE_IN_ORDER);

	fill_loan(&camera);
	attempt_audited(EXCHANGING, blob_exchange(camera.fd, camera.buffer, long_blob()));
	check(info_of(fd).sequence == 2, "a frame was not published once");
	expect_take(fd, 1);
	expect_take(fd, 2);
}

/* If a page fault of the program itself has no memory, the kernel repeats it. */
static long touch_place(enum place place)
{
	if (place == SERVER_PLACE)
		*(volatile char *)address_of(place) = 0;
	else
		(void)*(volatile char *)address_of(place);
	return 0;
}

static void fault_in(enum place place, bool touches)
{
	int advice = place == SERVER_PLACE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	if (touches)
		attempt_audited(TOUCHING, touch_place(place));
	else
		attempt_audited(POPULATING, madvise(address_of(place), PAGE, advice));
}

static void tell_of_buffers(bool touches)
{
	struct camera camera = new_camera();
	int fd = new_reader(EMSTAR_VIEW_TEXT, 0, 0);
	struct emstar_ioc_take args = {};

	attempt_audited(MAPPING, map_buffer_at(SERVER_PLACE, camera.fd, camera.buffer));
	fault_in(SERVER_PLACE, touches);
	memcpy(address_of(SERVER_PLACE), long_blob(), long_blob()->len);
	allow(blob_exchange(camera.fd, camera.buffer, long_blob()));

	allow(ioctl(fd, EMSTAR_IOC_TAKE, &args));
	attempt_audited(MAPPING, map_buffer_at(READER_PLACE, fd, args.frame.buffer));
	fault_in(READER_PLACE, touches);
	blob_check_frame(&args.frame, address_of(READER_PLACE));
	must(unmap_place(SERVER_PLACE));
	must(unmap_place(READER_PLACE));
}

static void of_populated_buffers(void)
{
	tell_of_buffers(false);
}

static void of_touched_buffers(void)
{
	tell_of_buffers(true);
}

static void expect_mapped(const char *text)
{
	const struct emstar_ioc_mapped *mapped = address_of(STATUS_PLACE);
	const struct emstar_ioc_mapped_value *value = &mapped->values[mapped->version % 2];

	check(value->len == strlen(text) && !memcmp(value->data, text, value->len),
	      "a mapping lacks the value '%s'", text);
}

static void of_a_mapped_status(void)
{
	int server = must(create_status("status", EMSTAR_DEVICE_PASSIVE, "first"));
	int fd = must(open("status", O_RDONLY));

	attempt_audited(MAPPING_STATUS, map_status_at(fd));
	expect_mapped("first");
	must(publish(server, "second"));
	expect_mapped("second");
	must(unmap_place(STATUS_PLACE));
}

/* A file of each sort that can be mapped, with its mapping in use. The reader holds @frame. */
struct scene {
	int fds[STATUS_PLACE + 1], status_server;
	struct emstar_ioc_frame frame;
};

static struct scene map_everything(void)
{
	struct camera camera = new_camera();
	struct scene scene = { .fds[SERVER_PLACE] = camera.fd };

	scene.fds[READER_PLACE] = new_reader(EMSTAR_VIEW_TEXT, 0, 0);
	scene.frame = expect_take(scene.fds[READER_PLACE], 1);
	scene.status_server = must(create_status("status", EMSTAR_DEVICE_PASSIVE, "first"));
	scene.fds[STATUS_PLACE] = must(open("status", O_RDONLY));

	allow((long)map_buffer_at(SERVER_PLACE, camera.fd, camera.buffer));
	allow((long)map_buffer_at(READER_PLACE, scene.fds[READER_PLACE], scene.frame.buffer));
	allow((long)map_status_at(scene.fds[STATUS_PLACE]));
	touch_place(SERVER_PLACE);
	touch_place(READER_PLACE);
	return scene;
}

static void check_scene(const struct scene *scene)
{
	touch_place(SERVER_PLACE);
	blob_check_frame(&scene->frame, address_of(READER_PLACE));
	expect_mapped("first");
}

/* A mapping that a failed fork had left would keep its file open, and so be charged for. */
static void check_scene_gone(const struct scene *scene)
{
	struct statfs room;

	close(scene->status_server);
	must(statfs(".", &room));
	check(!list_length(".devices") && room.f_bavail == room.f_blocks, "a file was left open");
	check_frame_charge(0, 0, "all files are closed");
}

static pid_t fork_to_check(const struct scene *scene)
{
	pid_t pid = fork();

	if (!pid) {
		check_scene(scene);
		_exit(0);
	}
	return pid;
}

static void of_a_fork(void)
{
	struct scene scene = map_everything();
	int status;

	must(waitpid(attempt_audited(FORKING, fork_to_check(&scene)), &status, 0));
	check(!status, "a child with mappings ended with wait status %#x", status);
	check_scene(&scene);
	for (enum place place = SERVER_PLACE; place <= STATUS_PLACE; place++) {
		close(scene.fds[place]);
		must(unmap_place(place));
	}
	check_scene_gone(&scene);
}

/* The last use of a file is its mapping, or else its fd. The held frame outlasts the server. */
static void tell_of_an_end(bool closes_first)
{
	struct scene scene = map_everything();

	for (enum place place = SERVER_PLACE; place <= STATUS_PLACE; place++) {
		if (closes_first)
			attempt_audited(CLOSING, close(scene.fds[place]));
		if (place == READER_PLACE)
			blob_check_frame(&scene.frame, address_of(place));
		attempt_audited(UNMAPPING, unmap_place(place));
		if (!closes_first)
			attempt_audited(CLOSING, close(scene.fds[place]));
	}
	check_scene_gone(&scene);
}

static void of_a_last_unmap(void)
{
	tell_of_an_end(true);
}

static void of_a_last_close(void)
{
	tell_of_an_end(false);
}

void (*const mapped_stories[])(void) = {
	of_a_new_frame_device,
	of_a_reservation,
	of_a_first_take,
	of_a_first_read,
	of_a_framed_read,
	of_a_read_in_order,
	of_an_exchange,
	of_populated_buffers,
	of_touched_buffers,
	of_a_mapped_status,
	of_a_last_unmap,
	of_a_last_close,
	NULL,
};

void (*const long_stories[])(void) = { of_a_fork, NULL };
