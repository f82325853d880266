/* SPDX-License-Identifier: MIT */
/* The devices of a recording, and what each of its channels is to them. */
#ifndef RECORD_FORMAT_CATALOGUE_H
#define RECORD_FORMAT_CATALOGUE_H

#include "channel.h"
#include "foreign.h"

/**
 * struct device_entry - a device, with the state of its reading
 * @device: what callers see
 * @is_foreign: another program wrote its channels
 * @layout: then, how their messages become records
 * @part: the last header, request or reply, which waits for the message that it belongs to
 * @part_data: holds the data of @part; NULL until it is needed
 * @instance: that of the last item that said that the device exists
 * @run: the run of the recorder that wrote that item
 * @last: the last value of the text view and of the binary view, without their data
 */
struct device_entry {
	struct recorded_device device;
	bool is_foreign;
	enum layout layout;
	struct recorded_item part;
	struct emstar_buf *part_data;
	uint64_t instance;
	int64_t run;
	struct emstar_value last[2];
};

/* The data of each &struct mcap_channel. For a foreign device, only @entry is set. */
struct channel_entry {
	struct device_entry *entry;
	struct channel_info info;
	const struct emstar_schema *schema;
};

/**
 * struct catalogue - the devices of one or more files; it starts zeroed
 * @entries: the devices, which are sorted by catalogue_finish()
 * @count: how many
 * @ours: a tsearch(3) tree of those that are not foreign
 * @schemas: likewise of the schemas that have been parsed
 * @channels: all that the channels' data points to, one array for each file
 * @nr_files: how many
 */
struct catalogue {
	struct device_entry **entries;
	size_t count;
	void *ours;
	void *schemas;
	struct channel_entry **channels;
	size_t nr_files;
};

/* Returns 0, or an error of channel_parse_metadata(). @file must outlive the catalogue. */
int catalogue_add(struct catalogue *catalogue, struct mcap_file *file);

/* Names the devices. */
void catalogue_finish(struct catalogue *catalogue);

void catalogue_release(struct catalogue *catalogue);

#endif
