// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Each user's account on a mount, and the checks against the quota. */
#include <linux/cred.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/statfs.h>

#include "mount.h"
#include "quota.h"

/* A user may hold this many bytes of the lists, however small the quota is. */
#define LIST_ROOM_MIN SZ_1M

/* Returns NULL when out of memory. */
struct emstar_account *emstar_account_current(struct emstar_mount *mount)
{
	unsigned long uid = __kuid_val(current_euid());
	struct emstar_account *account = xa_load(&mount->accounts, uid);

	if (account)
		return account;

	account = kzalloc(sizeof(*account), GFP_KERNEL_ACCOUNT);
	if (!account)
		return NULL;
	account->mount = mount;
	account->uid = current_euid();
	if (xa_insert(&mount->accounts, uid, account, GFP_KERNEL))
		kfree(account);
	return xa_load(&mount->accounts, uid);
}

/* The result is capped, because a 32-bit statfs() fails on a larger number. */
static u64 to_blocks(long bytes)
{
	return clamp_t(long, bytes >> PAGE_SHIFT, 0, S32_MAX);
}

/*
 * Shows the caller's quota as blocks. Free blocks are the room for a server, and available blocks
 * the room for a client.
 */
void emstar_account_statfs(struct emstar_mount *mount, struct kstatfs *stat)
{
	struct emstar_account *account = xa_load(&mount->accounts, __kuid_val(current_euid()));
	long served = account ? atomic_long_read(&account->served) : 0;
	long held = account ? atomic_long_read(&account->held) : 0;
	long quota = READ_ONCE(mount->quota);

	stat->f_blocks = to_blocks(quota);
	stat->f_bfree = to_blocks(quota - served);
	stat->f_bavail = to_blocks(quota - served - held);
}

void emstar_accounts_free(struct emstar_mount *mount)
{
	struct emstar_account *account;
	unsigned long uid;

	xa_for_each(&mount->accounts, uid, account) {
		WARN_ON_ONCE(atomic_long_read(&account->served));
		WARN_ON_ONCE(atomic_long_read(&account->held));
		WARN_ON_ONCE(atomic_long_read(&account->listed));
		WARN_ON_ONCE(atomic_long_read(&account->tapped));
		WARN_ON_ONCE(atomic_long_read(&account->frames_served));
		WARN_ON_ONCE(atomic_long_read(&account->frames_held));
		WARN_ON_ONCE(atomic_read(&account->inheriting));
		kfree(account);
	}
	xa_destroy(&mount->accounts);
}

static int charge(atomic_long_t *counter, long bytes, long limit)
{
	long old = atomic_long_read(counter);

	do {
		if (bytes > 0 && old + bytes > limit)
			return -EDQUOT;
	} while (!atomic_long_try_cmpxchg(counter, &old, old + bytes));
	return 0;
}

/* In these functions @bytes may be negative, and then they cannot fail. */
int emstar_account_hold(struct emstar_account *account, long bytes)
{
	return charge(&account->held, bytes,
		      READ_ONCE(account->mount->quota) - atomic_long_read(&account->served));
}

int emstar_account_hold_list(struct emstar_account *account, long bytes)
{
	return charge(&account->listed, bytes,
		      max_t(long, READ_ONCE(account->mount->quota), LIST_ROOM_MIN));
}

int emstar_account_hold_tap(struct emstar_account *account, long bytes)
{
	return charge(&account->tapped, bytes, READ_ONCE(account->mount->quota));
}

int emstar_account_serve(struct emstar_account *account, long bytes)
{
	return charge(&account->served, bytes, READ_ONCE(account->mount->quota));
}

int emstar_account_hold_frames(struct emstar_account *account, long bytes)
{
	return charge(&account->frames_held, bytes,
		      READ_ONCE(account->mount->frame_quota) -
			      atomic_long_read(&account->frames_served));
}

int emstar_account_serve_frames(struct emstar_account *account, long bytes)
{
	return charge(&account->frames_served, bytes, READ_ONCE(account->mount->frame_quota));
}
