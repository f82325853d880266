// SPDX-License-Identifier: MIT
/* Which executor the calling thread runs, and whether the calling process may use a board. */
#include "loop/core.h"
#include "task/core.h"

_Thread_local struct emstar_executor *emstar_this_executor;

int emstar_board_check(const struct emstar_board *board)
{
	if (!board)
		return -EINVAL;
	return board->forks == emstar_forks ? 0 : -ECHILD;
}
