/* SPDX-License-Identifier: MIT */
/* What tests of the library need around them. A helper that fails ends its process. */
#ifndef EMSTAR_SELFTESTS_RIG_H
#define EMSTAR_SELFTESTS_RIG_H

#include <emstar/client.h>
#include <emstar/server.h>

/* An empty tmpfs, and the emstar mount in it */
#define RIG_DIR "/tmp/rig"
#define RIG_ROOT RIG_DIR "/root"
#define RIG_USER 4242

/* For children and threads, where the harness's assertions do not work */
#define RIG_CHECK(condition) ((condition) ? (void)0 : rig_fail(__FILE__, __LINE__, #condition))

_Noreturn void rig_fail(const char *file, int line, const char *condition);

/* Gives this process and its children a mount of their own, as $EMSTAR_ROOT. */
void rig_mount(void);
void rig_drop_privileges(void);

/* Runs @fn in a child, which dies with this process. */
pid_t rig_fork(void (*fn)(void *arg), void *arg);
/* Returns the child's wait status, which is 0 if its function returned. */
int rig_join(pid_t pid);
void rig_kill(pid_t pid);
/* A child stops itself with rig_pause(); rig_await() waits for that, and rig_resume() undoes it. */
void rig_pause(void);
void rig_await(pid_t pid);
void rig_resume(pid_t pid);
void rig_stop(pid_t pid);
/* Waits until a process or thread is asleep. */
void rig_await_sleep(pid_t pid);

/* Return revents: after waiting for some, and at once. */
short rig_poll(int fd, short events);
short rig_peek(int fd, short events);

struct emstar_server *rig_create(const struct emstar_server_opts *opts);
struct emstar_client *rig_open(const char *name, uint32_t access);

/*
 * Starts a child that serves a device, and returns once it exists. It echoes, except for:
 *
 *   fail N	fails with errno N; a request device also replies "why"
 *   hold ...	is left unanswered
 *   release	first answers those held, newest first, each with its own label's value
 *   report	first reports "half"
 *   count	replies with the number of such requests so far
 *   exit	ends the server with no answer
 */
pid_t rig_serve(const struct emstar_server_opts *opts);

#endif
