// SPDX-License-Identifier: MIT
/*
 * The full-screen view of "emstar top" and "emstar plot". It uses only escape sequences that any
 * modern terminal either supports or ignores.
 */

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <emstar/fd.h>
#include <emstar/notify.h>

#include "loop.h"
#include "output.h"
#include "text.h"
#include "screen.h"

/* ENTER switches to the alternate screen, with no cursor and no wrapping. LEAVE undoes that. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_LINE "\033[%zuH\033[K"

static struct termios saved_modes;
static volatile sig_atomic_t terminal_is_set_up;
static struct emstar_event *redraw;
static struct emstar_event *_Atomic signalled_redraw;

bool screen_exists(void)
{
	return isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "", "dumb");
}

static void set_up_terminal(void)
{
	struct termios modes;

	/* In the background, this stops the process until it is brought to the foreground. */
	tcdrain(STDOUT_FILENO);
	if (!terminal_is_set_up) {
		tcgetattr(STDOUT_FILENO, &saved_modes);
		terminal_is_set_up = true;
		fputs(ENTER, stdout);
	}
	/* Set the modes each time, since a shell restores its own after a SIGSTOP. */
	modes = saved_modes;
	modes.c_lflag &= ~(ICANON | ECHO);
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
}

static void restore_terminal(void)
{
	if (terminal_is_set_up && write(STDOUT_FILENO, LEAVE, strlen(LEAVE)))
		tcsetattr(STDOUT_FILENO, TCSANOW, &saved_modes);
	terminal_is_set_up = false;
}

static void on_redraw_signal(int signo)
{
	emstar_notify_raise(signalled_redraw);
}

/*
 * Restores the terminal, and then takes the signal's default action. This returns only if that
 * action stops the process, once it is continued.
 */
static void on_stop_or_end(int signo)
{
	struct sigaction ours;
	int saved = errno;

	restore_terminal();
	sigaction(signo, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	raise(signo);
	sigaction(signo, &ours, NULL);
	errno = saved;
}

static void catch_signal(int signo, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER };
	struct sigaction old;

	if (!sigaction(signo, NULL, &old) && old.sa_handler == SIG_DFL)
		sigaction(signo, &action, NULL);
}

static void catch_signals(void)
{
	static const int interruptions[] = {
		SIGHUP,	 SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,  SIGUSR1,
		SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGTSTP, SIGXCPU,
	};

	for (size_t i = 0; i < sizeof(interruptions) / sizeof(*interruptions); i++)
		catch_signal(interruptions[i], on_stop_or_end);
	catch_signal(SIGWINCH, on_redraw_signal);
	catch_signal(SIGCONT, on_redraw_signal);
}

static int on_key(struct emstar_event *keyboard, int fd, uint32_t revents, void *data)
{
	char key;

	if (read(fd, &key, 1) != 1)
		return EMSTAR_DONE;
	return key == 'q' || key == 'Q' ? quit(keyboard, EXIT_SUCCESS) : EMSTAR_RENEW;
}

int screen_start(struct emstar_loop *loop, emstar_event_fn draw, void *data)
{
	static char frame[32 << 10];
	int err;

	/* One write for a frame keeps it from flickering. */
	setvbuf(stdout, frame, _IOFBF, sizeof(frame));
	err = emstar_notify_add(loop, EMSTAR_OPTS(notify, .handler = draw, .data = data), &redraw);
	if (!err && isatty(STDIN_FILENO))
		err = emstar_fd_add(loop,
				    EMSTAR_OPTS(fd, .fd = STDIN_FILENO, .events = POLLIN,
						.handler = on_key),
				    NULL);
	if (err)
		return err;
	signalled_redraw = redraw;
	catch_signals();
	atexit(restore_terminal);
	return emstar_notify_raise(redraw);
}

struct extent screen_size(void)
{
	struct winsize size = {};

	/* A serial line does not know its size, so 24 by 80 is the default. */
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct extent){ size.ws_row ?: 24, size.ws_col ?: 80 };
}

static int show(char *text, struct extent size)
{
	set_up_terminal();
	for (size_t row = 1; row <= size.lines; row++) {
		const char *line = strsep(&text, "\n") ?: "";
		bool cut = text_width(line) > size.width;
		int len = text_skip(line, size.width - cut) - line;

		/* Mark a cut line with '~', or the start of a number could pass for all of it. */
		printf(CLEAR_LINE "%.*s%s", row, len, line, cut ? "~" : "");
	}
	return flush_output();
}

int screen_show(char *text)
{
	return show(text, screen_size());
}

int screen_show_fitted(char *text)
{
	return show(text, (struct extent){ screen_size().lines, SIZE_MAX });
}

void screen_stop(void)
{
	signalled_redraw = NULL;
	restore_terminal();
}
