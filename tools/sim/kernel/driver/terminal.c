// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A line discipline that leaves editing, echo and modes to the host's terminal. That terminal is
 * never made raw on our behalf, so it can be shared with a pager or with other simulations. The
 * guest's terminal adds what needs the guest's processes: a session, and job control.
 */

#include <linux/sched/signal.h>
#include <linux/termios.h>
#include <linux/tty.h>
#include <linux/tty_ldisc.h>

#include "../../../../drivers/tty/tty.h"
#include "sim.h"

static struct sim_file *terminal;

/* The group in which the command began */
static struct pid *first_group;

/*
 * A shell that controls jobs takes the terminal from those who started it, so that Ctrl-C and
 * Ctrl-Z no longer reach them. The same is then done on the host.
 */
static void follow_foreground(struct tty_struct *tty)
{
	struct pid *group = tty_get_pgrp(tty);

	sim_host_take_terminal(terminal->fd, group && group != first_group);
	put_pid(group);
}

/* Without ICANON and with a VMIN of 0, a read gives up after VTIME. Returns that, or -1. */
static long read_timeout(const struct termios *modes)
{
	if (modes->c_lflag & ICANON || modes->c_cc[VMIN])
		return -1;
	return msecs_to_jiffies(100 * modes->c_cc[VTIME]);
}

/* The core asks for 64 bytes at a time, and goes on while there is a cookie. */
static ssize_t terminal_read(struct tty_struct *tty, struct file *filp, u8 *data, size_t len,
			     void **cookie, unsigned long offset)
{
	bool nonblock = filp->f_flags & O_NONBLOCK || *cookie;
	struct termios modes = {};
	ssize_t done;
	long timeout;

	*cookie = NULL;
	if (!len)
		return 0;
	done = __tty_check_change(tty, SIGTTIN);
	if (done)
		return done;
	follow_foreground(tty);
	sim_host_ioctl(terminal->fd, TCGETS, (long)&modes);
	timeout = read_timeout(&modes);
	if (timeout >= 0 && !nonblock) {
		done = wait_event_interruptible_timeout(terminal->wait,
							sim_file_is_ready(terminal, POLLIN),
							timeout);
		if (done <= 0)
			return done;
	}
	done = sim_file_read(terminal, data, len, nonblock);
	if (done == len && !(modes.c_lflag & ICANON && data[len - 1] == '\n'))
		*cookie = terminal;
	return done;
}

static ssize_t terminal_write(struct tty_struct *tty, struct file *filp, const u8 *data, size_t len)
{
	follow_foreground(tty);
	return sim_file_write(terminal, data, len, filp->f_flags & O_NONBLOCK);
}

static __poll_t terminal_poll(struct tty_struct *tty, struct file *filp, poll_table *table)
{
	return sim_file_poll(terminal, filp, table);
}

static int terminal_ioctl(struct tty_struct *tty, unsigned int cmd, unsigned long arg)
{
	bool only_reads = cmd == TCGETS || cmd == TCGETS2 || cmd == FIONREAD;
	int err = only_reads ? 0 : tty_check_change(tty);

	if (err)
		return err;
	follow_foreground(tty);
	return sim_file_ioctl(terminal, cmd, arg);
}

static int terminal_open(struct tty_struct *tty)
{
	struct sim_file *file = terminal ? ERR_PTR(-EBUSY) : sim_file_new(sim_terminal_fd);

	if (IS_ERR(file))
		return PTR_ERR(file);
	terminal = file;
	first_group = tty_get_pgrp(tty);
	return 0;
}

static struct tty_ldisc_ops terminal_operations = {
	.name = "host",
	.num = SIM_LINE_DISCIPLINE,
	.open = terminal_open,
	.read = terminal_read,
	.write = terminal_write,
	.poll = terminal_poll,
	.ioctl = terminal_ioctl,
};

static int __init sim_terminal_init(void)
{
	return tty_register_ldisc(&terminal_operations);
}
device_initcall(sim_terminal_init);
