// SPDX-License-Identifier: MIT
/* Asks the kernel which dependency cycle a connection would close, and prints it. */
#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include <emstar/explain.h>

#include "dev/abi.h"
#include "dev/path.h"

/* Returns the number of hops. The caller frees *@hops, whatever happens. */
static int fetch_hops(int dir, const char *leaf, struct emstar_ioc_hop **hops)
{
	struct emstar_ioc_cycle cycle = { .name = (uintptr_t)leaf };
	int count;

	/* The graph can change between one call and the next. */
	while ((count = emstar_ioctl(dir, EMSTAR_IOC_CYCLE, &cycle)) > (int)cycle.nr_hops) {
		free(*hops);
		*hops = calloc(count, sizeof(**hops));
		if (!*hops)
			return -ENOMEM;
		cycle.hops = (uintptr_t)*hops;
		cycle.nr_hops = count;
	}
	return count;
}

/* A process can choose any name, so control characters such as newlines are replaced. */
static void print_name(struct emstar_buf *buf, const char *name, size_t size)
{
	if (!*name)
		name = "?";
	for (size_t i = 0; i < size && name[i]; i++)
		emstar_buf_append(buf, iscntrl((unsigned char)name[i]) ? "?" : &name[i], 1);
}

static void print_owner(struct emstar_buf *buf, const struct emstar_ioc_hop *hop)
{
	print_name(buf, hop->comm, sizeof(hop->comm));
}

/* Each hop's device is needed by the owner of the hop before; the last owner is the caller. */
static void print_hops(struct emstar_buf *buf, const struct emstar_ioc_hop *hops, int count)
{
	const struct emstar_ioc_hop *from = &hops[count - 1];

	print_owner(buf, from);
	for (int i = 0; i < count; i++) {
		emstar_buf_puts(buf, " -> ");
		print_owner(buf, &hops[i]);
	}
	for (int i = 0; i < count; from = &hops[i++]) {
		emstar_buf_puts(buf, i ? ", " : " (");
		print_owner(buf, from);
		if (from->pid)
			emstar_buf_printf(buf, "[%d]", from->pid);
		emstar_buf_puts(buf, " needs ");
		print_name(buf, hops[i].device, sizeof(hops[i].device));
	}
	emstar_buf_puts(buf, ")");
}

int emstar_cycle_print(struct emstar_buf *buf, const char *name)
{
	char path[PATH_MAX], real[PATH_MAX];
	struct emstar_ioc_hop *hops = NULL;
	int err, dir, count;
	const char *leaf;

	err = emstar_path(name, path, sizeof(path));
	if (err)
		return err;
	/* The name may be a symbolic link from outside the mount. */
	dir = emstar_path_open_parent(realpath(path, real) ? real : path, 0, &leaf);
	if (dir < 0)
		return dir;
	count = fetch_hops(dir, leaf, &hops);
	close(dir);

	if (count > 0 && hops)
		print_hops(buf, hops, count);
	free(hops);
	return count > 0 && emstar_buf_error(buf) ? emstar_buf_error(buf) : count;
}
