// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The interrupt that brings the host's signals to init. */

#include <linux/file.h>
#include <linux/interrupt.h>
#include <linux/sched/mm.h>
#include <irq_kern.h>
#include <irq_user.h>
#include <os.h>

#include "sim.h"

struct sim_file *sim_signals;

/* The process that is running is stopped, so that init can pass the signal on. */
static irqreturn_t signal_interrupt(int irq, void *data)
{
	wake_up(&sim_signals->wait);
	if (!current->mm || current->flags & (PF_KTHREAD | PF_EXITING))
		return IRQ_HANDLED;
	sim_charge_current();
	if (current->mm->context.id.pid > 0)
		os_alarm_process(current->mm->context.id.pid);
	return IRQ_HANDLED;
}

int sim_open_signals(void)
{
	struct sim_file *file;
	int fd, err;

	if (sim_signals)
		return -EBUSY;
	fd = sim_host_catch_signals();
	file = fd < 0 ? ERR_PTR(fd) : sim_file_new(fd);
	if (IS_ERR(file))
		return PTR_ERR(file);
	sim_signals = file;
	err = um_request_irq(UM_IRQ_ALLOC, fd, IRQ_READ, signal_interrupt, 0, SIM_DEVICE, NULL);
	if (err >= 0 && sim_has_virtual_time())
		err = sim_host_start_sampling();
	if (err < 0)
		return err;

	/* The interrupt needs the file for good. */
	fd = sim_file_install(file);
	if (fd >= 0)
		fget(fd);
	return fd;
}
