// SPDX-License-Identifier: MIT
/*
 * Each thread maps one file at a time, and then cuts, moves, protects and touches the mapping while
 * buffers come and go. It has two windows, and a page keeps its place when it moves between them.
 * So its address always says which page of the file it is.
 */
#include <setjmp.h>
#include <sys/mman.h>

#include "abuse.h"

/* Far from all else */
#define BASE (3L << 36)
#define WINDOW_PAGES 24
#define WINDOW (WINDOW_PAGES * PAGE)

static atomic_int nr_threads;

static _Thread_local struct {
	char *windows;
	/* The thread's own copy of the fd, or 0 if nothing is mapped */
	int fd;
	struct emstar_ioc_info info;
	uint64_t first_page;
	long nr_pages;
} mine;

static _Thread_local sigjmp_buf *volatile escape;

static void on_fault(int number)
{
	check(escape, "an abuser got signal %d outside its mappings", number);
	siglongjmp(*escape, number);
}

void mappings_start(void)
{
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };

	must(sigaction(SIGBUS, &action, NULL));
	must(sigaction(SIGSEGV, &action, NULL));
}

void mappings_meddle(void)
{
	if (nr_threads)
		allow(madvise((void *)BASE, nr_threads * 2 * WINDOW, MADV_DONTNEED), ENOMEM,
		      EINVAL);
}

static bool is_server(void)
{
	return !mine.info.connection;
}

static uint64_t pages_per_buffer(void)
{
	return (mine.info.max_size + PAGE - 1) / PAGE;
}

static void check_mappable(int protection, int flags)
{
	if (mine.info.kind == EMSTAR_KIND_FRAMES)
		check(flags & MAP_SHARED, "frames were mapped privately");
	else
		check(mine.info.kind == EMSTAR_KIND_STATUS && !is_server() && !mine.first_page &&
			      mine.nr_pages == 1,
		      "%ld pages of a device of kind %u were mapped", mine.nr_pages,
		      mine.info.kind);
	check(is_server() || !(protection & PROT_WRITE), "a client's mapping is writable");
}

static void choose_pages(void)
{
	bool has_frames = mine.info.kind == EMSTAR_KIND_FRAMES;

	mine.nr_pages = has_frames || one_in(10) ? 1 + below(WINDOW_PAGES) : 1;
	mine.first_page = has_frames && one_in(2) ? below(8) : 0;
	if (one_in(10))
		mine.first_page = one_in(2) ? odd_number() / PAGE :
					      EMSTAR_BUFFERS_MAX * pages_per_buffer() - below(3);
}

static void try_map(void)
{
	static const int extras[] = { MAP_POPULATE, MAP_LOCKED, MAP_NORESERVE, MAP_SYNC };
	int flags = (one_in(8) ? MAP_PRIVATE : MAP_SHARED) | (one_in(4) ? one_of(extras) : 0);
	int fd = dup(any_fd()), protection;

	allow(munmap(mine.windows, 2 * WINDOW));
	if (mine.fd)
		close(mine.fd);
	mine.fd = 0;
	if (fd < 0)
		return;
	if (ioctl(fd, EMSTAR_IOC_INFO, &mine.info))
		mine.info = (struct emstar_ioc_info){};
	choose_pages();
	protection = one_in(5) ? below(8) : PROT_READ | (is_server() ? PROT_WRITE : 0);

	if (judge((long)mmap(mine.windows, mine.nr_pages * PAGE, protection, flags | MAP_FIXED, fd,
			     mine.first_page * PAGE)) < 0) {
		close(fd);
		return;
	}
	check_mappable(protection, flags);
	mine.fd = fd;
}

/* Some pages of one window, which may have been unmapped or moved away */
struct range {
	char *start, *in_other_window;
	long page, len;
};

static struct range any_range(void)
{
	long page = below(mine.nr_pages), window = one_in(4);

	return (struct range){ mine.windows + window * WINDOW + page * PAGE,
			       mine.windows + !window * WINDOW + page * PAGE, page,
			       (1 + below(mine.nr_pages - page)) * PAGE };
}

/* Returns the signal that the access gave, or 0. */
static int touch(volatile char *address, bool writes)
{
	sigjmp_buf here;
	int number = sigsetjmp(here, false);

	if (!number) {
		escape = &here;
		if (writes)
			*address = 1;
		else
			(void)*address;
	}
	escape = NULL;
	return number;
}

/* Buffers 0 and 1 are the server's, and last until its file is closed. Others come and go. */
static void try_touch(void)
{
	struct range range = any_range();
	bool writes = one_in(3);
	int number = touch(range.start + below(PAGE), writes);
	uint64_t buffer;

	score->operations++;
	check(number || !writes || is_server(), "a client wrote to its mapping");
	if (mine.info.kind == EMSTAR_KIND_STATUS) {
		check(number != SIGBUS, "a mapped status gave SIGBUS");
		return;
	}
	buffer = (mine.first_page + range.page) / pages_per_buffer();
	check(number || buffer < EMSTAR_BUFFERS_MAX, "buffer %lu exists", buffer);
	check(number != SIGBUS || buffer > 1 || (!is_server() && !info_of(mine.fd).owner),
	      "buffer %lu gave SIGBUS", buffer);
}

static void try_protect(void)
{
	struct range range = any_range();
	int protection = one_in(2) ? PROT_READ | PROT_WRITE : one_in(2) ? PROT_READ : below(8);

	check(judge(mprotect(range.start, range.len, protection)) < 0 || is_server() ||
		      !(protection & PROT_WRITE),
	      "a client made its mapping writable");
}

static void try_advise(void)
{
	static const int advice[] = { MADV_DONTNEED,	  MADV_DONTNEED,      MADV_WILLNEED,
				      MADV_FREE,	  MADV_REMOVE,	      MADV_DONTFORK,
				      MADV_DOFORK,	  MADV_WIPEONFORK,    MADV_DODUMP,
				      MADV_HUGEPAGE,	  MADV_COLD,	      MADV_PAGEOUT,
				      MADV_POPULATE_READ, MADV_POPULATE_WRITE };
	struct range range = any_range();

	judge(madvise(range.start, range.len, one_of(advice)));
}

static void try_remap(void)
{
	struct range range = any_range();
	int flags = MREMAP_MAYMOVE | MREMAP_FIXED | (one_in(8) ? MREMAP_DONTUNMAP : 0);

	if (one_in(4))
		check(judge((long)mremap(range.start, one_in(2) ? range.len : 0, range.len + PAGE,
					 MREMAP_MAYMOVE)) < 0,
		      "a mapping has grown");
	else if (one_in(4))
		judge(munmap(range.start, range.len));
	else
		judge((long)mremap(range.start, range.len, one_in(4) ? PAGE : range.len, flags,
				   range.in_other_window));
}

/* The module then faults on its own buffers, in the middle of a call. */
static void try_as_argument(void)
{
	struct range range = any_range();

	if (one_in(2))
		judge(pread(FRAME_CLIENTS_FD + below(NR_FDS), range.start, range.len, 0));
	else
		judge(ioctl(mine.fd, is_server() ? EMSTAR_IOC_EXCHANGE : EMSTAR_IOC_TAKE,
			    range.start));
}

void abuse_mapping(void)
{
	static void (*const tries[])(void) = { try_map,	   try_touch, try_touch,
					       try_touch,  try_touch, try_protect,
					       try_advise, try_remap, try_as_argument };

	if (!mine.windows)
		mine.windows = (char *)BASE + nr_threads++ * 2 * WINDOW;
	(mine.fd ? one_of(tries) : try_map)();
}
