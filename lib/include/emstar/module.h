/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_MODULE_H
#define EMSTAR_MODULE_H

#include <emstar/loop.h>

EMSTAR_BEGIN_DECLS

/**
 * emstar_module_ready() - tell the supervisor, if there is one, that this module's devices exist
 * @loop: the module's loop
 *
 * This sends "READY=1" to $NOTIFY_SOCKET, as systemd's notify protocol has it. The variable is the
 * path of a datagram socket, or '@' and an abstract name. If it is unset or empty, or the program
 * is set-user-ID, there is nothing to do. The call waits only while that socket is full.
 *
 * Return: 0; -EINVAL if @loop is NULL; or, with a warning in the log, -EAFNOSUPPORT for another
 * form of address, -ENAMETOOLONG, or an error of socket(2) or sendto(2).
 */
EMSTAR_EXPORT int emstar_module_ready(struct emstar_loop *loop);

EMSTAR_END_DECLS

#endif
