// SPDX-License-Identifier: MIT
/* Gives this process the name by which the kernel's lists and cycles show it. */
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "dev/features.h"
#include "dev/path.h"

/* A name that is too long is cut between two characters of UTF-8. */
static void copy_name(char to[EMSTAR_NAME_SIZE], const char *name)
{
	size_t len = emstar_text_boundary(name, strnlen(name, EMSTAR_NAME_SIZE - 1));

	for (size_t i = 0; i < len; i++)
		to[i] = (char)((unsigned char)name[i] < ' ' || name[i] == 0x7f ? '?' : name[i]);
}

int emstar_name_process(const char *name)
{
	struct emstar_ioc_name arg = { 0 };
	int dir, ret;

	if (!name || !*name)
		return -EINVAL;
	copy_name(arg.name, name);
	dir = emstar_path_open_nearest(*name == '/' ? name : NULL);
	if (dir < 0)
		return dir;
	ret = emstar_feature_check(dir, EMSTAR_FEATURE_NAMES) ?:
		      emstar_ioctl(dir, EMSTAR_IOC_NAME, &arg);
	close(dir);
	return ret;
}
