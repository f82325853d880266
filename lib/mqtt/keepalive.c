// SPDX-License-Identifier: MIT
/*
 * Shows the broker that we are alive, and finds out whether it is.
 *
 * libmosquitto's own keep-alive is not used: it gives up when a PINGRESP is late or dropped, even
 * while data flows. Here the probe is a barrier, and anything from the broker answers it. The wait
 * for an answer does not start while TCP is still delivering what was written before the probe.
 */
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "mqtt/core.h"

#define CHECKS_PER_PERIOD 4

static int64_t period(const struct emstar_mqtt *mqtt)
{
	return EMSTAR_SEC(mqtt->features.keepalive);
}

void emstar_keepalive_reset(struct emstar_mqtt *mqtt)
{
	int64_t now = emstar_now();

	mqtt->keepalive = (struct emstar_keepalive){ .heard = now, .sent = now };
}

void emstar_keepalive_heard(struct emstar_mqtt *mqtt)
{
	mqtt->keepalive.heard = emstar_now();
	mqtt->keepalive.is_probing = false;
}

static int64_t next_probe(const struct emstar_mqtt *mqtt)
{
	const struct emstar_keepalive *keepalive = &mqtt->keepalive;

	if (keepalive->is_probing)
		return keepalive->sent + period(mqtt);
	return emstar_mqtt_earlier(keepalive->sent, keepalive->heard) + period(mqtt);
}

/* Called after a round's other packets. Returns an error of libmosquitto's. */
int emstar_keepalive_send(struct emstar_mqtt *mqtt)
{
	struct emstar_keepalive *keepalive = &mqtt->keepalive;
	int64_t now = emstar_now();

	if (mqtt->nr_to_write)
		keepalive->sent = now;
	if (now < next_probe(mqtt))
		return 0;
	keepalive->sent = now;
	if (!keepalive->is_probing) {
		keepalive->is_probing = true;
		keepalive->advanced = keepalive->next_check = now;
		keepalive->probe_end = UINT64_MAX;
	}
	return emstar_barrier_send(mqtt);
}

static int queued_bytes(const struct emstar_mqtt *mqtt, unsigned long queue)
{
	int bytes = 0;

	ioctl(mqtt->fd, queue, &bytes);
	return bytes;
}

/*
 * Bytes after the probe do not count, because the kernel of a frozen broker still accepts them.
 * Segments are counted, because a lost one stops the count of bytes while later ones arrive.
 */
static bool is_probe_advancing(struct emstar_mqtt *mqtt)
{
	struct emstar_keepalive *keepalive = &mqtt->keepalive;
	uint32_t before = keepalive->delivered;
	struct tcp_info info = {};
	socklen_t len = sizeof(info);

	getsockopt(mqtt->fd, IPPROTO_TCP, TCP_INFO, &info, &len);
	keepalive->delivered = info.tcpi_delivered;
	if (keepalive->probe_end == UINT64_MAX && !mosquitto_want_write(mqtt->client))
		keepalive->probe_end = info.tcpi_bytes_acked + queued_bytes(mqtt, SIOCOUTQ);
	return info.tcpi_bytes_acked < keepalive->probe_end && info.tcpi_delivered != before;
}

static int64_t deadline(const struct emstar_mqtt *mqtt)
{
	int64_t start = mqtt->keepalive.heard + period(mqtt);

	return (start > mqtt->keepalive.advanced ? start : mqtt->keepalive.advanced) + period(mqtt);
}

/* Called after a round's write. */
bool emstar_keepalive_has_expired(struct emstar_mqtt *mqtt)
{
	struct emstar_keepalive *keepalive = &mqtt->keepalive;
	int64_t now = emstar_now();

	if (!keepalive->is_probing || now < keepalive->next_check)
		return false;
	if (is_probe_advancing(mqtt) || queued_bytes(mqtt, SIOCINQ))
		keepalive->advanced = now;
	keepalive->next_check = emstar_mqtt_earlier(now + period(mqtt) / CHECKS_PER_PERIOD,
						    deadline(mqtt));
	return now >= deadline(mqtt);
}

int64_t emstar_keepalive_next(const struct emstar_mqtt *mqtt)
{
	if (mqtt->keepalive.is_probing)
		return emstar_mqtt_earlier(mqtt->keepalive.next_check, next_probe(mqtt));
	return next_probe(mqtt);
}
