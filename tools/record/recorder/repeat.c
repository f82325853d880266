// SPDX-License-Identifier: MIT

#include <sys/param.h>

#include "../format/message.h"
#include "cli/alloc.h"
#include "repeat.h"

#define NR_REPEATED (ROLE_BINARY + 1)

/* Copies of a device's messages, by their roles. There is no event if the device has gone. */
struct repeated {
	struct mcap_message_head *messages[NR_REPEATED];
	/* Where in the present chunk each was found, since a view may have several channels */
	const struct mcap_message_head *found[NR_REPEATED];
	struct repeated *next;
};

static const struct channel *channel_of(const struct channels *channels,
					const struct mcap_group *group)
{
	return (const struct channel *)channels->by_id[group->channel];
}

static struct repeated *get_repeated(struct repeats *repeats, struct known_device *owner)
{
	if (!owner->repeated) {
		owner->repeated = new_array(1, sizeof(*owner->repeated));
		owner->repeated->next = repeats->first;
		repeats->first = owner->repeated;
	}
	return owner->repeated;
}

/* @message may be NULL. */
static void keep(struct repeated *repeated, enum role role, const struct mcap_message_head *message)
{
	size_t size = message ? mcap_message_size(message) : 0;

	free(repeated->messages[role]);
	repeated->messages[role] = message ? memcpy(must(malloc(size)), message, size) : NULL;
	repeated->found[role] = message;
}

static void take_event(struct repeated *repeated, const struct mcap_message_head *message)
{
	struct recorded_item event;

	take_message(FORM_EVENT, mcap_message_data(message), &event);
	if (event.type == RECORDED_PRESENT || event.type == RECORDED_UP)
		keep(repeated, ROLE_EVENTS, message);
	else if (event.type == RECORDED_GONE)
		keep(repeated, ROLE_EVENTS, NULL);
}

static void take_group(struct repeated *repeated, enum role role, const struct mcap_packed *chunk,
		       const struct mcap_group *group)
{
	const struct mcap_message_head *last = mcap_group_message(chunk, group, group->count - 1);

	if (role == ROLE_EVENTS)
		for (size_t i = 0; i < group->count; i++)
			take_event(repeated, mcap_group_message(chunk, group, i));
	else if (!repeated->found[role] || repeated->found[role] < last)
		keep(repeated, role, last);
}

void repeats_update(struct repeats *repeats, const struct channels *channels,
		    const struct mcap_packed *chunk)
{
	for (size_t i = 0; i < chunk->nr_groups; i++) {
		const struct channel *channel = channel_of(channels, &chunk->groups[i]);

		if (channel->info.role < NR_REPEATED)
			get_repeated(repeats, channel->owner)->found[channel->info.role] = NULL;
	}
	for (size_t i = 0; i < chunk->nr_groups; i++) {
		const struct channel *channel = channel_of(channels, &chunk->groups[i]);

		if (channel->info.role < NR_REPEATED)
			take_group(channel->owner->repeated, channel->info.role, chunk,
				   &chunk->groups[i]);
	}
}

/* With its own log time, a value that has not changed for a day would make the file a day long. */
static void put_message(struct emstar_buf *records, const struct mcap_message_head *message,
			uint64_t since)
{
	struct mcap_message_head head = *message;

	head.log_time = htole64(MAX(le64toh(head.log_time), since));
	emstar_buf_append(records, &head, sizeof(head));
	put_bytes(records, mcap_message_data(message));
}

void repeats_put(const struct repeats *repeats, const struct channels *channels,
		 const struct mcap_packed *chunk, struct emstar_buf *records)
{
	enum role role = channel_of(channels, chunk->groups)->info.role;
	uint64_t since = chunk->start_time;

	/* A chunk of frames may be written before the values and events that came just before it. */
	if (role == ROLE_HEADER || role == ROLE_FRAME)
		since -= MIN(since, EMSTAR_MS(500));
	for (const struct repeated *each = repeats->first; each; each = each->next)
		for (int i = 0; i < NR_REPEATED && each->messages[ROLE_EVENTS]; i++)
			if (each->messages[i])
				put_message(records, each->messages[i], since);
}

void repeats_release(struct repeats *repeats)
{
	while (repeats->first) {
		struct repeated *first = repeats->first;

		repeats->first = first->next;
		for (int role = 0; role < NR_REPEATED; role++)
			free(first->messages[role]);
		free(first);
	}
}
