// SPDX-License-Identifier: MIT
/* The files that this process holds, and how they come and go. Each has its record's own fd. */
#include <pthread.h>
#include <sys/socket.h>

#include "model.h"

#define MAX_HELD 12

static struct hold {
	bool is_open, is_closing, is_alone;
	int users;
} holds[NR_FILES];

static pthread_mutex_t holds_lock;

/* Taken to read while an fd comes or goes, so that a fork or an exec knows what it passes on */
static pthread_rwlock_t fds_lock;

#define hold_of(file) (&holds[(file)-world->files])

void table_start(void)
{
	holds_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	fds_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
	for_each_file(file) {
		*hold_of(file) = (struct hold){ .is_open = file->holders & my_bit };
		if (hold_of(file)->is_open)
			file->keepers |= my_bit;
	}
}

void table_freeze(void)
{
	pthread_rwlock_wrlock(&fds_lock);
}

void table_thaw(void)
{
	pthread_rwlock_unlock(&fds_lock);
}

static bool is_full(void)
{
	int count = 0;

	for_each_file(file)
		count += !!(file->holders & my_bit);
	return count >= MAX_HELD;
}

/* Gives a blank record, for table_end_open(); or NULL. */
struct file *table_begin_open(void)
{
	const size_t blank = offsetof(struct file, name);

	if (is_full())
		return NULL;
	pthread_rwlock_rdlock(&fds_lock);
	for_each_file(file) {
		unsigned int none = 0;

		if (!file->holders &&
		    atomic_compare_exchange_strong(&file->holders, &none, my_bit)) {
			file->instance = 0;
			memset((char *)file + blank, 0, sizeof(*file) - blank);
			return file;
		}
	}
	pthread_rwlock_unlock(&fds_lock);
	return NULL;
}

/* Needs both locks. */
static void keep(struct file *file, int fd)
{
	allow(dup2(fd, fd_of(file)));
	close(fd);
	file->keepers |= my_bit;
	*hold_of(file) = (struct hold){ .is_open = true };
}

/* @fd is negative if the opening failed, and then the record may have stood for a brief edge. */
void table_end_open(struct file *file, int fd)
{
	pthread_mutex_lock(&holds_lock);
	if (fd >= 0) {
		keep(file, fd);
	} else {
		world->changes += fd == -ENODEV;
		file->holders = 0;
	}
	pthread_mutex_unlock(&holds_lock);
	pthread_rwlock_unlock(&fds_lock);
	score->operations++;
}

static unsigned int qualities(const struct file *file)
{
	int access = file->access & O_ACCMODE;

	return (file->is_server ? NEED_SERVER : NEED_CLIENT) |
	       (access != O_WRONLY ? NEED_READ : 0) | (access != O_RDONLY ? NEED_WRITE : 0) |
	       NEED_STATUS << (name_of(file->name).kind - EMSTAR_KIND_STATUS) |
	       (hold_of(file)->users ? 0 : NEED_ALONE);
}

/* Gives a random one of the files that have all that is needed, or NULL. */
struct file *table_take(unsigned int needs)
{
	struct file *chosen = NULL;
	int count = 0;

	pthread_mutex_lock(&holds_lock);
	for_each_file(file) {
		struct hold *hold = hold_of(file);

		if (hold->is_open && !hold->is_closing && !hold->is_alone &&
		    !(needs & ~qualities(file)) && one_in(++count))
			chosen = file;
	}
	if (chosen) {
		hold_of(chosen)->users++;
		hold_of(chosen)->is_alone = needs & NEED_ALONE;
		score->operations++;
	}
	pthread_mutex_unlock(&holds_lock);
	return chosen;
}

static void close_now(struct file *file)
{
	if (one_in(2))
		check_all_complete(file);

	pthread_rwlock_rdlock(&fds_lock);
	file->keepers &= ~my_bit;
	world->changes++;
	if (one_in(2)) {
		mapping_outlast_fd(file);
		mapping_remove(file);
	} else {
		mapping_remove(file);
		allow(close(fd_of(file)), CLOSE_ERRORS);
	}
	world->changes++;

	pthread_mutex_lock(&holds_lock);
	hold_of(file)->is_open = false;
	file->holders &= ~my_bit;
	pthread_mutex_unlock(&holds_lock);
	pthread_rwlock_unlock(&fds_lock);
}

void table_put(struct file *file)
{
	struct hold *hold = hold_of(file);
	bool is_last;

	pthread_mutex_lock(&holds_lock);
	hold->is_alone = false;
	is_last = !--hold->users && hold->is_closing;
	pthread_mutex_unlock(&holds_lock);
	if (is_last)
		close_now(file);
}

bool table_claim(struct file *file)
{
	unsigned int no_one = 0;

	return atomic_compare_exchange_strong(&file->claimant, &no_one, my_slot - world->slots + 1);
}

void act_close(struct file *file)
{
	pthread_mutex_lock(&holds_lock);
	hold_of(file)->is_closing = true;
	pthread_mutex_unlock(&holds_lock);
}

/* Sends or receives an fd with the index of its record. */
static long mail(bool send, int *index, int *fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(*fd))] = {};
	struct iovec data = { index, sizeof(*index) };
	struct msghdr message = { NULL, 0, &data, 1, control, sizeof(control) };
	struct cmsghdr *rights = (void *)control;
	long result;

	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(*fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), fd, sizeof(*fd));
	result = allow(send ? sendmsg(MAIL_OUT_FD, &message, 0) : recvmsg(MAIL_IN_FD, &message, 0),
		       EAGAIN);
	memcpy(fd, CMSG_DATA(rights), sizeof(*fd));
	return result;
}

void act_send_fd(struct file *file)
{
	int index = file - world->files, fd = fd_of(file);

	file->shared = true;
	if (!(atomic_fetch_or(&file->holders, IN_MAIL) & IN_MAIL) && mail(true, &index, &fd) < 0)
		file->holders &= ~IN_MAIL;
}

void act_receive_fd(struct file *none)
{
	int index = 0, fd = -1;

	pthread_rwlock_rdlock(&fds_lock);
	if (mail(false, &index, &fd) > 0) {
		struct file *file = &world->files[index];

		pthread_mutex_lock(&holds_lock);
		if (hold_of(file)->is_open) {
			close(fd);
		} else {
			file->holders |= my_bit;
			keep(file, fd);
		}
		world->changes++;
		file->holders &= ~IN_MAIL;
		pthread_mutex_unlock(&holds_lock);
		score->operations++;
	}
	pthread_rwlock_unlock(&fds_lock);
}
