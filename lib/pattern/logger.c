// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/opts.h"
#include "base/text.h"
#include "dev/server.h"
#include "pattern/logger.h"

/* In the order of their numbers, from EMSTAR_LOG_CRIT */
#define LEVELS "critical|error|warning|notice|info|debug"

struct emstar_logger {
	struct emstar_option_server *level;
	struct emstar_log_stream stream;
};

static struct emstar_log_stream *_Atomic current;

static void sink(int level, const char *message, void *data)
{
	struct emstar_log_stream *stream = data;
	char *line = stream->record + sprintf(stream->record, "%s: ", emstar_log_level_name(level));
	char *end;
	int err;

	emstar_text_escape(line, message);
	end = strchr(line, '\0');
	*end = '\n';
	err = emstar_server_append(stream->server, stream->record, end + 1 - stream->record, 0);
	*end = '\0';
	if (err || !stream->quiet)
		emstar_log_stderr(level, line, NULL);
}

static int set_level(struct emstar_event *event, const struct emstar_scalar *value, void *data)
{
	emstar_log_set_level(EMSTAR_LOG_CRIT + value->integer);
	return EMSTAR_RENEW;
}

int emstar_logger_read_opts(struct emstar_logger_opts *opts, const struct emstar_logger_opts *given)
{
	int err = emstar_opts_read(opts, given);

	if (err)
		return err;
	if (!opts->name || !*opts->name ||
	    opts->flags & ~(EMSTAR_LOGGER_SAVED | EMSTAR_LOGGER_QUIET))
		return -EINVAL;
	return 0;
}

int emstar_log_stream_open(struct emstar_log_stream *stream, const struct emstar_logger_opts *opts,
			   struct emstar_option_opts *level)
{
	struct emstar_log_stream *none = NULL;
	char *name;
	int err;

	if (!atomic_compare_exchange_strong(&current, &none, stream))
		return -EBUSY;
	if (asprintf(&name, "%s-level", opts->name) < 0)
		return -ENOMEM;
	stream->level_name = name;
	stream->quiet = opts->flags & EMSTAR_LOGGER_QUIET;
	err = emstar_server_create_logged(
		EMSTAR_OPTS(server, .name = opts->name, .kind = EMSTAR_STREAM,
			    .flags = EMSTAR_DEV_PASSIVE, .max_size = EMSTAR_LOG_RECORD_MAX,
			    .ring_size = opts->ring_size, .mode = opts->mode,
			    .dir_mode = opts->dir_mode),
		&stream->server);
	if (err)
		return err;
	emstar_log_set_sink(sink, stream);

	*level = (struct emstar_option_opts){
		.size = sizeof(*level),
		.name = opts->level_name ?: name,
		.param = { .type = EMSTAR_PARAM_CHOICE,
			   .initial = emstar_log_level_name(emstar_log_get_level()),
			   .choices = LEVELS },
		.change = set_level,
		.directory = opts->directory,
		.mode = opts->mode,
		.dir_mode = opts->dir_mode,
		.flags = opts->flags & EMSTAR_LOGGER_SAVED ? EMSTAR_OPTION_SAVED : 0,
	};
	return 0;
}

void emstar_log_stream_close(struct emstar_log_stream *stream)
{
	if (atomic_load(&current) != stream)
		return;
	if (stream->server)
		emstar_log_set_sink(NULL, NULL);
	emstar_server_destroy(stream->server);
	free(stream->level_name);
	atomic_store(&current, NULL);
}

int emstar_logger_create(const struct emstar_logger_opts *given, struct emstar_logger **loggerp)
{
	struct emstar_option_opts level;
	struct emstar_logger_opts opts;
	struct emstar_logger *logger;
	int err = emstar_logger_read_opts(&opts, given);

	*loggerp = NULL;
	if (err)
		return err;
	logger = calloc(1, sizeof(*logger));
	if (!logger)
		return -ENOMEM;
	err = emstar_log_stream_open(&logger->stream, &opts, &level);
	if (!err)
		err = emstar_option_server_create(&level, &logger->level);
	if (err)
		emstar_logger_destroy(logger);
	else
		*loggerp = logger;
	return err;
}

void emstar_logger_destroy(struct emstar_logger *logger)
{
	if (!logger)
		return;
	emstar_option_server_destroy(logger->level);
	emstar_log_stream_close(&logger->stream);
	free(logger);
}

int emstar_logger_get_fd(const struct emstar_logger *logger)
{
	return emstar_option_server_get_fd(logger->level);
}

int emstar_logger_process(struct emstar_logger *logger)
{
	return emstar_option_server_process(logger->level);
}
