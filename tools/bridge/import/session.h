/* SPDX-License-Identifier: MIT */
/*
 * The importer's end of a session. It takes frames only in unbroken order. After any doubt it opens
 * a new epoch, in which it tells the exporter what it has of each device.
 */
#ifndef IMPORT_SESSION_H
#define IMPORT_SESSION_H

#include "importer.h"

/* The importer's caller must exist, since its topic gives the session's id. */
void session_start(struct importer *importer);

/* Tells the exporter that the importer is exiting. */
void session_stop(struct importer *importer);

/* Ends the epoch, and opens another if the broker is connected. */
void session_reopen(struct importer *importer);

#endif
