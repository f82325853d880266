/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Requests through write(), and their answers through read(), fsync() and close(). */
#ifndef _EMSTAR_WRITE_H
#define _EMSTAR_WRITE_H

#include <linux/fs.h>

struct emstar_connection;
struct emstar_request;

/* A file's one exchange. Under the device's lock. */
struct emstar_last_write {
	/* The last write, with a reference; NULL before the first */
	struct emstar_request *req;
	/* The offset in its reply, or in the usage text */
	loff_t pos;
	/* The client has yet to learn the errno; to read to the reply's end; to get end of file */
	bool error_unreported;
	bool unread;
	bool before_eof;
	/* The write returned without its answer, and its sender has not given it up. */
	bool async;

	/* These two outlast the exchange. The last write did not end with a newline. */
	bool mid_line;
	/* The first errno that was still untold when another write began */
	s16 earlier_error;
};

ssize_t emstar_write(struct kiocb *iocb, struct iov_iter *from);
ssize_t emstar_write_read_reply(struct kiocb *iocb, struct iov_iter *to);
loff_t emstar_write_seek_reply(struct file *file, loff_t offset, int whence);
int emstar_write_fsync(struct file *file, loff_t start, loff_t end, int datasync);
int emstar_write_flush(struct emstar_connection *conn);
long emstar_write_reply_available(struct emstar_connection *conn);

/* These need the device's lock. */
void emstar_connection_set_last_write(struct emstar_connection *conn, struct emstar_request *req);
void emstar_write_abandon(struct emstar_connection *conn);
bool emstar_write_is_pending(const struct emstar_connection *conn);
bool emstar_write_has_unread_reply(const struct emstar_connection *conn);
bool emstar_write_has_unreported_error(const struct emstar_connection *conn);

#endif /* _EMSTAR_WRITE_H */
