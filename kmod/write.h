/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Requests through write(), and their answers through read(), fsync() and close(). */
#ifndef _EMSTAR_WRITE_H
#define _EMSTAR_WRITE_H

#include <linux/fs.h>

struct emstar_connection;
struct emstar_request;

/* A file's one exchange. Under the device's lock. */
struct emstar_exchange {
	/* The last write, with a reference; NULL before the first */
	struct emstar_request *req;
	/* The offset in its reply, or in the usage text */
	loff_t pos;
	/* The client has yet to learn the errno; to read to the reply's end; to get end of file */
	bool untold;
	bool unread;
	bool before_eof;
	/* The write returned without its answer, and its sender has not given it up. */
	bool posted;

	/* These two outlast the exchange. The last write did not end with a newline. */
	bool in_line;
	/* The first errno that was still untold when another write began */
	s16 missed;
};

ssize_t emstar_plain_write(struct kiocb *iocb, struct iov_iter *from);
ssize_t emstar_plain_read(struct kiocb *iocb, struct iov_iter *to);
loff_t emstar_plain_llseek(struct file *file, loff_t offset, int whence);
int emstar_plain_fsync(struct file *file, loff_t start, loff_t end, int datasync);
int emstar_plain_flush(struct emstar_connection *conn);
long emstar_plain_available(struct emstar_connection *conn);

/* These need the device's lock. */
void emstar_plain_reset(struct emstar_connection *conn, struct emstar_request *req);
void emstar_plain_give_up(struct emstar_connection *conn);
bool emstar_plain_is_busy(const struct emstar_connection *conn);
bool emstar_plain_has_unread(const struct emstar_connection *conn);
bool emstar_plain_has_failed(const struct emstar_connection *conn);

#endif /* _EMSTAR_WRITE_H */
