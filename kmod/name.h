/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* EMSTAR_IOC_NAME, on a directory. */
#ifndef _EMSTAR_NAME_H
#define _EMSTAR_NAME_H

#include <linux/emstar.h>

int emstar_name_process(const struct emstar_ioc_name __user *uarg);

#endif /* _EMSTAR_NAME_H */
