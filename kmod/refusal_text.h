/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The text of .refusals. */
#ifndef _EMSTAR_REFUSAL_TEXT_H
#define _EMSTAR_REFUSAL_TEXT_H

struct emstar_mount;
struct seq_buf;

void emstar_refusals_show(struct seq_buf *out, struct emstar_mount *mount);

#endif /* _EMSTAR_REFUSAL_TEXT_H */
