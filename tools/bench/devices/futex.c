// SPDX-License-Identifier: MIT
/* The peer that carries no data: two processes wake each other with a futex. */

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "devices.h"

/* Shared by both processes. The client makes it odd, and the server makes it even. */
static atomic_uint *count;

/* Stores @value, and returns once the other process has stored the next. */
static void hand_over(unsigned int value)
{
	atomic_store(count, value);
	check(syscall(SYS_futex, count, FUTEX_WAKE, 1) >= 0);
	while (atomic_load(count) == value)
		check(!syscall(SYS_futex, count, FUTEX_WAIT, value, NULL) || errno == EAGAIN);
	check(atomic_load(count) == value + 1);
}

static void serve(void)
{
	ready();
	while (!atomic_load(count))
		check(!syscall(SYS_futex, count, FUTEX_WAIT, 0, NULL) || errno == EAGAIN);
	for (unsigned int value = 2;; value += 2)
		hand_over(value);
}

void futex_open(void)
{
	count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	check(count != MAP_FAILED);
	spawn(serve);
}

void futex_call(long ops)
{
	while (ops--)
		hand_over(atomic_load(count) + 1);
}
