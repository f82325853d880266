/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_BASE_FORK_H
#define EMSTAR_BASE_FORK_H

/* The number of forks between the process that loaded the library and this one */
extern unsigned int emstar_forks;

#endif
