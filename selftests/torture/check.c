// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "torture.h"

struct score *score;

void *share(int fd, size_t size, bool fresh)
{
	void *memory;

	if (fresh) {
		int made = must(memfd_create("torture", MFD_CLOEXEC));

		must(ftruncate(made, size));
		must(dup2(made, fd));
		close(made);
	}
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	must(memory == MAP_FAILED ? -1 : 0);
	return memory;
}

/* One write and no lock, since this process may be killed at any moment. */
void broken(const char *format, ...)
{
	char line[256] = "broken: ";
	size_t len = strlen(line);
	va_list args;

	va_start(args, format);
	vsnprintf(line + len, sizeof(line) - len - 1, format, args);
	va_end(args);
	len = strlen(line);
	line[len++] = '\n';

	score->failures++;
	must(write(STDERR_FILENO, line, len));
	_exit(1);
}

const char *error_name(long result)
{
	return result < 0 ? strerrorname_np(-result) ?: "an unknown error" : "success";
}

long allow_errors(long result, const char *what, const int *errors)
{
	while (*errors && *errors != -result)
		errors++;
	check(result >= 0 || *errors, "%s gave %s", what, error_name(result));
	return result;
}

static void on_signal(int number)
{
}

void catch_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal };
	sigset_t none;

	must(sigaction(INTERRUPT, &action, NULL));
	action.sa_flags = SA_RESTART;
	must(sigaction(RESTART, &action, NULL));
	sigemptyset(&none);
	must(sigprocmask(SIG_SETMASK, &none, NULL));
}

void put_down(pid_t pid)
{
	int64_t since = now();
	int status;

	must(kill(pid, SIGKILL));
	while (!must(waitpid(pid, &status, WNOHANG))) {
		check(now() - since < FOREVER, "process %d cannot be killed", pid);
		usleep(1000);
	}
	check(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL,
	      "process %d ended by itself, with wait status %#x", pid, status);
}
