// SPDX-License-Identifier: MIT
#include "torture.h"

static _Thread_local unsigned short state[3];

void chance_seed(uint64_t seed, uint64_t stream)
{
	uint64_t mixed = (seed * 0x9e3779b97f4a7c15 + stream) * 0x9e3779b97f4a7c15 >> 16;

	memcpy(state, &mixed, sizeof(state));
}

/* The low bits of the generator repeat soon, so the halves are folded. */
uint64_t chance(void)
{
	uint64_t high = (uint32_t)jrand48(state), low = (uint32_t)jrand48(state);

	return high << 32 | (low ^ high >> 16);
}

static uint8_t byte_at(const struct blob *blob, uint32_t index)
{
	return ((blob->salt + index) * (blob->salt | 1) + blob->id) >> 11;
}

uint32_t blob_fill(void *buffer, uint32_t id, uint32_t most)
{
	uint32_t len = sizeof(struct blob) + below(one_in(30) ? most - sizeof(struct blob) : 160);
	struct blob *blob = buffer;

	*blob = (struct blob){ .id = id, .len = len, .salt = chance() };
	for (uint32_t i = 0; i < len - sizeof(*blob); i++)
		blob->bytes[i] = byte_at(blob, i);
	return len;
}

const struct blob *blob_check(const void *buffer, size_t len, const char *what)
{
	const struct blob *blob = buffer;

	check(len >= sizeof(*blob) && blob->len == len, "%s of %zu bytes is not whole", what, len);
	for (uint32_t i = 0; i < len - sizeof(*blob); i++)
		check(blob->bytes[i] == byte_at(blob, i), "%s of %zu bytes is torn", what, len);
	return blob;
}
