/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_BASE_LOG_H
#define EMSTAR_BASE_LOG_H

/* From now on this thread logs to standard error, as a sink's data may be gone during exit(). */
void emstar_log_bypass_sink(void);

#endif
