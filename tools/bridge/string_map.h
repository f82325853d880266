/* SPDX-License-Identifier: MIT */
/* A set of structures that are found by a string. Each starts with a struct member. */
#ifndef ROSTER_H
#define ROSTER_H

#include <sys/queue.h>

#include <emstar/base.h>

struct member {
	char *key;
	LIST_ENTRY(member) link;
};

/* Starts as zeroes. */
struct roster {
	void *tree;
	LIST_HEAD(, member) members;
};

/* Returns zeroed memory of @size, with a copy of @key, which must be new. */
void *roster_add(struct roster *roster, const char *key, size_t size);

/* Returns NULL if there is none, or if @key is NULL. */
void *roster_find(const struct roster *roster, const char *key);

/* Frees it. */
void roster_remove(struct roster *roster, struct member *member);

static inline void *roster_next(const void *member)
{
	return member ? LIST_NEXT((const struct member *)member, link) : NULL;
}

/* The body may remove @each. */
#define roster_for_each(type, each, roster)                                            \
	for (struct type *each = (void *)LIST_FIRST(&(roster)->members), *each##_next; \
	     (each##_next = roster_next(each), each); (each) = each##_next)

#endif
