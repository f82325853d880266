/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_LOG_H
#define EMSTAR_LOG_H

#include <stdarg.h>

#include <emstar/base.h>

EMSTAR_BEGIN_DECLS

/* The longest message, in bytes. A longer message is truncated and ends in "...". */
#define EMSTAR_LOG_MAX 2048

/**
 * enum emstar_log_level - how much a message matters; the numbers are those of syslog
 * @EMSTAR_LOG_CRIT: the program cannot go on
 * @EMSTAR_LOG_ERROR: something failed
 * @EMSTAR_LOG_WARNING: something may be wrong
 * @EMSTAR_LOG_NOTICE: normal, but worth a look
 * @EMSTAR_LOG_INFO: normal; the last level shown by default
 * @EMSTAR_LOG_DEBUG: for the program's author
 */
enum emstar_log_level {
	EMSTAR_LOG_CRIT = 2,
	EMSTAR_LOG_ERROR = 3,
	EMSTAR_LOG_WARNING = 4,
	EMSTAR_LOG_NOTICE = 5,
	EMSTAR_LOG_INFO = 6,
	EMSTAR_LOG_DEBUG = 7,
};

/**
 * typedef emstar_log_fn - a sink for messages
 * @level: an &enum emstar_log_level
 * @message: borrowed; it has no final newline
 * @data: as given to emstar_log_set_sink()
 *
 * Called on the thread that logs, one call at a time. What a sink itself logs goes to standard
 * error, and so does what the library logs as the process exits.
 */
typedef void (*emstar_log_fn)(int level, const char *message, void *data);

/**
 * emstar_log() - log a message
 * @level: an &enum emstar_log_level
 * @format: as for printf(); no newline is needed
 * @...: its arguments
 *
 * By default the message goes to standard error in one write, as "program: level: message".
 *
 * Context: Any thread. It does not allocate, and leaves errno as it was.
 */
EMSTAR_EXPORT void emstar_log(int level, const char *format, ...) EMSTAR_PRINTF(2, 3);

/**
 * emstar_vlog() - log a message, from a va_list
 * @level: an &enum emstar_log_level
 * @format: as for vprintf()
 * @args: its arguments
 */
EMSTAR_EXPORT void emstar_vlog(int level, const char *format, va_list args) EMSTAR_PRINTF(2, 0);

/**
 * emstar_log_set_level() - choose which messages the process logs
 * @level: the least important &enum emstar_log_level to keep
 */
EMSTAR_EXPORT void emstar_log_set_level(int level);

/**
 * emstar_log_get_level() - ask which messages the process logs
 *
 * Return: The least important level that is kept.
 */
EMSTAR_EXPORT int emstar_log_get_level(void);

/**
 * emstar_log_level_name() - name a level
 * @level: an &enum emstar_log_level; other numbers count as the nearest one
 *
 * Return: A static string, such as "warning".
 */
EMSTAR_EXPORT const char *emstar_log_level_name(int level);

/**
 * emstar_log_set_sink() - send the process's messages somewhere else
 * @sink: the new sink, or NULL for standard error
 * @data: passed to @sink; stays the caller's
 *
 * Once this returns, no other thread is still running the old sink.
 */
EMSTAR_EXPORT void emstar_log_set_sink(emstar_log_fn sink, void *data);

/**
 * emstar_log_stderr() - the default sink, for other sinks to pass messages on to
 * @level: an &enum emstar_log_level
 * @message: borrowed
 * @data: not used
 */
EMSTAR_EXPORT void emstar_log_stderr(int level, const char *message, void *data);

EMSTAR_END_DECLS

#endif
