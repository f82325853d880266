/* SPDX-License-Identifier: MIT */
#ifndef INIT_H
#define INIT_H

#include <stdnoreturn.h>

#include "../exec.h"
#include "../plan.h"
#include "cli/alloc.h"
#include "cli/output.h"
#include "supervisor/state.h"

/* main.c: an fd of the simulator's driver */
extern int driver;

void report(enum sim_report_type type, int value);

/* So that this process can signal one that spins, whatever its priority. Children do not get it. */
void raise_priority(void);

/* Fails the simulation, once the cause has been said. */
noreturn void give_up(void);

/* Returns @result. If it is negative, says "cannot WHAT" with errno, and fails the simulation. */
int check(int result, const char *what, ...) EMSTAR_PRINTF(2, 3);

/* filesystem.c */
void set_up_files(const struct plan *plan);
void mount_sysfs(void);
void mount_devices(const struct plan *plan);
void write_file(const char *path, const char *text);

/* Returns the command's variable, if it begins with a slash. */
const char *find_variable(const struct plan *plan, const char *name);

/* nodes.c: the interface that leads from one node's bridge to another's */
#define LINK_NAME "from%dto%d"

void raise_loopback(void);
void set_up_nodes(const struct plan *plan);

/* Gives @script to `PROGRAM -batch -` and frees it. If that fails, so does the simulation. */
void run_batch(const char *program, struct emstar_buf *script);

/* links.c: in the network namespace of the links. It closes @ready once they are shaped. */
noreturn void serve_links(const struct plan *plan, int ready);

/* session.c: runs the command, and reports its end. */
noreturn void lead_session(const struct plan *plan);

/* command.c */
noreturn void become_command(const struct plan *plan, int terminal);

#endif
