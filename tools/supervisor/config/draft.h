/* SPDX-License-Identifier: MIT */
/*
 * A draft is a system that is still being loaded. A function here that fails returns false or NULL,
 * and leaves a message in the draft's @error.
 */
#ifndef SUPERVISOR_CONFIG_DRAFT_H
#define SUPERVISOR_CONFIG_DRAFT_H

#include "cli/args.h"
#include "system.h"

#define SECTION_KEYS 16

/* Quotes text from the file in a message. It is cut short so that the rest of the message fits. */
#define QUOTED "'%.255s'"

/* Text pasted from a web page may contain no-break spaces, which look like ordinary ones. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_BREAK_SPACE_ERROR "there is a no-break space, U+00A0: use a plain one"

/* One allocation. All of them are freed together, with the system. */
struct system_block {
	struct system_block *next;
	max_align_t bytes[];
};

/* One word from the value of "needs", "groups" or "env", with the line that it is on */
struct word_entry {
	struct word_entry *next;
	char *text;
	int line;
};

struct word_list {
	struct word_entry *first;
	struct word_entry *last;
	size_t count;
};

/**
 * struct section - a module as it is written in the file
 * @module: the module, except for its lists of needs and dependents
 * @next: the next section in the file
 * @needs: the names of the modules that it needs, which may be unknown or repeated
 * @variables: "NAME=value"
 * @groups: names and numbers, which may be repeated
 * @key_lines: for each key, the line that set it, or 0
 * @limit_lines: likewise for each limit
 * @visit: its state in the depth-first search that finds the start order
 * @needed_by: while it is ON_PATH, the previous section on the search's path
 * @current_need: while it is ON_PATH, the need that the search is following
 * @position: once it is PLACED, its index in the start order
 */
struct section {
	struct module module;
	struct section *next;
	struct word_list needs;
	struct word_list variables;
	struct word_list groups;
	int key_lines[SECTION_KEYS];
	int limit_lines[LIMIT_KINDS];
	enum {
		UNSEEN,
		ON_PATH,
		PLACED
	} visit;
	struct section *needed_by;
	const struct word_entry *current_need;
	size_t position;
};

/**
 * struct draft - the state of system_load()
 * @system: owns all memory. Its count is that of the sections so far.
 * @path: the file's path, as it was given
 * @directory: the absolute path of the file's directory
 * @line: the line that an error is about, or 0 for the whole file
 * @error: the error message; empty until something fails
 * @first: the first section
 * @last: the section that is being read
 */
struct draft {
	struct system *system;
	const char *path;
	char *directory;
	int line;
	char *error;
	struct section *first;
	struct section *last;
};

/* draft.c */
bool draft_fail(struct draft *draft, const char *format, ...) EMSTAR_PRINTF(2, 3);
void *draft_alloc(struct draft *draft, size_t size); /* zeroed */
char *draft_copy(struct draft *draft, const char *text, size_t len);
struct section *system_section(const struct system *system, const char *name);

/* read.c */
bool draft_read(struct draft *draft);

/* keys.c: these work on the last section. */
void section_set_defaults(struct draft *draft);
bool section_set(struct draft *draft, const char *key, const char *value);
bool section_finish(struct draft *draft);

/* words.c */
bool split_words(struct draft *draft, const char *value, struct words *words);

/*
 * Detects two variables that are joined into one word by a comma or a semicolon, as in A="1",B="2".
 * Returns a pointer to that separator, or NULL. split_words() must have accepted @value.
 */
const char *find_joined_variables(const char *value);

/* order.c */
bool draft_order(struct draft *draft);

#endif
