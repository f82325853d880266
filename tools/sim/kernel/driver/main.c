// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The parameters that `emstar sim` gives, and the device through which init reaches the host. */

#include <linux/miscdevice.h>
#include <linux/moduleparam.h>
#include <linux/random.h>

#include "sim.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "sim."

int sim_report_fd = -1;
module_param_named(report_fd, sim_report_fd, int, 0);

int sim_terminal_fd = -1;
module_param_named(terminal_fd, sim_terminal_fd, int, 0);

bool sim_is_seeded;
static u64 seed;

static int __init take_seed(char *text)
{
	int err = kstrtoull(text, 10, &seed);

	if (err)
		return err;
	sim_is_seeded = true;
	random_fix_seed(seed);
	return 0;
}
early_param("sim.seed", take_seed);

static long sim_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case SIM_OPEN_HOST_FD:
		return sim_file_install(sim_file_new(arg));
	case SIM_OPEN_SIGNALS:
		return sim_open_signals();
	case SIM_RESEED:
		if (sim_is_seeded)
			random_fix_seed(seed);
		return 0;
	case SIM_DRAIN:
		return sim_drain();
	default:
		return -ENOTTY;
	}
}

static const struct file_operations sim_operations = {
	.unlocked_ioctl = sim_ioctl,
};

static struct miscdevice sim_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = SIM_DEVICE,
	.fops = &sim_operations,
};
builtin_misc_device(sim_device);
