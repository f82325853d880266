/* SPDX-License-Identifier: MIT */
/* The metadata that ties an MCAP channel to a device. docs/recording-format.md describes it. */
#ifndef RECORD_FORMAT_CHANNEL_H
#define RECORD_FORMAT_CHANNEL_H

#include "../mcap/wire.h"
#include "recording.h"

#define FORMAT_VERSION 1

/* What a channel's messages are to their device */
enum role {
	ROLE_EVENTS,
	ROLE_TEXT,
	ROLE_BINARY,
	ROLE_RECORD,
	ROLE_HEADER,
	ROLE_FRAME,
	ROLE_REQUEST,
	ROLE_REPLY,
	ROLE_CALL,
	NR_ROLES
};

/* How they are encoded */
enum form {
	FORM_STRUCTURE,
	FORM_TEXT,
	FORM_BYTES,
	FORM_IMAGE,
	FORM_COMPRESSED_IMAGE,
	FORM_EVENT,
	FORM_CALL,
	NR_FORMS
};

/**
 * struct channel_info - what a channel's metadata says, apart from the device's properties
 * @role: what its messages are to the device
 * @form: how they are encoded
 * @run: the time of day at which the recorder started
 * @clock_offset: what was added to the times of emstar_now(), to make times of day
 * @sequence_base: what to add to a message's number, of which MCAP keeps only the low 32 bits
 */
struct channel_info {
	enum role role;
	enum form form;
	int64_t run;
	int64_t clock_offset;
	uint64_t sequence_base;
};

const char *role_name(enum role role);

/* Appends the keys and values. */
void channel_put_metadata(struct emstar_buf *buf, const struct channel_info *info,
			  const struct recorded_device *device);

/*
 * @all is a channel's metadata. Returns 0, -ENOENT if this program did not write it, -EPROTO if a
 * later release did, or -EBADMSG. After success, @device has its @topic but no @name, and needs
 * device_release().
 */
int channel_parse_metadata(struct bytes all, struct channel_info *info,
			   struct recorded_device *device);

/* Compares all that the metadata has of two devices. */
int device_compare(const void *left, const void *right);

/* Frees the strings. */
void device_release(struct recorded_device *device);

#endif
