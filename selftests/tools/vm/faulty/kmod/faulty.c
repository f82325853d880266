// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Stands in for emstar.ko in the tests of tools/vm/run. It mounts as an empty filesystem, and
 * commits the fault whose name is written to /sys/module/emstar/parameters/fault.
 */
#include <kunit/test.h>
#include <linux/fs.h>
#include <linux/fs_context.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/smp.h>

static void spin(void *unused)
{
	for (;;)
		cpu_relax();
}

static void use_after_free(void)
{
	char *freed = kzalloc(8, GFP_KERNEL);
	char *alias = freed;

	OPTIMIZER_HIDE_VAR(alias);
	kfree(freed);
	pr_info("read %d\n", READ_ONCE(*alias));
}

/* More than one, since a stale pointer on a stack could hide it. */
static void leak(void)
{
	for (int i = 0; i < 16; i++) {
		void *lost = kzalloc(64, GFP_KERNEL);

		barrier_data(lost);
	}
}

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static int commit_fault(const char *name, const struct kernel_param *param)
{
	static DEFINE_MUTEX(first);
	static DEFINE_MUTEX(second);

	if (sysfs_streq(name, "warning")) {
		WARN_ON(1);
	} else if (sysfs_streq(name, "oops")) {
		WRITE_ONCE(*(int *)ZERO_SIZE_PTR, 1);
	} else if (sysfs_streq(name, "lockup")) {
		on_each_cpu(spin, NULL, false);
	} else if (sysfs_streq(name, "reference")) {
		__module_get(THIS_MODULE);
	} else if (sysfs_streq(name, "use-after-free")) {
		use_after_free();
	} else if (sysfs_streq(name, "leak")) {
		leak();
	} else if (sysfs_streq(name, "lock-order")) {
		lock_both(&first, &second);
		lock_both(&second, &first);
	} else {
		return -EINVAL;
	}
	return 0;
}
module_param_call(fault, commit_fault, NULL, NULL, 0200);

#if IS_ENABLED(CONFIG_KUNIT)
static void fails(struct kunit *test)
{
	KUNIT_FAIL(test, "as it is meant to");
}

static struct kunit_case faulty_cases[] = { KUNIT_CASE(fails), {} };
static struct kunit_suite faulty_suite = { .name = "faulty", .test_cases = faulty_cases };
kunit_test_suite(faulty_suite);
#endif

static int fill_super(struct super_block *sb, struct fs_context *fc)
{
	static const struct tree_descr no_files[] = { { "" } };

	return simple_fill_super(sb, 1, no_files);
}

static int get_tree(struct fs_context *fc)
{
	return get_tree_nodev(fc, fill_super);
}

static int init_fs_context(struct fs_context *fc)
{
	static const struct fs_context_operations operations = { .get_tree = get_tree };

	fc->ops = &operations;
	return 0;
}

static struct file_system_type faulty_type = {
	.owner = THIS_MODULE,
	.name = "emstar",
	.init_fs_context = init_fs_context,
	.kill_sb = kill_anon_super,
};

static int __init faulty_init(void)
{
	return register_filesystem(&faulty_type);
}
module_init(faulty_init);

static void __exit faulty_exit(void)
{
	unregister_filesystem(&faulty_type);
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Faults for the tests of emstar's VM runner");
MODULE_LICENSE("Dual MIT/GPL");
