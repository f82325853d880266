// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * EMSTAR_IOC_NAME: gives a process a name for as long as a file is open. Nothing tells a module
 * that a process has exited, but the exit closes the file.
 */
#include <linux/anon_inodes.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "name.h"
#include "process.h"

static void name_free(struct emstar_name *name)
{
	emstar_process_remove_name(name);
	emstar_process_put(name->process);
	kfree(name);
}

static int name_release(struct inode *inode, struct file *file)
{
	name_free(file->private_data);
	return 0;
}

static const struct file_operations name_fops = {
	.owner = THIS_MODULE,
	.release = name_release,
};

static bool is_valid(const char text[EMSTAR_NAME_SIZE])
{
	size_t len = 0;

	while (len < EMSTAR_NAME_SIZE - 1 && !emstar_is_control(text[len]))
		len++;
	return len && !memchr_inv(text + len, 0, EMSTAR_NAME_SIZE - len);
}

int emstar_name_process(const struct emstar_ioc_name __user *uarg)
{
	struct emstar_ioc_name arg;
	struct emstar_name *name;
	int fd;

	if (copy_from_user(&arg, uarg, sizeof(arg)))
		return -EFAULT;
	if (arg.flags || arg.reserved || !is_valid(arg.name))
		return -EINVAL;

	name = kzalloc(sizeof(*name), GFP_KERNEL_ACCOUNT);
	if (!name)
		return -ENOMEM;
	name->process = emstar_process_get_current();
	if (!name->process) {
		kfree(name);
		return -ENOMEM;
	}
	memcpy(name->text, arg.name, sizeof(name->text));

	/* The name is added first, because another thread can close the fd as soon as it exists. */
	emstar_process_add_name(name);
	fd = anon_inode_getfd("[emstar-name]", &name_fops, name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		name_free(name);
	return fd;
}
