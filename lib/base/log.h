/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_BASE_LOG_H
#define EMSTAR_BASE_LOG_H

/*
 * Makes this thread log to standard error from now on. It is for use during exit(), when the sink's
 * data may no longer exist.
 */
void emstar_log_bypass_sink(void);

#endif
