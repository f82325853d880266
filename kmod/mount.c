// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The filesystem type: mount options, the superblock, and the first nodes of a new mount. */
#include <linux/cred.h>
#include <linux/emstar.h>
#include <linux/fs_context.h>
#include <linux/fs_parser.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/statfs.h>

#include "compat.h"
#include "dir.h"
#include "list_change.h"
#include "listing.h"
#include "mount.h"
#include "node.h"
#include "quota.h"

#define DEFAULT_MAX_NODES 65536
#define DEFAULT_QUOTA SZ_256M
#define DEFAULT_MODE 0755

/* Sums of an account's counters must not overflow. */
#define MAX_QUOTA (LONG_MAX / 4)

enum {
	OPT_UID,
	OPT_GID,
	OPT_MODE,
	OPT_MAX_NODES,
	OPT_QUOTA,
	OPT_FRAME_QUOTA
};

static const struct fs_parameter_spec parameters[] = {
	fsparam_u32("uid", OPT_UID),
	fsparam_u32("gid", OPT_GID),
	fsparam_u32oct("mode", OPT_MODE),
	fsparam_u32("max_nodes", OPT_MAX_NODES),
	fsparam_string("quota", OPT_QUOTA),
	fsparam_string("frame_quota", OPT_FRAME_QUOTA),
	{},
};

/* Half of the memory, as for a tmpfs. Frames are too large to share the other quota. */
static long default_frame_quota(void)
{
	return min_t(u64, (u64)totalram_pages() * PAGE_SIZE / 2, MAX_QUOTA);
}

static int show_options(struct seq_file *seq, struct dentry *root)
{
	struct emstar_mount *mount = emstar_mount_of(root->d_sb);

	if (!uid_eq(mount->uid, GLOBAL_ROOT_UID))
		seq_printf(seq, ",uid=%u", from_kuid_munged(&init_user_ns, mount->uid));
	if (!gid_eq(mount->gid, GLOBAL_ROOT_GID))
		seq_printf(seq, ",gid=%u", from_kgid_munged(&init_user_ns, mount->gid));
	if (mount->mode != DEFAULT_MODE)
		seq_printf(seq, ",mode=%o", mount->mode);
	if (READ_ONCE(mount->max_nodes) != DEFAULT_MAX_NODES)
		seq_printf(seq, ",max_nodes=%u", READ_ONCE(mount->max_nodes));
	if (READ_ONCE(mount->quota) != DEFAULT_QUOTA)
		seq_printf(seq, ",quota=%ld", READ_ONCE(mount->quota));
	if (READ_ONCE(mount->frame_quota) != default_frame_quota())
		seq_printf(seq, ",frame_quota=%ld", READ_ONCE(mount->frame_quota));
	return 0;
}

static int show_usage(struct dentry *dentry, struct kstatfs *stat)
{
	struct emstar_mount *mount = emstar_mount_of(dentry->d_sb);
	int max_nodes = READ_ONCE(mount->max_nodes);

	simple_statfs(dentry, stat);
	emstar_account_statfs(mount, stat);
	stat->f_files = max_nodes;
	stat->f_ffree = max(max_nodes - atomic_read(&mount->nr_nodes), 0);
	return 0;
}

static const struct super_operations super_ops = {
	.statfs = show_usage,
	.evict_inode = emstar_node_evict,
	.show_options = show_options,
};

static int make_lists(struct super_block *sb)
{
	static const struct emstar_ioc_create args = {
		.flags = EMSTAR_DEVICE_PASSIVE,
		.max_size = EMSTAR_SIZE_MAX,
	};
	static struct lock_class_key list_class;
	struct emstar_mount *mount = emstar_mount_of(sb);
	struct emstar_device *list;
	int i;

	for (i = 0; i < EMSTAR_NR_LISTS; i++) {
		list = emstar_device_alloc(&emstar_status_kind, mount, emstar_listings[i].name,
					   &args);
		if (!list)
			return -ENOMEM;
		lockdep_set_class(&list->lock, &list_class);
		list->listing = &emstar_listings[i];
		emstar_list_changed(list);

		if (emstar_node_make_list(sb, list)) {
			emstar_device_free(list);
			return -ENOMEM;
		}
		mount->lists[i] = list;
	}
	return 0;
}

static int fill_super(struct super_block *sb, struct fs_context *fc)
{
	sb->s_blocksize = PAGE_SIZE;
	sb->s_blocksize_bits = PAGE_SHIFT;
	sb->s_magic = EMSTAR_SUPER_MAGIC;
	sb->s_op = &super_ops;
	sb->s_time_gran = 1;
	sb->s_iflags |= SB_I_NOEXEC;

	sb->s_root = emstar_dir_make_root(sb);
	if (!sb->s_root)
		return -ENOMEM;
	return make_lists(sb);
}

/* A size is digits and an optional k, m or g. The digits are limited so that it cannot overflow. */
static int parse_quota(const char *text, long *quota)
{
	size_t digits = strspn(text, "0123456789");
	unsigned long long bytes;
	char *rest;

	if (!digits || digits > (text[digits] ? 9 : 18) || !strchr("kKmMgG", text[digits]))
		return -EINVAL;
	bytes = memparse(text, &rest);
	if (*rest || bytes > MAX_QUOTA)
		return -EINVAL;
	*quota = bytes;
	return 0;
}

static int parse_param(struct fs_context *fc, struct fs_parameter *param)
{
	struct emstar_mount *mount = fc->s_fs_info;
	struct fs_parse_result result;
	int opt = fs_parse(fc, parameters, param, &result);
	bool valid;

	switch (opt) {
	case OPT_UID:
		mount->uid = make_kuid(current_user_ns(), result.uint_32);
		valid = uid_valid(mount->uid);
		break;
	case OPT_GID:
		mount->gid = make_kgid(current_user_ns(), result.uint_32);
		valid = gid_valid(mount->gid);
		break;
	case OPT_MODE:
		mount->mode = result.uint_32;
		valid = result.uint_32 <= S_IALLUGO;
		break;
	case OPT_MAX_NODES:
		mount->max_nodes = result.uint_32;
		valid = result.uint_32 < INT_MAX / 2;
		break;
	case OPT_QUOTA:
		valid = !parse_quota(param->string, &mount->quota);
		break;
	case OPT_FRAME_QUOTA:
		valid = !parse_quota(param->string, &mount->frame_quota);
		break;
	default:
		return opt;
	}
	return valid ? 0 : invalfc(fc, "Bad value for '%s'", param->key);
}

static int get_tree(struct fs_context *fc)
{
	return get_tree_nodev(fc, fill_super);
}

static int reconfigure(struct fs_context *fc)
{
	struct emstar_mount *mount = emstar_mount_of(fc->root->d_sb);
	struct emstar_mount *wanted = fc->s_fs_info;

	WRITE_ONCE(mount->max_nodes, wanted->max_nodes);
	WRITE_ONCE(mount->quota, wanted->quota);
	WRITE_ONCE(mount->frame_quota, wanted->frame_quota);
	return 0;
}

static void free_context(struct fs_context *fc)
{
	kfree(fc->s_fs_info);
}

static const struct fs_context_operations context_ops = {
	.parse_param = parse_param,
	.get_tree = get_tree,
	.reconfigure = reconfigure,
	.free = free_context,
};

static int init_fs_context(struct fs_context *fc)
{
	struct emstar_mount *mount = kzalloc(sizeof(*mount), GFP_KERNEL);

	if (!mount)
		return -ENOMEM;

	mutex_init(&mount->lock);
	mutex_init(&mount->refusals.lock);
	mount->devices = RB_ROOT;
	xa_init(&mount->accounts);
	mount->max_nodes = DEFAULT_MAX_NODES;
	mount->quota = DEFAULT_QUOTA;
	mount->frame_quota = default_frame_quota();
	mount->uid = current_fsuid();
	mount->gid = current_fsgid();
	mount->mode = DEFAULT_MODE;

	if (fc->purpose == FS_CONTEXT_FOR_RECONFIGURE) {
		mount->max_nodes = READ_ONCE(emstar_mount_of(fc->root->d_sb)->max_nodes);
		mount->quota = READ_ONCE(emstar_mount_of(fc->root->d_sb)->quota);
		mount->frame_quota = READ_ONCE(emstar_mount_of(fc->root->d_sb)->frame_quota);
	}

	fc->s_fs_info = mount;
	fc->ops = &context_ops;
	return 0;
}

static void kill_sb(struct super_block *sb)
{
	struct emstar_mount *mount = emstar_mount_of(sb);

	kill_anon_super(sb);
	WARN_ON_ONCE(!RB_EMPTY_ROOT(&mount->devices));
	emstar_accounts_free(mount);
	emstar_refusals_free(&mount->refusals);
	kfree(mount);
}

struct file_system_type emstar_fs_type = {
	.owner = THIS_MODULE,
	.name = "emstar",
	.init_fs_context = init_fs_context,
	.parameters = parameters,
	.kill_sb = kill_sb,
};
