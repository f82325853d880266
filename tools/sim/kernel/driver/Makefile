# SPDX-License-Identifier: GPL-2.0 OR MIT
# This folder becomes arch/um/drivers/emstar/. A *_user.c is compiled against the host's C library.

obj-y := main.o file.o terminal.o idle.o signal.o stall.o host_user.o signal_user.o

ccflags-y := -Werror
CFLAGS_host_user.o := -Werror
CFLAGS_signal_user.o := -Werror

include $(srctree)/arch/um/scripts/Makefile.rules
