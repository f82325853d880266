/* SPDX-License-Identifier: MIT */
/* What a logger is, with a loop or without: the stream, and the sink that feeds it. */
#ifndef EMSTAR_PATTERN_LOGGER_H
#define EMSTAR_PATTERN_LOGGER_H

#include <emstar/logger.h>
#include <emstar/option.h>
#include <emstar/server.h>

#define EMSTAR_LOG_RECORD_MAX (sizeof("critical: \n") + 4 * EMSTAR_LOG_MAX)

struct emstar_log_stream {
	struct emstar_server *server;
	char *level_name;
	bool quiet;
	char record[EMSTAR_LOG_RECORD_MAX]; /* the sink's, whose calls come one at a time */
};

int emstar_logger_read_opts(struct emstar_logger_opts *opts,
			    const struct emstar_logger_opts *given);

/*
 * Takes over the process's log, and describes the option that the holder is to make for the level.
 * @stream starts zeroed, and needs closing after a failure too.
 */
int emstar_log_stream_open(struct emstar_log_stream *stream, const struct emstar_logger_opts *opts,
			   struct emstar_option_opts *level);
void emstar_log_stream_close(struct emstar_log_stream *stream);

#endif
