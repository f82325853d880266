/* SPDX-License-Identifier: MIT */
#ifndef SHAPE_H
#define SHAPE_H

#include <emstar/command.h>

/**
 * struct shape - what a link does to the packets in each direction
 * @delay: in nanoseconds
 * @loss: in percent
 * @rate: in bits a second, or 0 for no limit
 */
struct shape {
	int64_t delay;
	double loss;
	uint64_t rate;
};

/* The arguments of a command that shape_change() reads */
#define SHAPE_PARAMS                                                                   \
	{ "delay", EMSTAR_PARAM_STRING, .help = "each way, such as 100ms" },           \
		{ "loss", EMSTAR_PARAM_STRING, .help = "of the packets, such as 2%" }, \
	{                                                                              \
		"rate", EMSTAR_PARAM_STRING, .help = "such as 100kbit, or unlimited"   \
	}

/* Changes what @args names, and returns 0. Or says what is wrong, and returns -EINVAL. */
int shape_change(struct shape *shape, const struct emstar_args *args, struct emstar_buf *why);

/* Likewise, from text such as "delay=100ms loss=2%". */
int shape_parse(struct shape *shape, const char *text, struct emstar_buf *why);

/* Adds the shape to @buf, as shape_parse() reads it. */
void shape_print(const struct shape *shape, struct emstar_buf *buf);

#endif
