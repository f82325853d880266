// SPDX-License-Identifier: MIT
/*
 * The reader's side of frames: a held frame never changes, and a reader in order takes each frame
 * or counts it as lost. The claim keeps the counts exact even if several processes have the file.
 */
#include "model.h"

#define for_each_held(at, taker)                                                                   \
	for (typeof (&(taker)->held[0])(at) = (taker)->held; (at) < (taker)->held + (taker)->hold; \
	     (at)++)

void check_held_frames(const struct file *file, const char *buffers)
{
	for_each_held(held, &file->taker)
	{
		if (!held->sequence)
			continue;
		check(blob_check(buffers + held->buffer * BLOB_BUFFER, held->len, "a held frame")
				      ->salt == held->salt,
		      "frame %lu was replaced while it was held", held->sequence);
	}
}

static uint32_t nr_held(const struct taker *taker)
{
	uint32_t count = 0;

	for_each_held(held, taker) count += !!held->sequence;
	return count;
}

/* A random one of the entries that have a frame, or of those that have none; or NULL */
static struct held_frame *any_entry(struct taker *taker, bool has_frame)
{
	struct held_frame *chosen = NULL;
	int count = 0;

	for_each_held(held, taker) if (!!held->sequence == has_frame && one_in(++count))
		chosen = held;
	return chosen;
}

static void reserve_some(struct file *file)
{
	struct emstar_ioc_reserve args = { below(one_in(20) ? EMSTAR_HOLD_MAX + 1 : 5),
					   one_in(3) ? 0 : EMSTAR_RESERVE_IN_ORDER };

	if (allow(ioctl(fd_of(file), EMSTAR_IOC_RESERVE, &args), ENODEV))
		return;
	file->taker.hold = args.hold ?: EMSTAR_HOLD_DEFAULT;
	file->taker.is_in_order = args.flags;
	file->next_record = info_of(fd_of(file)).position;
}

static void change_view(struct file *file)
{
	struct emstar_ioc_select args = { file->is_framed ? EMSTAR_VIEW_TEXT : EMSTAR_VIEW_FRAMED };

	if (!allow(ioctl(fd_of(file), EMSTAR_IOC_SELECT, &args), ENODEV))
		file->is_framed = !file->is_framed;
}

/* A file whose counts are in doubt is closed. */
static bool begin(struct file *file)
{
	struct taker *taker = &file->taker;
	uint64_t newest;

	if (!table_claim(file))
		return false;
	newest = info_of(fd_of(file)).sequence;
	check_held_frames(file, mapping_of(file));
	for_each_held(held, taker)
		world->old_frames += held->sequence && held->sequence + 1 < newest;

	if (atomic_exchange(&taker->is_changing, true)) {
		file->claimant = 0;
		act_close(file);
		return false;
	}
	if (!taker->is_reading && one_in(4))
		change_view(file);
	if (!taker->hold && !one_in(4))
		reserve_some(file);
	return true;
}

/* Of the frames since the last that was taken, each is lost, or waits, or is the newest. */
static void check_balance(struct file *file)
{
	struct emstar_ioc_info info = info_of(fd_of(file));
	const struct taker *taker = &file->taker;
	uint64_t since = info.sequence + 1 - file->next_record;
	uint64_t room = taker->hold - nr_held(taker) - taker->is_reading;

	check(info.position == file->next_record, "a reader of frames has moved by itself");
	check(info.lost >= file->lost_records, "a lost frame was not counted");
	check(info.lost <= file->lost_records + since, "a lost frame was counted twice");
	check(file->lost_records + since - info.lost <= room + 1 || file->cut,
	      "more frames wait than a reader has room for");
	world->balances += !since && info.lost;
}

static void end(struct file *file)
{
	if (file->taker.is_in_order)
		check_balance(file);
	file->taker.is_changing = false;
	file->claimant = 0;
}

/* @newest is the device's sequence number from before the call that gave the frame. */
static void note_frame(struct file *file, uint64_t sequence, uint64_t newest)
{
	check(sequence >= file->next_record, "frame %lu came again", sequence);
	check(sequence >= newest || file->taker.is_in_order, "frame %lu came after frame %lu",
	      sequence, newest);
	file->lost_records += sequence - file->next_record;
	file->next_record = sequence + 1;
}

/* A first take or read reserves @hold buffers, unless the connection has ended. */
static void note_first_use(struct file *file, uint32_t hold)
{
	if (!file->taker.hold && info_of(fd_of(file)).position)
		file->taker.hold = hold;
}

static void check_error(struct file *file, long error, bool is_full, uint64_t newest)
{
	struct emstar_ioc_info info = info_of(fd_of(file));

	if (error == -ENOBUFS) {
		check(is_full, "a reader could not hold as many frames as it may");
	} else if (!file->cut) {
		check(error != -ENODEV || !info.owner, "a live device gave ENODEV");
		if (error == -ENODEV)
			newest = info.sequence;
		check(!file->taker.hold || info.position > newest, "a reader got %s for frame %lu",
		      error_name(error), newest);
	}
}

static void keep_frame(struct file *file, const struct emstar_ioc_frame *frame)
{
	struct held_frame *held = any_entry(&file->taker, false);
	const char *buffers = mapping_of(file);

	held->salt = blob_check_frame(frame, buffers + frame->buffer * BLOB_BUFFER)->salt;
	held->buffer = frame->buffer;
	held->len = frame->len;
	held->sequence = frame->sequence;
}

/* Returns whether it got a frame. */
static bool take_one(struct file *file)
{
	struct taker *taker = &file->taker;
	struct held_frame *old = one_in(2) ? any_entry(taker, true) : NULL;
	bool is_full = !old && taker->hold && nr_held(taker) + taker->is_reading == taker->hold;
	struct emstar_ioc_take args = { .flags = one_in(20) ? 0 : EMSTAR_IOC_NOWAIT };
	uint64_t newest = info_of(fd_of(file)).sequence;
	long err;

	if (old)
		args.replace = atomic_exchange(&old->sequence, 0);
	if (one_in(2))
		args.deadline = now() + MS(below(5));
	wait_begin(file, POLLIN | POLLRDHUP);
	err = allow(ioctl(fd_of(file), EMSTAR_IOC_TAKE, &args), EAGAIN, ETIME, EINTR, ENOBUFS,
		    ENODEV);
	my_thread->events = 0;
	note_first_use(file, EMSTAR_HOLD_DEFAULT);
	if (err) {
		if (old)
			old->sequence = args.replace;
		check_error(file, err, is_full, newest);
		return false;
	}
	check(!is_full, "a reader holds more frames than it may");
	note_frame(file, args.frame.sequence, newest);
	keep_frame(file, &args.frame);
	return true;
}

void act_take(struct file *file)
{
	if (!begin(file))
		return;
	while (take_one(file) && !one_in(4))
		continue;
	end(file);
}

void act_release(struct file *file)
{
	struct held_frame *held;
	uint64_t sequence;

	if (!begin(file))
		return;
	held = any_entry(&file->taker, true);
	if (held) {
		sequence = atomic_exchange(&held->sequence, 0);
		allow(ioctl(fd_of(file), EMSTAR_IOC_RELEASE, &sequence));
		check(sys(ioctl(fd_of(file), EMSTAR_IOC_RELEASE, &sequence)) == -ESTALE,
		      "frame %lu was released twice", sequence);
	}
	end(file);
}

/* Reads on from @at to @len. The file holds the frame, so nothing can fail. */
static void read_rest(int fd, char *buffer, long at, long len)
{
	for (long got; at < len; at += got) {
		got = allow(read(fd, buffer + at, 1 + below(len - at)));
		check(got, "a frame ended after %ld of %ld bytes", at, len);
	}
}

/* The header must be the same when it is read again, just before the frame's last byte. */
static void finish_framed(int fd, char *buffer, long at, uint64_t sequence)
{
	struct emstar_ioc_frame *frame = (void *)buffer, again;
	long last;

	read_rest(fd, buffer, at, sizeof(*frame));
	check(frame->sequence == sequence && frame->len <= BLOB_MAX, "frame %lu has a wrong prefix",
	      sequence);
	last = sizeof(*frame) + frame->len - 1;
	read_rest(fd, buffer, sizeof(*frame), last);
	check(allow(pread(fd, &again, sizeof(again), 0)) == sizeof(again) &&
		      !memcmp(&again, frame, sizeof(again)),
	      "the header of frame %lu changed while it was held", sequence);
	read_rest(fd, buffer, last, last + 1);
	blob_check_frame(frame, frame + 1);
}

static void finish_text(int fd, char *buffer, long at)
{
	const struct blob *blob = (void *)buffer;

	read_rest(fd, buffer, at, sizeof(*blob));
	check(blob->len >= sizeof(*blob) && blob->len <= BLOB_MAX, "a frame begins with rubbish");
	read_rest(fd, buffer, sizeof(*blob), blob->len);
	blob_check(blob, blob->len, "a frame that was read in pieces");
	check(!allow(read(fd, buffer, 1)), "a frame goes on past its end");
}

static void read_one(struct file *file)
{
	_Alignas(struct emstar_ioc_frame) char buffer[sizeof(struct emstar_ioc_frame) + BLOB_MAX];
	struct taker *taker = &file->taker;
	bool is_full = taker->hold && nr_held(taker) == taker->hold;
	int fd = fd_of(file);
	uint64_t newest = info_of(fd).sequence, sequence;
	long got;

	if (!file->is_framed && taker->is_reading)
		allow(lseek(fd, 0, SEEK_SET));
	wait_begin(file, POLLIN | POLLRDHUP);
	got = allow(read(fd, buffer, 1 + below(sizeof(struct blob))), EAGAIN, EINTR, ENOBUFS,
		    ENODEV);
	my_thread->events = 0;
	note_first_use(file, 1);
	taker->is_reading = got >= 0;
	if (got < 0) {
		check_error(file, got, is_full, newest);
		return;
	}
	check(!is_full, "a reader holds more frames than it may");

	/* In the text view, the newest frame can be read again. */
	sequence = info_of(fd).position - 1;
	if (sequence + 1 != file->next_record || file->is_framed || taker->is_in_order)
		note_frame(file, sequence, newest);
	if (file->is_framed)
		finish_framed(fd, buffer, got, sequence);
	else
		finish_text(fd, buffer, got);
}

void act_read_frame(struct file *file)
{
	if (!begin(file))
		return;
	if (one_in(file->access & O_NONBLOCK ? 2 : 20) || ready(fd_of(file), POLLIN))
		read_one(file);
	end(file);
}
