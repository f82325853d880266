/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef SIM_H
#define SIM_H

#include <linux/poll.h>
#include <linux/time-internal.h>

#include "abi.h"
#include "host.h"

/**
 * struct sim_file - an fd of the host
 * @fd: its number there
 * @mode: its type there
 * @is_terminal: it is one
 * @wanted: the events that were missed, and at which @wait is to be woken
 * @wait: those who wait for it
 * @node: in the list of all
 *
 * There is one CPU, so disabling interrupts guards @wanted and @node.
 */
struct sim_file {
	int fd;
	umode_t mode;
	bool is_terminal;
	short wanted;
	wait_queue_head_t wait;
	struct list_head node;
};

static inline bool sim_has_virtual_time(void)
{
	return time_travel_mode != TT_MODE_OFF;
}

/* main.c */
extern int sim_report_fd, sim_terminal_fd;
extern bool sim_is_seeded;

/* file.c */
struct sim_file *sim_file_new(int fd);
int sim_file_install(struct sim_file *file);
bool sim_file_is_ready(struct sim_file *file, short events);
ssize_t sim_file_read(struct sim_file *file, void *data, size_t len, bool nonblock);
ssize_t sim_file_write(struct sim_file *file, const void *data, size_t len, bool nonblock);
__poll_t sim_file_poll(struct sim_file *file, struct file *filp, poll_table *table);
long sim_file_ioctl(struct sim_file *file, unsigned int cmd, unsigned long arg);

/* idle.c */
int sim_watch(struct sim_file *file);
void sim_unwatch(struct sim_file *file);
void sim_want(struct sim_file *file, short events);
bool sim_pause_until_ready(struct sim_file *file, short events);
int sim_drain(void);

/* signal.c */
extern struct sim_file *sim_signals;

int sim_open_signals(void);

/* stall.c */
enum sim_activity {
	SIM_RUNNING,
	SIM_WAITING, /* for the host, as a program may for any length of time */
	SIM_PAUSED_FOR_INPUT,
};

void sim_note_activity(enum sim_activity now);
void sim_note_jump(u64 ns);
void sim_note_command_ended(void);
void sim_charge_current(void);

#endif
