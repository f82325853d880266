// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "dev/abi.h"
#include "dev/refusals.h"

/* Decodes the octal escapes in place. A plain "?" stands for a hidden name. */
static const char *unescape(char *name)
{
	char *to = name;

	if (strcmp(name, "?") == 0)
		return "";
	for (const char *from = name; *from; to++) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return name;
}

/* Parses "motor[41] reads planner/heartbeat", which may have spaces before it. */
static bool parse_edge(char *text, struct emstar_cycle_edge *edge)
{
	char *rest = text + strspn(text, " ");
	char *module = strsep(&rest, "[");
	const char *pid = strsep(&rest, " ");
	const char *verb = strsep(&rest, " ");

	if (!rest)
		return false;
	*edge = (struct emstar_cycle_edge){
		.module = unescape(module),
		.device = unescape(rest),
		.pid = (pid_t)strtol(pid, NULL, 10),
		.only_reads = strcmp(verb, "reads") == 0,
		.for_child = strcmp(verb, "child-needs") == 0,
	};
	return true;
}

static int complete(struct emstar_refusal_cells *cells, struct emstar_buf *edges)
{
	struct emstar_refusal_row *row = &cells->row;
	struct emstar_cycle_edge edge;

	row->is_current = row->state == EMSTAR_REFUSAL_LACKING || row->age < EMSTAR_REFUSAL_RECENT;
	row->stands = row->is_current && row->state != EMSTAR_REFUSAL_RESOLVED;
	for (; cells->cycle; row->nr_edges++) {
		if (!parse_edge(strsep(&cells->cycle, ","), &edge))
			return -EBADMSG;
		emstar_buf_append(edges, &edge, sizeof(edge));
	}
	return row->hops < row->nr_edges ? -EBADMSG : emstar_buf_error(edges);
}

int emstar_refusals_complete(const struct emstar_buf *rows, struct emstar_buf *edges)
{
	struct emstar_refusal_cells *all = (struct emstar_refusal_cells *)emstar_buf_data(rows);
	size_t count = emstar_buf_len(rows) / sizeof(*all);
	const struct emstar_cycle_edge *next;
	int err = 0;

	emstar_buf_reset(edges);
	for (size_t i = 0; i < count && !err; i++)
		err = complete(&all[i], edges);
	if (err)
		return err;

	/* The edges have their final address only now. */
	next = (const struct emstar_cycle_edge *)emstar_buf_data(edges);
	for (size_t i = 0; i < count; next += all[i++].row.nr_edges)
		all[i].row.edges = next;
	return 0;
}
