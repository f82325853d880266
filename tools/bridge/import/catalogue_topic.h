/* SPDX-License-Identifier: MIT */
/* Follows the catalogue, which tells whether the node is there and whether it takes sessions. */
#ifndef IMPORT_CATALOGUE_TOPIC_H
#define IMPORT_CATALOGUE_TOPIC_H

#include "importer.h"

void catalogue_topic_follow(struct importer *importer);

/* Subscribes, or subscribes again so that the broker sends the retained catalogue once more. */
void catalogue_topic_subscribe(struct importer *importer);

#endif
