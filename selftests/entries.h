/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_ENTRIES_H
#define SELFTESTS_ENTRIES_H

#include <dirent.h>
#include <err.h>

/* How many entries a folder has, apart from "." and "..". */
static inline int count_entries(const char *path)
{
	DIR *dir = opendir(path);
	int count = -2;

	if (!dir)
		err(1, "%s", path);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

#endif
