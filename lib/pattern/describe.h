/* SPDX-License-Identifier: MIT */
/*
 * The schema text of an option or of a table of commands: one line, "#@ option JSON" or
 * "#@ commands JSON". Text that the kernel would not take is left out, since the device works
 * without it. Each function fills an empty buffer, and returns 0 or -ENOMEM.
 */
#ifndef EMSTAR_PATTERN_DESCRIBE_H
#define EMSTAR_PATTERN_DESCRIBE_H

#include <emstar/command.h>

int emstar_describe_option(struct emstar_buf *buf, const struct emstar_param *param, bool saved);
int emstar_describe_commands(struct emstar_buf *buf, const struct emstar_command *table);

#endif
