/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The directories of a mount. */
#ifndef _EMSTAR_DIR_H
#define _EMSTAR_DIR_H

#include <linux/fs.h>

struct dentry *emstar_dir_make_root(struct super_block *sb);

#endif /* _EMSTAR_DIR_H */
