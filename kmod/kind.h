/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The table of operations of a kind of device. Each kind_*.c file defines one, and the rest of the
 * module reaches a kind only through it. To add a kind, write its file, declare its table here, and
 * list it in kind.c and in Kbuild. Its number and its feature bit go in <linux/emstar.h>.
 */
#ifndef _EMSTAR_KINDS_H
#define _EMSTAR_KINDS_H

#include <linux/emstar.h>
#include <linux/fs.h>

struct emstar_connection;
struct emstar_device;
struct seq_buf;

/*
 * Indirect calls are slow with retpolines. So the frequent system calls go straight from the VFS to
 * the kind's own file operations. Of the functions in this table, only has_unread() and
 * note_write() are called often: each at most once for a write().
 */
struct emstar_kind {
	/* The number in enum emstar_device_kind, and the name in the lists and in fdinfo */
	u32 id;
	const char *name;

	/*
	 * A kind keeps its own state in structures that begin with a struct emstar_device and a
	 * struct emstar_connection. These are their sizes. The state starts as zeros.
	 */
	size_t device_size;
	size_t connection_size;

	/* The limit of max_size in EMSTAR_IOC_CREATE */
	u32 size_limit;

	/*
	 * If true, replies carry data, and read() gives them. If false, an answer is only an errno,
	 * and read() gives what the server has published to the device's storage.
	 */
	bool has_replies;

	/* These start from EMSTAR_SERVER_FOPS and EMSTAR_CLIENT_FOPS. */
	const struct file_operations *server_fops;
	const struct file_operations *client_fops;

	/* These are called without the device's lock, and may sleep. */

	/* Checks the fields of EMSTAR_IOC_CREATE that depend on the kind, and fills in defaults. */
	int (*check_args)(struct emstar_ioc_create *arg);
	/* Makes a new device's storage, and charges it with emstar_device_charge(). */
	int (*init_storage)(struct emstar_device *dev, const struct emstar_ioc_create *arg);
	/*
	 * Runs when the last pin is dropped, even if init_storage() failed or never ran. Files that
	 * are still open go on calling the kind afterwards. So once a connection has ended, it may
	 * touch the storage only if it is pinned.
	 */
	void (*free_storage)(struct emstar_device *dev);
	/* Returns the number of bytes for FIONREAD on a readable file, or an error. */
	long (*available)(struct file *file);
	/* Optional. Frees a connection's state when its file is closed. */
	void (*close)(struct emstar_connection *conn);

	/* These are called with the device's lock held. */

	/* Fills in the kind's part of EMSTAR_IOC_INFO. @conn is NULL for the server fd. */
	void (*describe)(struct emstar_device *dev, struct emstar_connection *conn,
			 struct emstar_ioc_info *info);
	/*
	 * Whether read() has something new to give. The answer is ignored if the file is not
	 * readable. Without @has_replies, it must be false once the connection is disconnected.
	 */
	bool (*has_unread)(struct emstar_connection *conn);
	/*
	 * Optional. With it, a reader that has unread data at the device's end pins the storage. If
	 * it has no quota for that, this is called, and it must never read the storage again.
	 */
	void (*drop_unread)(struct emstar_connection *conn);
	/* Optional. The device has ended. Its connections end next. */
	void (*end)(struct emstar_device *dev);
	/* Optional. The device has a new owner. */
	void (*adopt)(struct emstar_device *dev);
	/* Optional. The connection has joined the device. */
	void (*attach)(struct emstar_connection *conn);
	/* Optional. A readable connection gets no more publications. Runs once, before close(). */
	void (*detach)(struct emstar_connection *conn);
	/* Optional. A write() of @len bytes has succeeded. */
	void (*note_write)(struct emstar_connection *conn, u32 len);
	/* Optional. The number of publications that a readable connection has lost. */
	u64 (*lost)(struct emstar_connection *conn);
	/* Optional. The number of buffers that @conn pays for; or all of them, if it is NULL. */
	u32 (*nr_buffers)(struct emstar_device *dev, struct emstar_connection *conn);
	/* Optional. Writes the frames that a connection holds, separated by commas. */
	void (*show_held)(struct seq_buf *out, struct emstar_connection *conn);
};

extern const struct emstar_kind emstar_status_kind;
extern const struct emstar_kind emstar_request_kind;
extern const struct emstar_kind emstar_stream_kind;
extern const struct emstar_kind emstar_frames_kind;

const struct emstar_kind *emstar_kind_find(u32 id);
size_t emstar_kinds_connection_size(void);

#endif /* _EMSTAR_KINDS_H */
