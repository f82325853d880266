/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The client fd. Its private data is the connection. */
#ifndef _EMSTAR_CLIENT_H
#define _EMSTAR_CLIENT_H

#include <linux/fs.h>

extern const struct file_operations emstar_client_fops;

#endif /* _EMSTAR_CLIENT_H */
