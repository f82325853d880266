// SPDX-License-Identifier: MIT
/* What a client reads from a stream. */
#include <sys/ioctl.h>
#include <unistd.h>

#include <emstar/log.h>

#include "dev/client.h"

static int check_readable(const struct emstar_client *client)
{
	if (client->device.info.kind != EMSTAR_STREAM)
		return -EMEDIUMTYPE;
	return client->records.data ? 0 : -EBADF;
}

int emstar_client_seek(struct emstar_client *client, uint64_t backlog)
{
	/* No ring holds as many records as this, and it fits in any off_t. */
	off_t last = backlog < EMSTAR_RING_MAX ? (off_t)backlog : EMSTAR_RING_MAX;
	int err = check_readable(client);

	if (err)
		return err;
	while (lseek(client->fd, -last, SEEK_END) < 0)
		if (errno != EINTR)
			return -errno;
	client->records.count = 0;
	err = emstar_device_info_read(&client->device, client->fd);
	client->position = client->device.position;
	return err;
}

static int read_batch(struct emstar_client *client)
{
	int err = check_readable(client);

	if (!err && !client->framed)
		err = emstar_client_select(client, NULL);
	return err ?: emstar_inbox_read_records(&client->records, client->fd);
}

static inline int take_record(struct emstar_client *client)
{
	int err = client->records.count ? 0 : read_batch(client);
	const struct emstar_ioc_record *header;

	if (err)
		return err;
	header = emstar_inbox_header(&client->records);
	client->record = (struct emstar_record){
		.data = emstar_inbox_take(&client->records, sizeof(*header), header->len),
		.len = header->len,
		.sequence = header->sequence,
		.time = header->time,
		.lost = header->sequence - client->position,
	};
	return 0;
}

/*
 * Skips the records of the wrong length in this batch. The position stays before them, so they
 * count as lost.
 */
static int decode_record(struct emstar_client *client)
{
	const struct emstar_decoder *in = &client->types.in;
	struct emstar_record *record = &client->record;

	while (emstar_decode(in, in->data, &record->data, &record->len)) {
		if (!client->has_warned)
			emstar_log(
				EMSTAR_LOG_ERROR,
				"dropping records of %zu bytes from a stream of %s, which has %zu; "
				"mend its server",
				record->len, in->conversion.from->name, in->conversion.from->size);
		client->has_warned = true;
		if (!client->records.count)
			return -EAGAIN;
		take_record(client);
	}
	return 0;
}

int emstar_client_next_record(struct emstar_client *client, const struct emstar_record **record)
{
	int err = take_record(client);

	if (!err && emstar_client_must_decode(client, client->record.len))
		err = decode_record(client);
	*record = NULL;
	if (err)
		return err;
	client->position = client->record.sequence + 1;
	*record = &client->record;
	return 0;
}

bool emstar_client_has_record(const struct emstar_client *client)
{
	return client->records.count;
}

uint64_t emstar_client_get_drained_position(const struct emstar_client *client)
{
	struct emstar_ioc_info info = { 0 };
	int unread = 0;

	/* In this order, a record that is appended between the calls is not taken for a gap. */
	if (client->records.count || emstar_ioctl(client->fd, EMSTAR_IOC_INFO, &info) ||
	    emstar_ioctl(client->fd, FIONREAD, &unread) || unread)
		return 0;
	return info.sequence + 1;
}
