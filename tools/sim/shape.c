// SPDX-License-Identifier: MIT
/* A link's delay, loss and rate, as people write them. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/alloc.h"
#include "cli/args.h"
#include "shape.h"

#define DELAY_MAX EMSTAR_SEC(60)
#define RATE_MIN 8
#define RATE_MAX 100e9

static const struct {
	const char *name;
	double bits;
} rate_units[] = { { "gbit", 1e9 }, { "mbit", 1e6 }, { "kbit", 1e3 }, { "bit", 1 }, {} };

static const char *take_delay(const char *text, void *to)
{
	struct shape *shape = to;

	if (take_duration(text, &shape->delay) || shape->delay > DELAY_MAX)
		return "a time up to 60s, such as 100ms";
	return NULL;
}

/* A bare 0.02 could mean either 2% or 0.02%. */
static const char *take_loss(const char *text, void *to)
{
	struct shape *shape = to;
	char *unit;

	shape->loss = strtod(text, &unit);
	if (unit == text || !(shape->loss >= 0 && shape->loss <= 100) ||
	    (strcmp(unit + strspn(unit, " "), "%") && (*unit || shape->loss)))
		return "a share from 0% to 100%, with its percent sign";
	return NULL;
}

static const char *take_rate(const char *text, void *to)
{
	struct shape *shape = to;
	char *unit;
	double number = strtod(text, &unit);

	shape->rate = 0;
	for (int i = 0; rate_units[i].name; i++) {
		double rate = number * rate_units[i].bits;

		if (!strcasecmp(unit + strspn(unit, " "), rate_units[i].name) && rate >= RATE_MIN &&
		    rate <= RATE_MAX)
			shape->rate = (uint64_t)rate;
	}
	if (shape->rate || !strcasecmp(text, "unlimited"))
		return NULL;
	return "'unlimited', or from 8bit to 100gbit, with the unit bit, kbit, mbit or gbit";
}

int shape_change(struct shape *shape, const struct emstar_args *args, struct emstar_buf *why)
{
	static const struct flag keys[] = {
		{ "delay", .take = take_delay },
		{ "loss", .take = take_loss },
		{ "rate", .take = take_rate },
		{},
	};
	struct shape changed = *shape;

	for (const struct flag *key = keys; key->name; key++) {
		const struct emstar_scalar *value = emstar_args_get(args, key->name);
		const char *expected = value->given ? key->take(value->text, &changed) : NULL;

		if (!expected)
			continue;
		emstar_buf_printf(why, "%s takes %s, not '%s'\n", key->name, expected, value->text);
		return -EINVAL;
	}
	*shape = changed;
	return 0;
}

/* The table needs a handler, though it is only used for parsing. */
static int do_nothing(struct emstar_event *event, const struct emstar_args *args,
		      struct emstar_buf *reply, void *data)
{
	return EMSTAR_RENEW;
}

int shape_parse(struct shape *shape, const char *text, struct emstar_buf *why)
{
	static const struct emstar_param params[] = { SHAPE_PARAMS, {} };
	static const struct emstar_command table[] = { { "link", do_nothing, .params = params },
						       {} };
	char *line = format_text("link %s", text);
	const struct emstar_args *args;
	struct emstar_commands *parser;
	int err;

	if (emstar_commands_new(table, &parser))
		must(NULL);
	err = emstar_commands_parse(parser, line, strlen(line), why, &args) ?:
		      shape_change(shape, args, why);
	emstar_commands_free(parser);
	free(line);
	return err;
}

void shape_print(const struct shape *shape, struct emstar_buf *buf)
{
	int unit = 0;

	emstar_buf_printf(buf, "delay=%.12gms loss=%.12g%% ", (double)shape->delay / 1e6,
			  shape->loss);
	if (!shape->rate) {
		emstar_buf_printf(buf, "rate=unlimited");
		return;
	}
	while ((double)shape->rate < rate_units[unit].bits)
		unit++;
	emstar_buf_printf(buf, "rate=%.12g%s", (double)shape->rate / rate_units[unit].bits,
			  rate_units[unit].name);
}
