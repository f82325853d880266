// SPDX-License-Identifier: MIT
/*
 * A server that echoes each request and logs "ran NUMBER", and a caller that logs:
 *
 *	made NUMBER
 *	result NUMBER ERRNO IS_DELIVERED
 *	damaged NUMBER			the call succeeded, with a reply that is not its own
 */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <emstar/call.h>
#include <emstar/request.h>

#include "workload.h"

#define DEADLINE EMSTAR_SEC(5)
#define TEXT_SIZE 24

static struct emstar_event *caller;

static int on_request(struct emstar_event *event, const struct emstar_msg *msg,
		      struct emstar_buf *reply, void *data)
{
	note("ran %s", (const char *)msg->data);
	emstar_buf_printf(reply, "%s", (const char *)msg->data);
	return EMSTAR_RENEW;
}

void answer_start(void)
{
	must(emstar_request_add(
		     loop, EMSTAR_OPTS(request, .name = options.name, .handler = on_request), NULL),
	     options.name);
}

static size_t request_text(char *text, uint64_t number)
{
	return (size_t)snprintf(text, TEXT_SIZE, "%" PRIu64, number);
}

static void on_result(struct emstar_label me, struct emstar_label you,
		      const struct emstar_result *result, void *data)
{
	char text[TEXT_SIZE];
	size_t len = request_text(text, me.value);

	if (!result->error && (result->len != len || memcmp(result->data, text, len) != 0))
		note("damaged %s", text);
	note("result %s %d %d", text, -result->error, !!(result->flags & EMSTAR_RESULT_DELIVERED));
}

static void send_call(uint64_t number)
{
	struct emstar_cont cont = { .fn = on_result, .me = { .value = number } };
	char text[TEXT_SIZE];
	size_t len = request_text(text, number);

	note("made %s", text);
	must(emstar_call_send(caller, text, len, options.timeout ?: DEADLINE, cont, NULL),
	     options.name);
}

void call_start(void)
{
	must(emstar_call_add(loop, EMSTAR_OPTS(call, .name = options.name), &caller), options.name);
	repeat(send_call);
}
