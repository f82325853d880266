// SPDX-License-Identifier: MIT
/*
 * A task has a frame that is larger than its stack and its guard together, and writes only to the
 * low end of it. Its parent's stack is the next one down, and has a pattern there.
 */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include <emstar/task.h>

#define KIB ((size_t)1024)

static __attribute__((noinline)) void use(char *bytes, size_t len, char value)
{
	memset(bytes, value, len);
	__asm__ volatile("" : : "r"(bytes) : "memory");
}

static int large(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	char frame[(64 + 64 + 16) * KIB];

	use(frame, 16, 'l');
	return 0;
}

static int parent(struct emstar_task *task, struct emstar_buf *reply, void *arg)
{
	char pattern[32 * KIB];

	use(pattern, sizeof(pattern), 'p');
	emstar_task_run(task, EMSTAR_OPTS(task, .fn = large, .name = "large"), NULL);
	if (memchr(pattern, 'l', sizeof(pattern)))
		puts("the frame overwrote another task's stack");
	return 0;
}

int main(void)
{
	struct emstar_board *board;

	prctl(PR_SET_DUMPABLE, 0);
	return emstar_board_new(EMSTAR_OPTS(board, .flags = EMSTAR_BOARD_REPORT_OVERFLOW),
				&board) ||
	       emstar_task_start(board, EMSTAR_OPTS(task, .fn = parent), NULL) ||
	       emstar_board_start(board) || emstar_board_wait_idle(board, EMSTAR_FOREVER);
}
