/* SPDX-License-Identifier: MIT */
/* The core of a logger, with or without a loop: the stream device, and the sink that feeds it. */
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
	char record[EMSTAR_LOG_RECORD_MAX]; /* the sink's buffer; its calls never overlap */
};

int emstar_logger_read_opts(struct emstar_logger_opts *opts,
			    const struct emstar_logger_opts *given);

/*
 * Sends the process's log to a new stream device. Fills in @level, with which the caller must
 * create the option device for the log level. @stream must start zeroed, and must be closed even
 * after a failure.
 */
int emstar_log_stream_open(struct emstar_log_stream *stream, const struct emstar_logger_opts *opts,
			   struct emstar_option_opts *level);
void emstar_log_stream_close(struct emstar_log_stream *stream);

#endif
