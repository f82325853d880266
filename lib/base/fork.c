// SPDX-License-Identifier: MIT
/* Counts forks, so that a child process can tell that it has inherited an object. */
#include <pthread.h>

#include "base/fork.h"

unsigned int emstar_forks;

static void count_fork(void)
{
	emstar_forks++;
}

/* Asking for the pid would cost a system call in every round and every constructor. */
__attribute__((constructor)) static void prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}
