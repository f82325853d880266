/* SPDX-License-Identifier: MIT */
/* Intrusive, doubly linked lists, like the kernel's. */
#ifndef EMSTAR_BASE_LIST_H
#define EMSTAR_BASE_LIST_H

#include <emstar/base.h>

#define emstar_container_of(ptr, type, member) ((type *)(((char *)(ptr)) - offsetof(type, member)))

/* A circular list's head, or a link in one. A link that is in no list points to itself. */
struct emstar_list {
	struct emstar_list *next, *prev;
};

static inline void emstar_list_init(struct emstar_list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool emstar_list_empty(const struct emstar_list *list)
{
	return list->next == list;
}

static inline void emstar_list_append(struct emstar_list *list, struct emstar_list *link)
{
	link->next = list;
	link->prev = list->prev;
	list->prev->next = link;
	list->prev = link;
}

static inline void emstar_list_prepend(struct emstar_list *list, struct emstar_list *link)
{
	emstar_list_append(list->next, link);
}

/* Move all of @from to the end of @list. */
static inline void emstar_list_splice(struct emstar_list *list, struct emstar_list *from)
{
	if (emstar_list_empty(from))
		return;
	from->next->prev = list->prev;
	from->prev->next = list;
	list->prev->next = from->next;
	list->prev = from->prev;
	emstar_list_init(from);
}

static inline void emstar_list_remove(struct emstar_list *link)
{
	link->prev->next = link->next;
	link->next->prev = link->prev;
	emstar_list_init(link);
}

#endif
