/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The server fd. Its private data is the device, or NULL if creating that failed. */
#ifndef _EMSTAR_SERVER_H
#define _EMSTAR_SERVER_H

#include <linux/fs.h>

extern const struct file_operations emstar_server_fops;

#endif /* _EMSTAR_SERVER_H */
