/* SPDX-License-Identifier: MIT */
#ifndef GROWTH_H
#define GROWTH_H

#include <stdio.h>

#include <emstar/emstar.h>

#include "../race.h"

/* Each does its work once, at the global size, in a new process, and returns what that cost. */
int64_t reconnect_watches(void);
int64_t cancel_tasks(void);
int64_t watch_beside_20_opens(void);
int64_t watch_beside_more_opens(void);
int64_t start_system(void);

/* The CPU time of all the benchmark's processes so far, with the kernel's work for them */
int64_t cpu_time(void);

/* The name of a status in this work's own directory. It lasts until the next call. */
const char *status_name(long index);
extern char directory[];

void serve_status(const char *name, const char *text);

/* Starts `emstar VERB OPERAND`, and returns what it prints on both outputs. */
FILE *start_command(const char *verb, const char *operand);

/* Reads on until a line has @text in it. */
void await_line(FILE *output, const char *text);

#endif
