/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* EMSTAR_IOC_CYCLE, on a directory. */
#ifndef _EMSTAR_CYCLE_REPORT_H
#define _EMSTAR_CYCLE_REPORT_H

#include <linux/emstar.h>
#include <linux/fs.h>

int emstar_cycle_report(struct file *dir, const struct emstar_ioc_cycle __user *uarg);

#endif /* _EMSTAR_CYCLE_REPORT_H */
