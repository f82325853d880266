// SPDX-License-Identifier: MIT
/*
 * The kernel sees the playground at one address, far from all else, where pages come and go. The
 * abuser writes through another, and so never faults itself.
 */
#include <sys/mman.h>

#include "abuse.h"

#define SIZE (64 * PAGE)
#define BASE 0x20000000UL
#define PLAYGROUND_FD 51

static char *memory;
static atomic_size_t latest;

void playground_start(void)
{
	memory = share(PLAYGROUND_FD, SIZE, true);
	allow((long)mmap((void *)BASE, SIZE, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED_NOREPLACE, PLAYGROUND_FD, 0));
}

/* A limit of the interface or of a type, or its neighbour */
uint64_t odd_number(void)
{
	static const uint64_t limits[] = {
		0,
		8,
		EMSTAR_ERRNO_MAX,
		EMSTAR_BATCH_MAX,
		EMSTAR_SIZE_DEFAULT,
		EMSTAR_SIZE_MAX,
		EMSTAR_RING_MAX,
		INT32_MAX,
		UINT32_MAX,
		INT64_MAX,
		BASE + SIZE,
	};

	if (one_in(3))
		return one_in(2) ? chance() : 1ULL << below(64);
	return one_of(limits) + below(3) - 1;
}

uint32_t any_length(void)
{
	return one_in(20) ? below(3 * PAGE) : below(300);
}

static void spoil(size_t offset)
{
	uint64_t number = odd_number();
	size_t len = one_in(2) ? 4 : 8;

	if (offset + len <= SIZE)
		memcpy(memory + offset, &number, len);
}

uint64_t place(const void *data, size_t len)
{
	size_t offset = below(SIZE - len) & (one_in(20) ? ~0UL : ~7UL);

	if (one_in(60))
		return odd_number();
	/* It runs off the end. */
	if (one_in(60)) {
		len = below(len + 1);
		offset = SIZE - len;
	}
	if (data)
		memcpy(memory + offset, data, len);
	while (data && one_in(5))
		spoil(offset + (below(len + 1) & ~3UL));
	latest = offset;
	return BASE + offset;
}

uint64_t peek(uint64_t address)
{
	uint64_t number = 0;

	if (address - BASE <= SIZE - sizeof(number))
		memcpy(&number, memory + (address - BASE), sizeof(number));
	return number;
}

void playground_meddle(void)
{
	char *page = (char *)BASE + (latest + below(PAGE)) % SIZE / PAGE * PAGE;

	for (int i = 0; i < 50; i++)
		spoil(latest + 4 * below(16));
	allow(mprotect(page, PAGE, one_in(2) ? PROT_NONE : PROT_READ));
	usleep(1000);
	allow(mprotect(page, PAGE, PROT_READ | PROT_WRITE));
}
