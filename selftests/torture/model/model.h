/* SPDX-License-Identifier: MIT */
/*
 * Actors do random things to shared devices, and a conductor signals, stops and kills them. What
 * each is about to do, or has done, stands in a model in shared memory, against which they check
 * the kernel's answers. An actor may die between any two instructions, so the model has no locks.
 */
#ifndef SELFTESTS_TORTURE_MODEL_H
#define SELFTESTS_TORTURE_MODEL_H

#include "torture/torture.h"

#define NR_SLOTS 8
#define NR_THREADS 3
#define NR_FILES 80
#define NR_NAMES 20
#define MAX_LOANS 3
#define NR_IDS (1 << 22)

/* These are the same in every process. */
#define WORLD_FD 51
#define MAIL_IN_FD 52
#define MAIL_OUT_FD 53
#define NAME_FD 54
#define FIRST_FILE_FD 100

/* A holder of a file, beside the slots: it is on its way through the socket. */
#define IN_MAIL (1U << NR_SLOTS)

/* A life numbers a process. No two living ones have the same slot, and so none the same bit. */
#define life_slot(life) ((life) % NR_SLOTS)
#define life_bit(life) (1ULL << (life) % 64)

/* A server of frames. Only the claimant of its file uses this. */
struct lender {
	int limit;
	/* 1 more than the number of a borrowed buffer, 0 for none, or UNKNOWN_LOAN */
	atomic_int loans[MAX_LOANS];
};

#define UNKNOWN_LOAN (-1)

/* A frame that a reader surely holds, unless its sequence number is 0 */
struct held_frame {
	atomic_ulong sequence;
	uint32_t buffer, len, salt;
};

/* A reader of frames. Only the claimant of its file uses this. */
struct taker {
	/* Set during each change. If an actor dies then, only @held can be trusted afterwards. */
	atomic_bool is_changing;
	/* 0 until it has buffers */
	uint32_t hold;
	bool is_in_order, is_reading;
	struct held_frame held[EMSTAR_HOLD_MAX];
};

/* An open file, from before it is opened until after its last close */
struct file {
	/* Slots that may hold it, or 0 if this record is free; and those that surely do */
	atomic_uint holders, keepers;

	atomic_int name;
	atomic_int access;
	atomic_bool is_server, has_edge, is_framed;
	/* A server file with EMSTAR_DEVICE_WAITS_FOR_CHILDREN */
	atomic_bool waits;
	/* 0 until it is known */
	atomic_ulong instance;

	/* The opener; or the owner, 0 while that is uncertain */
	atomic_uint life;
	/* The bits of those who have borrowed it; or of those who may own it */
	atomic_ulong lives;
	/* The bits of those who may have an edge because a descendant opened it, or borrowed it */
	atomic_ulong ancestors, borrowers_ancestors;
	/* The lives, by slot, of those who surely have one. A later life may get the same bit. */
	atomic_uint sure_ancestors[NR_SLOTS];
	/* Set before, and after, a disconnect or a destroy */
	atomic_bool cut, gone;
	/* 1 more than the slot that is adopting it, or is serving or reading frames with it */
	atomic_uint claimant;

	/* Someone may have used it without keeping the counts below. */
	atomic_bool shared;
	atomic_int uncollected;
	atomic_ulong publications;
	atomic_ulong next_record, lost_records;

	/* The number of a value that has been seen in its mapping */
	atomic_ulong seen;
	struct lender lender;
	struct taker taker;
};

struct thread {
	atomic_int tid;
	/* 1 more than the index of its action, or 0 at rest */
	atomic_int action;
	/* In a wait with no deadline: what must end it */
	atomic_int fd, events;
};

struct slot {
	/* 0 if the slot is free */
	atomic_uint life;
	/* 1 more than the slot that is forking it */
	atomic_uint forker;
	/* The life of its parent at birth, or 0 for the conductor, which also gets all orphans */
	atomic_uint parent;
	atomic_int pid;
	/* Set before it is killed, or exits */
	atomic_bool doomed;
	/* Threads whose records may be readable, though no one has been woken yet */
	atomic_int appending;
	struct thread threads[NR_THREADS];
};

struct world {
	uint64_t seed;
	/* Rises just before an edge is taken away, and again just after */
	atomic_uint changes;
	/* Actors rest after their present action. */
	atomic_bool calm;
	atomic_uint generations, last_id;
	atomic_long answers, refusals;
	/* Those of the refusals that nothing but an ancestor's edge explains */
	atomic_long refusals_for_ancestors;
	/* Checks of frames that were held while others came, of losses, and of mapped values */
	atomic_long old_frames, balances, mapped_values;
	atomic_long tapped_outcomes;
	struct slot slots[NR_SLOTS];
	struct file files[NR_FILES];
	/* What has become of each request */
	atomic_uchar fates[NR_IDS];
};

/* A name is always that of the same sort of device. */
struct name {
	const char *directory;
	char base[2];
	uint32_t kind, flags;
};

extern struct world *world;
extern struct slot *my_slot;
extern _Thread_local struct thread *my_thread;

#define my_bit (1U << (my_slot - world->slots))
#define fd_of(file) (FIRST_FILE_FD + (int)((file)-world->files))
#define for_each_file(at) \
	for (struct file * (at) = world->files; (at) < world->files + NR_FILES; (at)++)
#define for_each_slot(at) \
	for (struct slot * (at) = world->slots; (at) < world->slots + NR_SLOTS; (at)++)

/* actor.c */
struct slot *slot_claim(void);
_Noreturn void actor_run(struct slot *slot, int nr_threads);
const char *action_name(int action);

/* table.c: the files that this process holds */
enum need {
	NEED_SERVER = 1 << 0,
	NEED_CLIENT = 1 << 1,
	NEED_READ = 1 << 2,
	NEED_WRITE = 1 << 3,
	NEED_STATUS = 1 << 4,
	NEED_REQUEST = 1 << 5,
	NEED_STREAM = 1 << 6,
	NEED_FRAMES = 1 << 7,
	/* No other thread may use it meanwhile. */
	NEED_ALONE = 1 << 8,
};

void table_start(void);
void table_freeze(void);
void table_thaw(void);
struct file *table_begin_open(void);
void table_end_open(struct file *file, int fd);
struct file *table_take(unsigned int needs);
void table_put(struct file *file);
/* Fails if another thread has the claim. Set @file->claimant to 0 to give it up. */
bool table_claim(struct file *file);
void act_close(struct file *file);
void act_send_fd(struct file *file);
void act_receive_fd(struct file *none);

/* family.c: this process's ancestors among the actors, as bits */
uint64_t family_ancestors(bool sure);
uint64_t family_waiting_ancestors(bool sure);

/* What an open for writing knows before the call */
struct opening {
	unsigned int changes;
	unsigned int sure_ancestors[NR_SLOTS];
};

void family_begin_open(struct file *client, struct opening *opening);
void family_end_open(struct file *client, const struct opening *opening);

/* graph.c */
/* The bits of those who own a server file */
uint64_t graph_owners(const struct file *server, bool sure);
/* Whether an edge may have been taken away since world->changes was @changes */
bool graph_has_changed(unsigned int changes);
/* Looks for a cycle through this process or one of its ancestors. */
void graph_check_acyclic(void);
/* @changes is world->changes from before the call that gave EDEADLK. */
void graph_check_refusal(const struct file *client, bool writes, unsigned int changes);
void graph_check_adoption_refusal(const struct file *server, unsigned int changes);

/* devices.c */
struct name name_of(int index);
void act_create(struct file *none);
void act_open(struct file *none);
void act_read_schema(struct file *file);
void act_end(struct file *file);
void act_adopt(struct file *file);
void act_remount(struct file *none);

/* lists.c */
void act_look(struct file *none);
void act_read_refusals(struct file *none);
void act_ask_for_cycle(struct file *none);
void act_name(struct file *none);

/* ask.c */
void act_write(struct file *file);
void act_read_answer(struct file *file);
void act_call(struct file *file);
void act_submit(struct file *file);
void act_collect(struct file *file);
void check_all_complete(struct file *file);

/* posted.c */
/* What close() gives for a write that did not wait */
#define CLOSE_ERRORS EDOM, ENODEV, ETIME, ECONNRESET, ETIMEDOUT, EIO

void act_write_and_close(struct file *file);
/* The conductor's */
void check_write_outlasts_exit(void);

/* serve.c */
void act_serve(struct file *file);

/* tap.c */
void act_tap(struct file *none);

/* fates.c */
struct blob *fate_new(void *buffer, uint32_t most);
uint32_t fate_error(uint32_t id);
void fate_received(uint32_t id);
bool fate_is_received(uint32_t id);
void fate_answered(uint32_t id);
void fate_ended(uint32_t id, uint32_t error, uint32_t outcome);
/* Any number of taps may see the end that the client sees once. */
void fate_tapped(uint32_t id, uint32_t error, uint32_t outcome);

/* values.c */
void act_publish(struct file *file);
void act_fetch(struct file *file);
void act_read_mapped(struct file *file);
void check_mapped_value(struct file *file, const struct emstar_ioc_mapped *mapped);
void act_cat(struct file *file);
void act_append(struct file *file);
void act_follow(struct file *file);
void act_reposition(struct file *file);

/* mappings.c: each record has its own address. A mapping keeps the file open, as an fd does. */
/* Maps all buffers of a frame device, or a status. Gives NULL if the status has ended. */
void *mapping_of(const struct file *file);
void mapping_remove(const struct file *file);
/* Closes the fd, but first maps the file if it can be, and then checks what the mapping shows. */
void mapping_outlast_fd(struct file *file);

/* lend.c */
void act_send_frames(struct file *file);
/* The caller has the claim, and has adopted a file that it did not surely own. */
void loans_reset(struct file *file, bool may_have_owned);

/* take.c */
void act_take(struct file *file);
void act_release(struct file *file);
void act_read_frame(struct file *file);
/* The caller has the claim. */
void check_held_frames(const struct file *file, const char *buffers);

/* waits.c */
void wait_begin(const struct file *file, int events);
void act_poll(struct file *file);
void act_epoll(struct file *file);
/* The conductor's: a thread that is neither at rest nor rightly waiting, or NULL */
const struct thread *wait_find_busy(void);

#endif /* SELFTESTS_TORTURE_MODEL_H */
