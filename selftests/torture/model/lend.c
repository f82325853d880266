// SPDX-License-Identifier: MIT
/*
 * The server's side of frames: whatever its readers do, the owner of a live device gets its
 * buffers. The claim keeps an old owner from writing to a buffer that an adoption has taken back.
 */
#include "model.h"

#define BURST 4

void loans_reset(struct file *file, bool may_have_owned)
{
	for (int i = 0; i < MAX_LOANS; i++)
		file->lender.loans[i] = may_have_owned ? UNKNOWN_LOAN : 0;
}

static int count_loans(const struct lender *lender, int value)
{
	int count = 0;

	for (int i = 0; i < lender->limit; i++)
		count += lender->loans[i] == value;
	return count;
}

/* Returns false if the device has ended. */
static bool note_loan(struct file *file, atomic_int *loan, long result, const char *what)
{
	if (result == -ENODEV && !info_of(fd_of(file)).owner)
		return false;
	check(result >= 0, "%s gave %s on a live device", what, error_name(result));
	check(result < EMSTAR_BUFFERS_MAX && !count_loans(&file->lender, result + 1),
	      "%s gave buffer %ld, which cannot be free", what, result);
	*loan = result + 1;
	return true;
}

static bool send_one(struct file *file, char *buffers)
{
	atomic_int *loan = &file->lender.loans[below(file->lender.limit)];
	int number = *loan - 1, fd = fd_of(file);
	void *buffer;

	if (*loan == UNKNOWN_LOAN)
		return true;
	if (!*loan) {
		*loan = UNKNOWN_LOAN;
		return note_loan(file, loan, sys(ioctl(fd, EMSTAR_IOC_BORROW, 0)), "borrowing");
	}
	buffer = buffers + number * BLOB_BUFFER;
	blob_fill(buffer, 0, BLOB_MAX);
	*loan = UNKNOWN_LOAN;
	return note_loan(file, loan, sys(blob_exchange(fd, number, buffer)), "an exchange");
}

static void send_burst(struct file *file)
{
	char *buffers = mapping_of(file);

	for (int i = below(BURST); i >= 0; i--)
		if (!send_one(file, buffers))
			return;
	if (one_in(10) && !count_loans(&file->lender, 0) &&
	    !count_loans(&file->lender, UNKNOWN_LOAN))
		check(allow(ioctl(fd_of(file), EMSTAR_IOC_BORROW, 0), ENOBUFS, ENODEV) < 0,
		      "a server borrowed more than it may");
}

void act_send_frames(struct file *file)
{
	if (!table_claim(file))
		return;
	if (file->life == my_slot->life)
		send_burst(file);
	else if (file->life)
		check(allow(ioctl(fd_of(file), EMSTAR_IOC_BORROW, 0), EPERM, ENODEV) < 0,
		      "a process borrowed from another's device");
	file->claimant = 0;
}
