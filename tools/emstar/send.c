// SPDX-License-Identifier: MIT
/* One request and its answer, for call and set. */

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/alloc.h"
#include "cli/output.h"
#include "connect.h"
#include "send.h"

struct sending {
	const char *name;
	struct words text;
	bool no_newline;
	int64_t timeout;
};

static void join_words(struct emstar_buf *request, const struct sending *sending)
{
	for (int i = 0; i < sending->text.count; i++)
		emstar_buf_printf(request, "%s%s", i ? " " : "", sending->text.word[i]);
	if (!sending->no_newline)
		emstar_buf_puts(request, "\n");
}

/* Stops once the buffer is full, since the input may have no end. */
static int read_input(struct emstar_buf *request)
{
	char chunk[BUFSIZ];

	if (isatty(STDIN_FILENO))
		say("reading the request from the terminal; end it with Ctrl-D");
	while (!feof(stdin) && !emstar_buf_error(request)) {
		size_t len = fread(chunk, 1, sizeof(chunk), stdin);

		if (ferror(stdin))
			return fail("cannot read standard input: %m");
		emstar_buf_append(request, chunk, len);
	}
	return EXIT_SUCCESS;
}

static int compose(struct emstar_buf *request, const struct sending *sending, size_t limit)
{
	const struct words *text = &sending->text;

	if (text->count > 1 || (text->count && strcmp(text->word[0], "-")))
		join_words(request, sending);
	else if (read_input(request))
		return EXIT_FAILURE;

	if (emstar_buf_error(request) == -EMSGSIZE)
		return fail("cannot call %s: the request is longer than its limit of %zu bytes; "
			    "send less, or give the server a larger maximum size",
			    sending->name, limit);
	if (emstar_buf_error(request))
		must(NULL);
	return EXIT_SUCCESS;
}

/* Bytes for programs stay exact, but a prompt or a message should start on a line of its own. */
static void print_reply(FILE *to, const struct emstar_result *result)
{
	const char *reply = result->data;

	if (!result->len)
		return;
	fwrite(reply, 1, result->len, to);
	if (reply[result->len - 1] != '\n' && (to == stderr || isatty(fileno(to))))
		fputc('\n', to);
}

static int exchange(struct emstar_client *client, const struct emstar_buf *request,
		    const struct sending *sending)
{
	struct emstar_result result;

	if (!emstar_client_call(client, emstar_buf_data(request), emstar_buf_len(request),
				sending->timeout, &result)) {
		print_reply(stdout, &result);
		return flush_output();
	}
	print_reply(stderr, &result);
	return fail_explained(EMSTAR_OPTS(explain, .name = sending->name,
					  .action = EMSTAR_ACTION_CALL, .error = result.error,
					  .result_flags = result.flags));
}

static int send_to(struct emstar_client *client, const struct sending *sending)
{
	size_t limit = emstar_client_get_info(client)->max_size;
	struct emstar_buf *request;
	int status;

	if (emstar_buf_new(limit, &request))
		must(NULL);
	status = compose(request, sending, limit) ?: exchange(client, request, sending);
	emstar_buf_free(request);
	return status;
}

int send_request(const struct verb *verb, uint32_t access, int argc, char **argv)
{
	struct sending sending = {};
	const struct flag flags[] = {
		{ "no-newline", 'n', NULL, take_switch, &sending.no_newline,
		  "add no newline to the words" },
		{ "timeout", 't', "TIME", take_deadline, &sending.timeout,
		  "how long to wait for the answer (default: the device's)" },
		{},
	};
	struct words operands = parse_args(verb, flags, argc, argv).operands;
	struct emstar_client *client;
	int status;

	sending.name = operands.word[0];
	sending.text = (struct words){ operands.word + 1, operands.count - 1 };
	client = connect_to(sending.name, access);
	if (!client)
		return EXIT_FAILURE;
	status = send_to(client, &sending);
	emstar_client_close(client);
	return status;
}
