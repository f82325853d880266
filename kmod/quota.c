// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/cred.h>
#include <linux/slab.h>

#include "mount.h"
#include "quota.h"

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
	if (xa_insert(&mount->accounts, uid, account, GFP_KERNEL))
		kfree(account);
	return xa_load(&mount->accounts, uid);
}

void emstar_accounts_free(struct emstar_mount *mount)
{
	struct emstar_account *account;
	unsigned long uid;

	xa_for_each(&mount->accounts, uid, account) {
		WARN_ON_ONCE(atomic_long_read(&account->served));
		WARN_ON_ONCE(atomic_long_read(&account->held));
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

/* In this and the next, @bytes may be negative, and then it cannot fail. */
int emstar_account_hold(struct emstar_account *account, long bytes)
{
	return charge(&account->held, bytes,
		      READ_ONCE(account->mount->quota) - atomic_long_read(&account->served));
}

int emstar_account_serve(struct emstar_account *account, long bytes)
{
	return charge(&account->served, bytes, READ_ONCE(account->mount->quota));
}
