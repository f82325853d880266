// SPDX-License-Identifier: MIT

#include <inttypes.h>

#include "../progress.h"
#include "replay.h"

void show_position(const struct recording *recording, int64_t at, uint64_t nr_messages)
{
	int64_t duration = recording_get_duration(recording);

	if (emstar_now() >= progress_get_due())
		progress_show("at %.1fs of %.1fs (%.0f%%), %" PRIu64 " messages", at / 1e9,
			      duration / 1e9, duration ? 100.0 * at / duration : 100, nr_messages);
}
