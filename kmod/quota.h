/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Quotas: the bytes that a mount holds for each user. */
#ifndef _EMSTAR_QUOTA_H
#define _EMSTAR_QUOTA_H

#include <linux/atomic.h>
#include <linux/types.h>
#include <linux/uidgid.h>

struct emstar_mount;
struct kstatfs;

/*
 * One user's account, which lives as long as its mount. A server's limit applies to @served alone,
 * so that a client cannot make it fail even when both run as one user. A client's limit applies to
 * the sum of @served and @held.
 */
struct emstar_account {
	struct emstar_mount *mount;
	kuid_t uid;
	/* Devices whose server fds are open, with their current values and rings */
	atomic_long_t served;
	/* What the user holds as a client */
	atomic_long_t held;
	/* The user's copies of the lists. Counted apart, so they work when the quota is full. */
	atomic_long_t listed;
	/* The user's taps. Counted apart, so that they take no room from the calls that they tap. */
	atomic_long_t tapped;
	/* As @served and @held, for the buffers of frames, which have a quota of their own */
	atomic_long_t frames_served;
	atomic_long_t frames_held;
	/* How many of its devices have paid for a thread to inherit priorities */
	atomic_t inheriting;
};

struct emstar_account *emstar_account_current(struct emstar_mount *mount);
void emstar_account_statfs(struct emstar_mount *mount, struct kstatfs *stat);
void emstar_accounts_free(struct emstar_mount *mount);
int emstar_account_hold(struct emstar_account *account, long bytes);
int emstar_account_hold_list(struct emstar_account *account, long bytes);
int emstar_account_hold_tap(struct emstar_account *account, long bytes);
int emstar_account_serve(struct emstar_account *account, long bytes);
int emstar_account_hold_frames(struct emstar_account *account, long bytes);
int emstar_account_serve_frames(struct emstar_account *account, long bytes);

static inline void emstar_account_release(struct emstar_account *account, long bytes)
{
	atomic_long_sub(bytes, &account->held);
}

#endif /* _EMSTAR_QUOTA_H */
