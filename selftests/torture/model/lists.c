// SPDX-License-Identifier: MIT
/* Names, and the lists and reports that show them, while all that they describe comes and goes. */
#include <dirent.h>

#include "model.h"

#define REFUSAL_COLUMNS 13
#define MAX_HOPS 3

void act_look(struct file *none)
{
	static const char *const lists[] = { ".", ".devices", ".connections", ".requests" };
	const char *list = one_of(lists);
	int fd = allow(open(list, O_RDONLY | O_CLOEXEC));
	char text[500];

	while (allow(list[1] ? read(fd, text, sizeof(text)) : getdents64(fd, text, 100)))
		continue;
	close(fd);
	allow(one_in(2) ? mkdir("folder", 0777) : rmdir("folder"), EEXIST, ENOENT);
	score->operations++;
}

/* However many refusals there have been, the list is short and each line is whole. */
void act_read_refusals(struct file *none)
{
	int fd = allow(open(".refusals", O_RDONLY | O_CLOEXEC)), lines = 0, tabs = 0;
	char text[4096];
	long len;

	while ((len = allow(read(fd, text, sizeof(text))))) {
		for (long i = 0; i < len; i++) {
			tabs += text[i] == '\t';
			lines += text[i] == '\n';
			check(text[i] != '\n' || tabs == lines * (REFUSAL_COLUMNS - 1),
			      "line %d of the refusals is not whole", lines);
		}
	}
	close(fd);
	check(lines && lines <= 1 + EMSTAR_REFUSALS_MAX, "the refusals have %d lines", lines);
	score->operations++;
}

/* An owner that is shown has a name that an actor took, or its comm, or none if it has gone. */
void act_ask_for_cycle(struct file *none)
{
	struct name name = name_of(below(NR_NAMES));
	struct emstar_ioc_edge edges[MAX_HOPS];
	struct emstar_ioc_cycle args = { (uintptr_t)name.base, (uintptr_t)edges, MAX_HOPS,
					 EMSTAR_CYCLE_DETAILS | below(2) * EMSTAR_CYCLE_WRITE };
	int directory = allow(open(name.directory, O_RDONLY | O_CLOEXEC));
	long count = allow(ioctl(directory, EMSTAR_IOC_CYCLE, &args), ENOENT, ENOTTY);

	close(directory);
	check(count <= 0 || !strcmp(edges[0].hop.device, name.base), "a cycle began elsewhere");
	for (long i = 0; i < count && i < MAX_HOPS; i++)
		check(!strncmp(edges[i].module, "actor ", 6) ||
			      !strcmp(edges[i].module, edges[i].hop.comm),
		      "a cycle has the module '%s'", edges[i].module);
	score->operations++;
}

/* Few names are used, so that one actor often takes over the refusals of another. */
void act_name(struct file *none)
{
	char text[] = "actor 0";
	int fd;

	text[6] += below(4);
	fd = take_name(text);
	check(fd >= 0, "naming gave %s", error_name(fd));
	if (one_in(2))
		allow(dup3(fd, NAME_FD, O_CLOEXEC));
	close(fd);
	score->operations++;
}
