// SPDX-License-Identifier: MIT
/* How a client reads a status's value, or a request device's usage text. */
#include <unistd.h>

#include "dev/client.h"
#include "dev/client_mapped.h"

static int check_readable(const struct emstar_client *client, uint32_t kind)
{
	if (client->device.info.kind != kind)
		return -EMEDIUMTYPE;
	return client->data ? 0 : -EBADF;
}

static inline int fetch_into(struct emstar_client *client, struct emstar_ioc_fetch *fetch)
{
	fetch->data = (uintptr_t)client->data;
	fetch->size = client->size;
	return emstar_ioctl(client->fd, EMSTAR_IOC_FETCH, fetch);
}

/* Only a mount's lists, such as .devices, can be longer than their declared max_size. */
__attribute__((cold)) static int grow_and_fetch(struct emstar_client *client,
						struct emstar_ioc_fetch *fetch)
{
	int err;

	do
		err = emstar_client_reserve(client, fetch->len + (size_t)fetch->len / 2) ?:
			      fetch_into(client, fetch);
	while (err == -EMSGSIZE);
	return err;
}

static inline int fetch_value(struct emstar_client *client)
{
	struct emstar_ioc_fetch fetch = { 0 };
	int err = check_readable(client, EMSTAR_STATUS) ?: fetch_into(client, &fetch);

	if (err == -EMSGSIZE)
		err = grow_and_fetch(client, &fetch);
	if (err)
		return err;

	client->data[fetch.len] = '\0';
	client->value = (struct emstar_value){
		.data = client->data,
		.len = fetch.len,
		.sequence = fetch.sequence,
		.time = fetch.time,
	};
	return 0;
}

static int decode_value(struct emstar_client *client)
{
	const struct emstar_decoder *in = &client->types.in;
	struct emstar_value *value = &client->value;

	return value->len ? emstar_decode(in, in->data, &value->data, &value->len) : -ENODATA;
}

static inline int give_value(struct emstar_client *client, int err,
			     const struct emstar_value **value)
{
	if (!err && emstar_client_must_decode(client, client->value.len))
		err = decode_value(client);
	*value = err ? NULL : &client->value;
	return err;
}

/* These three are not inlined, so that finding a mapped value unchanged needs no stack frame. */
__attribute__((noinline)) static int get_fetched(struct emstar_client *client,
						 const struct emstar_value **value)
{
	return give_value(client, fetch_value(client), value);
}

__attribute__((noinline)) static int get_mapped(struct emstar_client *client,
						const struct emstar_value **value,
						const struct emstar_ioc_mapped *latch)
{
	client->value_error = emstar_latch_read(latch, client) ? give_value(client, 0, value) :
								 get_fetched(client, value);
	return client->value_error;
}

__attribute__((noinline)) static int next_fetched(struct emstar_client *client,
						  const struct emstar_value **value)
{
	uint64_t seen = client->value.sequence;
	int err = fetch_value(client);

	if (!err && client->value.sequence == seen)
		err = -EAGAIN;
	return give_value(client, err, value);
}

int emstar_client_get_value(struct emstar_client *client, const struct emstar_value **value)
{
	const struct emstar_ioc_mapped *latch = client->latch;
	int err;

	if (!latch)
		return get_fetched(client, value);
	err = emstar_latch_check(latch, client->value.sequence);
	if (!err)
		return get_mapped(client, value, latch);
	err = err == -EAGAIN ? client->value_error : err;
	*value = err ? NULL : &client->value;
	return err;
}

int emstar_client_next_value(struct emstar_client *client, const struct emstar_value **value)
{
	const struct emstar_ioc_mapped *latch = client->latch;
	int err;

	if (!latch)
		return next_fetched(client, value);
	err = emstar_latch_check(latch, client->value.sequence);
	if (!err)
		return get_mapped(client, value, latch);
	*value = NULL;
	return err;
}

int emstar_client_get_usage(struct emstar_client *client, const char **usage)
{
	int err = check_readable(client, EMSTAR_REQUEST);
	ssize_t len;

	*usage = NULL;
	if (err)
		return err;
	if (lseek(client->fd, 0, SEEK_SET) < 0)
		return -errno;
	len = read(client->fd, client->data, client->size);
	if (len < 0)
		return -errno;
	client->data[len] = '\0';
	*usage = client->data;
	return 0;
}
