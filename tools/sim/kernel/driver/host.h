/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Between the files that see the kernel's headers and those that see the host's C library */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#define SIM_FOREVER (-1LL)

/* The layout of the host's struct pollfd */
struct sim_pollfd {
	int fd;
	short events;
	short revents;
};

/* These return a negative errno if they fail. */
int sim_host_poll(struct sim_pollfd *fds, int count, long long timeout_ns);
long sim_host_write(int fd, const void *data, unsigned long len);
long sim_host_read(int fd, void *data, unsigned long len);
long sim_host_ioctl(int fd, unsigned int cmd, unsigned long arg);
long long sim_host_seek(int fd, long long offset, int whence);
int sim_host_flags(int fd);

/* Gives the host's terminal to this kernel alone, or back to the group that started it. */
void sim_host_take_terminal(int fd, int take);

/* Returns a pipe that carries a &struct sim_signal for each signal from now on. */
int sim_host_catch_signals(void);

/* Calls sim_sample() ten times in a real second, from a signal handler. */
#define SIM_SAMPLES_PER_SECOND 10
int sim_host_start_sampling(void);
void sim_sample(void);

/* Called, also from a signal handler, for a signal that asks a program to end */
void sim_note_ending_signal(void);

/* Puts an entry for nobody in the pipe of signals. */
void sim_host_raise_interrupt(void);

#endif
