// SPDX-License-Identifier: MIT
/* Statuses and streams: no value is torn or stale, and no record is lost without being counted. */
#include "model.h"

#define BATCH 8
#define OLD_TIME (-1000000LL)

/* Half of the values get a time that shows their length, so that a reader can check it. */
static int publish_value(int fd, struct emstar_ioc_value value)
{
	struct emstar_ioc_value_at old = { value, OLD_TIME - value.text_len };

	return one_in(2) ? ioctl(fd, EMSTAR_IOC_PUBLISH_AT, &old) :
			   ioctl(fd, EMSTAR_IOC_PUBLISH, &value);
}

void act_publish(struct file *file)
{
	_Alignas(struct blob) char buffer[BLOB_MAX];
	struct emstar_ioc_value value = { .views = EMSTAR_VALUE_TEXT | EMSTAR_VALUE_BINARY };

	value.text = value.binary = (uintptr_t)buffer;
	value.text_len = value.binary_len = blob_fill(buffer, 0, BLOB_MAX);
	if (!allow(publish_value(fd_of(file), value), ENODEV))
		file->publications++;
}

/* At least so many have followed the first value. */
static uint64_t publications_of(const struct file *client)
{
	for_each_file(file) {
		if (file->instance == client->instance && file->is_server) {
			uint64_t count = file->publications;

			return file->instance == client->instance ? count : 0;
		}
	}
	return 0;
}

/* EBUSY says that another thread has just chosen another view. */
void act_fetch(struct file *file)
{
	_Alignas(struct blob) char buffer[BLOB_MAX];
	struct emstar_ioc_fetch fetch = { .data = (uintptr_t)buffer, .size = sizeof(buffer) };
	uint64_t publications = publications_of(file);

	if (allow(ioctl(fd_of(file), EMSTAR_IOC_FETCH, &fetch), ENODEV, EBUSY))
		return;
	blob_check(buffer, fetch.len, "a value");
	check(fetch.time > 0 || fetch.time == OLD_TIME - fetch.len, "a value has another's time");
	check(fetch.sequence > publications, "a reader got value %llu after value %lu",
	      fetch.sequence, publications + 1);
}

static void copy_mapped(const struct emstar_ioc_mapped *mapped, struct emstar_ioc_mapped_value *to)
{
	const struct emstar_ioc_mapped_value *from;
	uint32_t version;

	do {
		version = __atomic_load_n(&mapped->version, __ATOMIC_ACQUIRE);
		from = &mapped->values[version % 2];
		memcpy(to, from, offsetof(struct emstar_ioc_mapped_value, data));
		if (to->len <= EMSTAR_MAPPED_MAX)
			memcpy(to->data, from->data, to->len);
		atomic_thread_fence(memory_order_acquire);
	} while (version != __atomic_load_n(&mapped->version, __ATOMIC_RELAXED));
}

/* Each publication has both views, so it does not matter which one was mapped. */
void check_mapped_value(struct file *file, const struct emstar_ioc_mapped *mapped)
{
	uint64_t publications = publications_of(file), seen = file->seen;
	struct emstar_ioc_mapped_value value;

	copy_mapped(mapped, &value);
	if (value.len <= EMSTAR_MAPPED_MAX)
		blob_check(value.data, value.len, "a mapped value");
	check(value.time > 0 || value.time == OLD_TIME - value.len,
	      "a mapped value has another's time");
	check(value.sequence >= seen, "a mapping went back from value %lu to %llu", seen,
	      value.sequence);
	check(value.sequence > publications, "a mapping had value %llu after value %lu",
	      value.sequence, publications + 1);
	file->seen = value.sequence;
	world->mapped_values++;
}

void act_read_mapped(struct file *file)
{
	const struct emstar_ioc_mapped *mapped = mapping_of(file);
	bool had_ended = !info_of(fd_of(file)).owner;

	if (!mapped)
		return;
	check(mapped->ended || !had_ended, "a mapping does not show that its device has ended");
	for (int i = below(20); i >= 0; i--)
		check_mapped_value(file, mapped);
	check(!mapped->ended || !info_of(fd_of(file)).owner, "a mapping shows an end too soon");
}

void act_cat(struct file *file)
{
	_Alignas(struct blob) char buffer[2 * BLOB_MAX];
	long got = allow(lseek(fd_of(file), 0, SEEK_SET)), len = 0;

	do {
		len += got;
		got = allow(read(fd_of(file), buffer + len, 1 + below(len + 60)), ENODEV, EBUSY);
	} while (got > 0 && len + got < BLOB_MAX);
	if (!file->shared && (len || got >= 0))
		blob_check(buffer, len, "a value that was read in pieces");
}

/* The other streams allow a stricter check of when a record counts as lost. */
static bool has_gaps(uint64_t instance)
{
	return instance % 2;
}

static void advance(int fd, struct emstar_ioc_batch batch)
{
	uint64_t counter = 0, gap = has_gaps(info_of(fd).instance) ? below(4) : 0;
	struct emstar_ioc_advance args = { batch, gap, (uintptr_t)&counter };
	long taken;

	if (one_in(4))
		args.batch.nr_entries = 0;
	taken = allow(ioctl(fd, EMSTAR_IOC_ADVANCE, &args), ENODEV);
	check(counter == (taken < 0 ? 0 : gap + taken), "a counter is %lu after %lu and %ld",
	      counter, gap, taken);
}

void act_append(struct file *file)
{
	_Alignas(struct blob) char buffers[BATCH][BLOB_MAX];
	struct emstar_ioc_append entries[BATCH] = {};
	struct emstar_ioc_batch batch = { (uintptr_t)entries, 1 + below(BATCH) };

	for (uint32_t i = 0; i < batch.nr_entries; i++) {
		entries[i].data = (uintptr_t)buffers[i];
		entries[i].len = blob_fill(buffers[i], 0, BLOB_MAX);
	}
	my_slot->appending++;
	if (one_in(2))
		advance(fd_of(file), batch);
	else
		allow(ioctl(fd_of(file), EMSTAR_IOC_APPEND, &batch), ENODEV);
	my_slot->appending--;
}

/* Gaps count before the reader comes to them, so the sum is exact only when nothing is unread. */
static void check_losses(struct file *file, uint64_t lost_before)
{
	struct emstar_ioc_info info = info_of(fd_of(file));
	uint64_t at_most = file->lost_records + info.sequence + 1 - file->next_record;
	bool has_unread = ready(fd_of(file), POLLIN) & POLLIN;

	check(file->lost_records <= info.lost || file->shared, "a loss was not counted");
	check(info.lost <= at_most || file->shared, "a loss was counted twice");
	check(info.lost == at_most || has_unread || file->cut || file->shared ||
		      !info_of(fd_of(file)).owner,
	      "a trailing gap was not counted");
	check(file->lost_records >= lost_before || has_gaps(info.instance) || !info.owner ||
		      file->shared,
	      "a record was counted as lost, and then read");
}

/* Only whole records have been counted as lost before, and all that were lost are counted after. */
void act_follow(struct file *file)
{
	_Alignas(struct emstar_ioc_record) char buffer[2 * BLOB_MAX];
	uint64_t lost_before = info_of(fd_of(file)).lost;
	bool waits = one_in(20);
	long len;

	if (!file->is_framed || (!waits && !ready(fd_of(file), POLLIN)))
		return;
	wait_begin(file, POLLIN | POLLRDHUP);
	len = allow(read(fd_of(file), buffer, one_in(2) ? sizeof(buffer) : 300), EAGAIN, EINTR,
		    EMSGSIZE, ENODEV);

	for (long at = 0; at < len;) {
		const struct emstar_ioc_record *record = (void *)(buffer + at);

		blob_check(record + 1, record->len, "a record");
		check(record->sequence >= file->next_record || file->shared,
		      "record %llu came again", record->sequence);
		file->lost_records += record->sequence - file->next_record;
		file->next_record = record->sequence + 1;
		at += EMSTAR_PACKED_SIZE(*record, record->len);
	}
	if (len > 0 && !(file->cut || file->shared))
		check_losses(file, lost_before);
}

void act_reposition(struct file *file)
{
	struct emstar_ioc_select select = { .view = below(2) };
	uint32_t kind = name_of(file->name).kind;

	if (kind == EMSTAR_KIND_STATUS) {
		allow(ioctl(fd_of(file), EMSTAR_IOC_SELECT, &select), ENODEV);
	} else if (kind == EMSTAR_KIND_STREAM) {
		file->shared = true;
		allow(lseek(fd_of(file), -below(20), SEEK_END), ENODEV, EINTR);
	}
}
