/* SPDX-License-Identifier: MIT */
/*
 * Imports from the catalogue and the plain topics, when there can be no session. Lost records are
 * still counted, but only values can be fetched again.
 */
#ifndef IMPORT_PLAIN_H
#define IMPORT_PLAIN_H

#include "importer.h"

/* Subscribes to the values and records. */
void plain_start(struct importer *importer);
void plain_stop(struct importer *importer);

/* Asks for the retained values again. Call it when the timer ->refetch ticks. */
void plain_fetch_again(struct importer *importer);

void plain_note_lost_broker(struct importer *importer);

/* Learns the exporter's clock from any message on the catalogue's topic. A will resets it. */
void plain_note_catalogue(struct importer *importer, const struct emstar_mqtt_msg *msg);

/* Makes the imports match @entries, the array from the catalogue in @msg. */
void plain_take_catalogue(struct importer *importer, const struct emstar_mqtt_msg *msg,
			  struct json_object *entries);

#endif
