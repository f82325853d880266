// SPDX-License-Identifier: MIT
/* What a reader can do with its mapping of a frame or a status, and how long that lasts. */
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "frames.h"
#include "kselftest_harness.h"

#define PAGE ((size_t)getpagesize())

/* The server has published a 1, which is at @byte in the reader's page at @page. */
FIXTURE(mapping)
{
	long references;
	struct side server;
	int fd;
	uint8_t *page;
	const volatile uint8_t *byte;
};

FIXTURE_VARIANT(mapping)
{
	bool is_status;
	int access;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(mapping, frame) { false, O_RDONLY };
FIXTURE_VARIANT_ADD(mapping, status) { true, O_RDONLY };
FIXTURE_VARIANT_ADD(mapping, writable_status) { true, O_RDWR };
/* clang-format on */

static long module_references(void)
{
	return strtol(read_file("/sys/module/emstar/refcnt"), NULL, 10);
}

static long do_open(struct step *step)
{
	return sys(open("dev", (int)step->arg));
}

/* Another process opens it, since one that writes would depend on itself. */
static int open_device(int access)
{
	struct peer opener;
	int fd;

	peer_fork(&opener);
	fd = peer_take_fd(&opener, must(peer_do(&opener, do_open, .arg = access)));
	peer_kill(&opener);
	return fd;
}

FIXTURE_SETUP(mapping)
{
	enter_sandbox();
	self->references = module_references();
	must(mount_emstar(SECOND_MOUNT, NULL));
	must(chdir(SECOND_MOUNT));
	if (variant->is_status) {
		self->server.fd = must(create_status("dev", EMSTAR_DEVICE_WRITABLE, "\1"));
	} else {
		self->server = frames_serve("dev", PAGE);
		frames_publish(&self->server, 1);
	}
	self->fd = open_device(variant->access);
	self->page = (uint8_t *)latch_map(self->fd);
	self->byte = variant->is_status ? newest_of((void *)self->page)->data : self->page;
	if (!variant->is_status)
		must(frames_take(self->fd, 0, 0, NULL));
	ASSERT_EQ(1, *self->byte);
}

FIXTURE_TEARDOWN(mapping)
{
}

static long write_by_ptrace(const volatile void *address)
{
	pid_t pid = must(fork());
	long result;

	if (!pid) {
		must(ptrace(PTRACE_TRACEME, 0, 0, 0));
		raise(SIGSTOP);
		_exit(0);
	}
	must(waitpid(pid, NULL, 0));
	result = sys(ptrace(PTRACE_POKEDATA, pid, address, 0L));
	kill_and_reap(pid);
	return result;
}

TEST_F(mapping, no_means_of_writing_works)
{
	struct iovec from = { "x", 1 }, to = { (void *)self->byte, 1 };
	int memory = must(open("/proc/self/mem", O_RDWR)), zero = must(open("/dev/zero", O_RDONLY));
	void *moved;

	EXPECT_EQ(SIGSEGV, touch_in_child((void *)self->byte, true));
	EXPECT_EQ(-EACCES, sys(mprotect(self->page, PAGE, PROT_READ | PROT_WRITE)));
	EXPECT_EQ(-EACCES, try_map(self->fd, PAGE, PROT_WRITE, MAP_SHARED, 0));
	EXPECT_EQ(-EACCES, try_map(self->fd, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, 0));
	EXPECT_EQ(-EIO, sys(pwrite(memory, "x", 1, (off_t)(uintptr_t)self->byte)));
	EXPECT_EQ(-EIO, write_by_ptrace(self->byte));
	EXPECT_EQ(-EFAULT, sys(process_vm_writev(getpid(), &from, 1, &to, 1, 0)));
	EXPECT_EQ(-EFAULT, sys(read(zero, to.iov_base, 1)));
	EXPECT_GT(0, madvise(self->page, PAGE, MADV_REMOVE));
	EXPECT_GT(0, madvise(self->page, PAGE, MADV_POPULATE_WRITE));
	EXPECT_EQ(1, *self->byte);

	moved = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_EQ(moved, mremap(self->page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, moved));
	EXPECT_EQ(-EACCES, sys(mprotect(moved, PAGE, PROT_WRITE)));
}

static long do_protect(struct step *step)
{
	return sys(mprotect((void *)(uintptr_t)step->label, PAGE, PROT_READ | PROT_WRITE));
}

TEST_F(mapping, a_child_can_read_it_and_no_more)
{
	struct peer child;

	peer_fork(&child);
	EXPECT_EQ(0, touch_in_child((void *)self->byte, false));
	EXPECT_EQ(-EACCES, peer_do(&child, do_protect, .label = (uintptr_t)self->page));
}

TEST_F(mapping, it_comes_back_after_it_is_dropped)
{
	must(madvise(self->page, PAGE, MADV_DONTNEED));
	EXPECT_EQ(1, *self->byte);
}

TEST_F(mapping, it_reaches_no_further_than_the_device)
{
	uint8_t *beyond = mmap(NULL, 64 * PAGE, PROT_READ, MAP_SHARED, self->fd, 0);

	EXPECT_EQ(MAP_FAILED, mremap(self->page, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
	if (variant->is_status) {
		EXPECT_EQ(MAP_FAILED, beyond);
		EXPECT_EQ(-EINVAL, try_map(self->fd, PAGE, PROT_READ, MAP_SHARED, (off_t)PAGE));
		return;
	}
	ASSERT_NE(MAP_FAILED, beyond);
	EXPECT_EQ(0, touch_in_child(beyond + 3 * PAGE, false));
	EXPECT_EQ(SIGBUS, touch_in_child(beyond + 4 * PAGE, false));
	beyond = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, self->fd, (off_t)PAGE << 32);
	EXPECT_EQ(SIGBUS, touch_in_child(beyond, false));
}

TEST_F(mapping, it_outlives_its_fd_its_device_and_its_mount)
{
	must(close(self->fd));
	EXPECT_EQ(1, *self->byte);
	frames_close(&self->server);
	EXPECT_FALSE(exists("dev"));
	EXPECT_EQ(1, *self->byte);

	must(chdir("/"));
	EXPECT_EQ(-EBUSY, sys(umount(SECOND_MOUNT)));
	must(umount2(SECOND_MOUNT, MNT_DETACH));
	must(madvise(self->page, PAGE, MADV_DONTNEED));
	EXPECT_EQ(1, *self->byte);
	EXPECT_EQ(0, touch_in_child((void *)self->byte, false));

	/* So the module cannot be unloaded now, and can be afterwards. */
	EXPECT_GT(module_references(), self->references);
	must(munmap(self->page, PAGE));
	wait_until(module_references() <= self->references);
}

/* Leaves pages that are not zero for the kernel to use next. */
static void soil_free_memory(void)
{
	size_t len = 4 << 20;
	void *memory = mmap(NULL, len, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memset(memory, 0xaa, len);
	must(munmap(memory, len));
}

static bool is_zero(const uint8_t *bytes, size_t len)
{
	return !bytes[0] && memcmp(bytes, bytes + 1, len - 1) == 0;
}

TEST(new_memory_is_zero_to_the_end_of_its_last_page)
{
	const struct emstar_ioc_mapped *latch;
	struct side reader;

	enter_sandbox();
	stay_on_one_cpu();
	soil_free_memory();
	must(frames_create("cam", 100 * PAGE + 1, 1));
	reader = frames_open("cam", 2, 0);
	for (int i = 0; i < 4; i++)
		EXPECT_TRUE(is_zero(frames_buffer(&reader, i), 101 * PAGE));

	must(create_status("dev", EMSTAR_DEVICE_PASSIVE, ""));
	soil_free_memory();
	latch = latch_map(must(open("dev", O_RDONLY)));
	EXPECT_TRUE(is_zero((uint8_t *)latch->reserved, sizeof(latch->reserved)));
	EXPECT_TRUE(is_zero(latch->values[0].data, EMSTAR_MAPPED_MAX));
	EXPECT_TRUE(is_zero(latch->values[1].data, EMSTAR_MAPPED_MAX));
}

TEST(a_freed_buffer_leaves_every_mapping_before_its_number_is_used_again)
{
	struct side server, payer, other;

	enter_sandbox();
	server = frames_serve("cam", PAGE);
	other = frames_open("cam", 0, 0);
	payer = frames_open("cam", 1, 0);
	*frames_buffer(&server, 2) = 7;
	ASSERT_EQ(7, *frames_buffer(&other, 2));

	frames_close(&payer);
	EXPECT_EQ(SIGBUS, touch_in_child(frames_buffer(&other, 2), false));
	EXPECT_EQ(SIGBUS, touch_in_child(frames_buffer(&server, 2), true));
	frames_open("cam", 1, 0);
	EXPECT_EQ(0, *frames_buffer(&other, 2));
	*frames_buffer(&server, 2) = 8;
	EXPECT_EQ(8, *frames_buffer(&other, 2));
}

TEST(a_servers_mapping_keeps_its_device_as_a_copy_of_its_fd_does)
{
	struct side server;

	enter_sandbox();
	server = frames_serve("cam", PAGE);
	frames_publish(&server, 1);
	must(close(server.fd));
	EXPECT_TRUE(exists("cam"));
	frames_unmap(&server);
	EXPECT_FALSE(exists("cam"));
}

TEST_HARNESS_MAIN
