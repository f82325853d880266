// SPDX-License-Identifier: MIT
/* The life of a server of any kind: its device, its dependencies and its end. */

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

#include <emstar/module.h>

#include "cli/alloc.h"
#include "cli/loop.h"
#include "serve.h"

#define MAX_SIZE_LIMIT (1 << 20)

struct dependency {
	struct dependency *next;
	struct serving *serving;
	const char *name;
	bool tried;
	bool down;
};

static struct emstar_loop *_Atomic signalled_loop;

const char *take_dependency(const char *text, void *to)
{
	struct serving *serving = to;
	struct dependency **last = &serving->dependencies;

	if (!*text)
		return "the name of a device";
	while (*last)
		last = &(*last)->next;
	*last = must(malloc(sizeof(**last)));
	**last = (struct dependency){ .serving = serving, .name = text };
	serving->untried++;
	return NULL;
}

const char *take_mode(const char *text, void *to)
{
	char *end;
	long mode = strtol(text, &end, 8);

	if (*end || mode < 1 || mode > 0777)
		return "permissions in octal, from 1 to 777";
	*(uint32_t *)to = mode;
	return NULL;
}

bool parse_size(const char *text, size_t least, size_t most, size_t *size)
{
	char *end;
	long number = strtol(text, &end, 10);
	int shift = !strcasecmp(end, "m") ? 20 : !strcasecmp(end, "k") ? 10 : 0;

	if ((*end && !shift) || number < 1 || (size_t)number > most >> shift)
		return false;
	*size = (size_t)number << shift;
	return *size >= least;
}

const char *take_max_size(const char *text, void *to)
{
	if (!parse_size(text, 1, MAX_SIZE_LIMIT, to))
		return "a number of bytes such as 4096 or 256k, up to 1m";
	return NULL;
}

static void on_signal(int signo)
{
	emstar_loop_quit(signalled_loop, EXIT_SUCCESS);
}

static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal }, hangup;

	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGQUIT, &action, NULL);
	/* Leave nohup its effect. */
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	/* That no one reads the messages is no reason to stop serving. */
	signal(SIGPIPE, SIG_IGN);
}

/* Ready only when every dependency has been tried, so that a refused one is a failure to start. */
static int on_report(struct emstar_event *link, const struct emstar_report *report, void *data)
{
	struct dependency *dependency = data;
	struct serving *serving = dependency->serving;

	if (tell_report(link, report, &dependency->down) == EMSTAR_DONE)
		return EMSTAR_DONE;
	if (!dependency->tried && !--serving->untried)
		emstar_module_ready(serving->loop);
	dependency->tried = true;
	return EMSTAR_RENEW;
}

static int connect_dependencies(struct serving *serving)
{
	for (struct dependency *each = serving->dependencies; each; each = each->next) {
		int err = emstar_link_add(serving->loop,
					  EMSTAR_OPTS(link, .name = each->name, .report = on_report,
						      .data = each),
					  NULL);

		if (check_client(each->name, err))
			return EXIT_FAILURE;
	}
	if (!serving->dependencies)
		emstar_module_ready(serving->loop);
	return EXIT_SUCCESS;
}

/* A chmod afterwards would let a client see the device before it has its mode. */
static int create_exactly(struct serving *serving, int (*create)(void *data), void *data)
{
	mode_t mask = umask(0);
	int status;

	/* The owner keeps its rights, since a mode of 0 would stand for the library's default. */
	serving->mode = serving->mode ?: (0666 & ~mask) | S_IRUSR;
	serving->dir_mode = (0777 & ~mask) | S_IRWXU;
	status = create(data);
	umask(mask);
	return status;
}

static void free_dependencies(struct serving *serving)
{
	while (serving->dependencies) {
		struct dependency *first = serving->dependencies;

		serving->dependencies = first->next;
		free(first);
	}
}

int serve(struct serving *serving, int (*create)(void *data), void *data)
{
	int status = EXIT_FAILURE;

	serving->loop = new_loop();
	signalled_loop = serving->loop;
	catch_signals();
	if (serving->loop && !create_exactly(serving, create, data) &&
	    !connect_dependencies(serving))
		status = run_loop(serving->loop, EMSTAR_FOREVER);

	signalled_loop = NULL;
	emstar_loop_free(serving->loop);
	free_dependencies(serving);
	return status;
}
