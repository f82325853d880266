/* SPDX-License-Identifier: MIT */
#ifndef SUPERVISOR_CONFIG_DRAFT_H
#define SUPERVISOR_CONFIG_DRAFT_H

/* A system that is being loaded. A function that returns false or NULL has written @error. */

#include "cli/args.h"
#include "system.h"

#define SECTION_KEYS 11

/* Quotes the file's text in a message, and leaves room for what follows. */
#define QUOTED "'%.255s'"

/* Text that is pasted from a web page may have these, and they look like ordinary spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_BREAK_SPACE_ERROR "there is a no-break space, U+00A0: use a plain one"

/* One allocation. All of them are freed together, with the system. */
struct system_block {
	struct system_block *next;
	max_align_t bytes[];
};

/* A word of "needs" or of "env" */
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
 * struct section - a module as the file has it
 * @module: all but its lists of other modules
 * @next: the next in the file
 * @needs: names, which may be unknown or repeated
 * @variables: "NAME=value"
 * @key_lines: where each key was given, or 0
 * @visit: how far the search for the start order has come with it
 * @needed_by: while it is on the search's path, the section before it there
 * @current_need: likewise, the need by which the path goes on
 * @position: once it is placed, its index in the start order
 */
struct section {
	struct module module;
	struct section *next;
	struct word_list needs;
	struct word_list variables;
	int key_lines[SECTION_KEYS];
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
 * @path: of the file, as it was given
 * @directory: the file's, absolute
 * @line: the line that an error is about, or 0 for the whole file
 * @error: empty until there is one
 * @first: the first section
 * @last: the one being read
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
 * Returns the comma or semicolon by which @value, which split_words() has accepted, joins two
 * variables in one word, as A="1",B="2" does; or NULL.
 */
const char *find_joined_variables(const char *value);

/* order.c */
bool draft_order(struct draft *draft);

#endif
