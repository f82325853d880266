/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_LOGGER_H
#define EMSTAR_LOGGER_H

#include <emstar/event.h>
#include <emstar/log.h>

EMSTAR_BEGIN_DECLS

/**
 * DOC: Log devices
 *
 * While a process has a logger, each message that any of its threads passes to emstar_log() goes to
 * standard error and to a passive stream device, at once and with no help from the loop. Each
 * message is one record and one line, "level: message\n", in which line ends and other control
 * characters are written as \n, \r or \xHH. An option device sets the log level.
 *
 * A logger installs itself with emstar_log_set_sink(), so a process can have only one. When the
 * logger ends, messages go to standard error again, and the level stays as it was last set.
 */

/**
 * enum emstar_logger_flags - how a logger behaves
 * @EMSTAR_LOGGER_SAVED: the level is saved across restarts, as with EMSTAR_OPTION_SAVED
 * @EMSTAR_LOGGER_QUIET: a message goes to standard error only if the stream cannot take it
 */
enum emstar_logger_flags {
	EMSTAR_LOGGER_SAVED = 1 << 0,
	EMSTAR_LOGGER_QUIET = 1 << 1,
};

/**
 * struct emstar_logger_opts - options for emstar_logger_add() and emstar_logger_create()
 * @size: the size of this structure, which EMSTAR_OPTS() sets
 * @event: the options that all events share; not used without a loop
 * @name: the stream; its directories are made as needed
 * @level_name: the option device that sets the level; NULL means @name followed by "-level". Its
 *              choices are the names from emstar_log_level_name(), and its default is
 *              emstar_log_get_level().
 * @directory: where a saved level is kept, as in &struct emstar_option_opts
 * @ring_size: the bytes that the stream keeps, from 32 KiB to 64 MiB; 0 means 256 KiB
 * @mode: permission bits of both devices, less the umask as in open(2); 0 means 0666
 * @dir_mode: the same for the directories that have to be created; 0 means 0777
 * @flags: a set of &enum emstar_logger_flags
 */
struct emstar_logger_opts {
	size_t size;
	struct emstar_event_opts event;
	const char *name;
	const char *level_name;
	const char *directory;
	size_t ring_size;
	uint32_t mode;
	uint32_t dir_mode;
	uint64_t flags;
};

/**
 * emstar_logger_add() - give the process a log device until the event ends
 * @loop: the loop
 * @opts: options
 * @ref: the address of the owner's reference, or NULL
 *
 * Return: As emstar_option_add(), or -EBUSY if the process already has a logger.
 */
EMSTAR_EXPORT int emstar_logger_add(struct emstar_loop *loop, const struct emstar_logger_opts *opts,
				    struct emstar_event **ref);

/* A logger with no loop. Any thread may log, but only one at a time may call these functions. */
struct emstar_logger;

/**
 * emstar_logger_create() - give the process a log device, to be served from any loop
 * @opts: options
 * @logger: receives the logger, which the caller frees with emstar_logger_destroy(); NULL on
 *          failure
 *
 * Return: As emstar_logger_add().
 */
EMSTAR_EXPORT int emstar_logger_create(const struct emstar_logger_opts *opts,
				       struct emstar_logger **logger);

/**
 * emstar_logger_destroy() - end a logger and free it; other threads may go on logging
 * @logger: the logger, or NULL
 */
EMSTAR_EXPORT void emstar_logger_destroy(struct emstar_logger *logger);

/**
 * emstar_logger_get_fd() - get the fd of the level's option, to poll for POLLIN, level-triggered
 * @logger: the logger
 *
 * Return: The fd, borrowed.
 */
EMSTAR_EXPORT int emstar_logger_get_fd(const struct emstar_logger *logger);

/**
 * emstar_logger_process() - answer one batch of waiting writes to the level, if there are any
 * @logger: the logger
 *
 * Return: As emstar_option_server_process().
 */
EMSTAR_EXPORT int emstar_logger_process(struct emstar_logger *logger);

EMSTAR_END_DECLS

#endif
