/* SPDX-License-Identifier: MIT */
/* Turning device names into paths, and finding and creating directories in an emstar mount. */
#ifndef EMSTAR_DEV_PATH_H
#define EMSTAR_DEV_PATH_H

#include <limits.h>

#include <emstar/device.h>

/* Gives 0 if @path exists in an emstar mount, -ENOTTY if it exists elsewhere, or an error. */
int emstar_path_check(const char *path);

/* Cuts the last component off @path. Returns false if there is none left to cut. */
bool emstar_path_up(char *path);

/* Cuts @path back to the longest part that exists, and checks that as emstar_path_check(). */
int emstar_path_nearest(char *path);

/* Opens @name, or the root for NULL, if that is a directory; or else the nearest one above it. */
int emstar_path_open_nearest(const char *name);

/*
 * Opens the directory that holds @path, and points *@leaf at the last component. Directories that
 * are missing are made, unless @dir_mode is 0. Returns the fd, or -ENOTTY outside an emstar mount.
 */
int emstar_path_open_parent(const char *path, mode_t dir_mode, const char **leaf);

#endif
