/* SPDX-License-Identifier: MIT */
/* A system file that has been read and checked. docs/system-file.md describes the format. */
#ifndef SUPERVISOR_CONFIG_SYSTEM_H
#define SUPERVISOR_CONFIG_SYSTEM_H

#include <emstar/base.h>

#include "process.h"

#define SYSTEM_FILE_MAX (16 << 20)
#define SYSTEM_LINE_MAX (1 << 20)
#define SYSTEM_MODULES_MAX 65536
#define SYSTEM_NAME_MAX 255
#define SYSTEM_HOURS_MAX 10000

/* Fits any message of system_load(), except that a very long path is truncated */
#define SYSTEM_ERROR_MAX 8192

enum module_ready {
	READY_NOTIFY,
	READY_STARTED,
	READY_DEVICE,
};

enum module_restart {
	RESTART_ALWAYS,
	RESTART_ON_FAILURE,
	RESTART_NEVER,
};

enum module_output {
	OUTPUT_TERMINAL,
	OUTPUT_PIPE,
};

/* Indices into the system's modules, ascending and with no repeats */
struct module_list {
	size_t *index;
	size_t count;
};

/**
 * struct module - one section of the file, with defaults filled in; owned by its system
 * @name: its name, which is safe to use as one component of a device's name
 * @line: where its section begins
 * @argv: at least one word, ended by NULL. argv[0] is absolute, or has no slash and is to be
 *        looked for in PATH.
 * @needs: the modules that it needs, which all come before it
 * @dependents: the modules that need it, which all come after it
 * @ready: what shows that it is ready
 * @ready_device: for READY_DEVICE, a device name as the other verbs accept it; otherwise NULL
 * @restart: when it is started again
 * @start_timeout: nanoseconds, at least a millisecond; EMSTAR_FOREVER for no limit
 * @stop_timeout: likewise
 * @watchdog: nanoseconds, at least a millisecond; 0 for no watchdog
 * @user: a name or a number, which has not been looked up; or NULL
 * @groups: likewise, each once, sorted and ended by NULL; never NULL itself
 * @process: its scheduling and its limits
 * @directory: its working directory, absolute; by default the one that holds the file
 * @output: what its standard output and error are
 * @keep_devices: it has an fd store
 * @env: "NAME=value", each name once, sorted by name and ended by NULL; never NULL itself
 */
struct module {
	char *name;
	int line;
	char **argv;
	struct module_list needs;
	struct module_list dependents;
	enum module_ready ready;
	char *ready_device;
	enum module_restart restart;
	int64_t start_timeout;
	int64_t stop_timeout;
	int64_t watchdog;
	char *user;
	char **groups;
	struct process_settings process;
	char *directory;
	enum module_output output;
	bool keep_devices;
	char **env;
};

/**
 * struct system - the modules of a file
 * @modules: in start order
 * @count: at least 1
 * @names: private: maps a module's name to its section
 * @memory: private: the allocations that the system's pointers point into
 */
struct system {
	struct module *modules;
	size_t count;
	struct lh_table *names;
	struct system_block *memory;
};

/*
 * Loads the file at @path. Returns a system that the caller frees with system_free(). On failure,
 * returns NULL with one line in @error, such as "robot.ini:7: unknown key 'neds'". It looks at no
 * other file, so it does not check that programs or directories exist.
 */
struct system *system_load(const char *path, char error[SYSTEM_ERROR_MAX]);

/* @system may be NULL. */
void system_free(struct system *system);

/* Returns the module of that name, or NULL. Takes constant time. */
const struct module *system_find(const struct system *system, const char *name);

/*
 * Returns whether @a of @system_a and @b of @system_b have the same definition. It ignores
 * spelling, comments, the position in the file, the dependents, and the order of keys, needs,
 * groups and variables.
 */
bool system_same_module(const struct system *system_a, const struct module *a,
			const struct system *system_b, const struct module *b);

#endif
