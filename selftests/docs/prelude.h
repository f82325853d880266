/* SPDX-License-Identifier: MIT */
/* What every fragment of the manual may take for granted. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include <emstar/emstar.h>

struct emstar_loop *loop;
int err;
