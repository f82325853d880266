// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "clock.h"

/* Below this the time on the way is not counted, so that an effect never precedes its cause. */
#define RESOLUTION EMSTAR_MS(10)

/* If the bounds are far apart, a time is at most this much too late, and may be far too early. */
#define MAX_TOO_LATE EMSTAR_MS(500)

/* Bounds that contradict the old ones mean that a machine was suspended or has restarted. */
void remote_clock_update(struct remote_clock *clock, int64_t least, int64_t most)
{
	int64_t now = emstar_now(), drift = (now - clock->updated_at) / CLOCK_DRIFT;
	struct remote_clock narrowed = { MAX(least, clock->least - drift),
					 MIN(most, clock->most + drift), now };

	if (clock->updated_at && narrowed.least <= narrowed.most) {
		*clock = narrowed;
		return;
	}
	if (least == NO_LOWER_BOUND)
		least = most - MIN(clock->most - clock->least, EMSTAR_SEC(60));
	*clock = (struct remote_clock){ MIN(least, most), most, now };
}

int64_t remote_clock_to_local(const struct remote_clock *clock, int64_t time)
{
	int64_t on_the_way = (clock->most - clock->least) / 2 / RESOLUTION * RESOLUTION;
	int64_t offset = MIN(clock->most - on_the_way, clock->least + MAX_TOO_LATE);

	return MIN(time + offset, emstar_now()) ?: -1;
}
