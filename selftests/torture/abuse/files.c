// SPDX-License-Identifier: MIT
/* The other system calls that reach the module. */
#include <sys/syscall.h>
#include <sys/uio.h>

#include "abuse.h"

long judge(long result)
{
	result = sys(result);
	check(result >= -EMSTAR_ERRNO_MAX, "the kernel's own error %ld got out", result);
	score->operations++;
	return result;
}

void keep_fd(long fd, int first)
{
	if (fd < 0)
		return;
	allow(dup2(fd, first + below(NR_FDS)));
	close(fd);
}

int any_fd(void)
{
	static const int firsts[] = { CLIENTS_FD,	CLIENTS_FD,	  CLIENTS_FD,
				      SERVERS_FD,	DIRECTORY_FD,	  FRAME_CLIENTS_FD,
				      FRAME_CLIENTS_FD, FRAME_SERVERS_FD, TAPS_FD };

	return (one_in(30) ? NAMES_FD : one_of(firsts)) + below(NR_FDS);
}

static uint64_t any_offset(void)
{
	return one_in(3) ? odd_number() : below(40) - 20;
}

/* A spoilt name may be any path, and must not lead out of the mount. */
static const char *plain_name(void)
{
	static const char *const names[] = { "a",	  "b",	      "c",	  "d",
					     HONEST_NAME, "folder",   ".devices", ".connections",
					     ".requests", ".refusals" };

	return one_of(names);
}

static void try_open(void)
{
	static const int extras[] = { O_NONBLOCK, O_APPEND, O_TRUNC,  O_CREAT,	 O_EXCL,
				      O_PATH,	  O_SYNC,   O_DIRECT, O_TMPFILE, O_ASYNC };
	int flags = (one_in(2) ? O_RDWR : below(4)) | (one_in(2) ? one_of(extras) : 0);

	if (one_in(4))
		flags |= O_DSYNC;
	keep_fd(judge(open(plain_name(), flags, 0666)), CLIENTS_FD);
}

static void try_open_frames(void)
{
	static const char *const names[] = { "e", "f", HONEST_FRAMES };
	int flags = (one_in(10) ? below(4) : EMSTAR_O_PASSIVE) | (one_in(4) ? 0 : O_NONBLOCK);

	keep_fd(judge(open(one_of(names), flags)), FRAME_CLIENTS_FD);
}

static void try_tap(void)
{
	const char *name = plain_name();
	long fd = judge(open(name, EMSTAR_O_TAP | (one_in(4) ? 0 : O_NONBLOCK)));

	check(fd < 0 || strcmp(name, HONEST_NAME), "another user's device was tapped");
	keep_fd(fd, TAPS_FD);
}

static void try_transfer(void)
{
	static const int calls[] = { SYS_read,	  SYS_read,	SYS_write,
				     SYS_pread64, SYS_pwrite64, SYS_getdents64 };
	uint64_t len = any_length();

	judge(syscall(one_of(calls), any_fd(), place(NULL, len), one_in(20) ? odd_number() : len,
		      any_offset()));
}

static void try_vector(void)
{
	struct iovec parts[3];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		parts[i].iov_len = any_length();
		parts[i].iov_base = (void *)place(NULL, parts[i].iov_len);
	}
	judge(syscall(one_in(2) ? SYS_preadv2 : SYS_pwritev2, any_fd(), place(parts, sizeof(parts)),
		      below(4), one_in(2) ? -1 : any_offset(), 0, one_in(2) ? below(32) : 0));
}

static void try_control(void)
{
	static const int calls[] = { SYS_lseek, SYS_lseek, SYS_fsync, SYS_ftruncate,
				     SYS_fallocate };

	judge(syscall(one_of(calls), any_fd(), any_offset(), below(6), 1));
	judge(fcntl(any_fd(), F_SETFL, one_in(3) ? O_NONBLOCK : 0));
	judge(poll(&(struct pollfd){ any_fd(), (short)chance() }, 1, 0));
}

static void try_the_unsupported(void)
{
	char path[40], text[512];
	int fd;

	check(judge(unlink(plain_name())) < 0, "a node was unlinked");
	check(judge(link(plain_name(), "link")) < 0, "a node was linked");
	check(judge(rename(plain_name(), "moved")) < 0, "a node was renamed");
	judge(syscall(SYS_sendfile, any_fd(), any_fd(), NULL, any_length()));
	judge(one_in(2) ? mkdir("folder", chance()) : rmdir(plain_name()));

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", any_fd());
	fd = open(path, O_RDONLY);
	judge(read(fd, text, sizeof(text)));
	close(fd);
}

void abuse_file(void)
{
	static void (*const tries[])(void) = { try_open,	try_open,   try_transfer,
					       try_transfer,	try_vector, try_control,
					       try_open_frames, try_tap };

	(one_in(100) ? try_the_unsupported : one_of(tries))();
}
