/* SPDX-License-Identifier: MIT */
/* The rig on one back end, with a running broker, and proxies that a case may start. */
#ifndef EMSTAR_SELFTESTS_MQTT_PROXY_FIXTURE_H
#define EMSTAR_SELFTESTS_MQTT_PROXY_FIXTURE_H

#include "kselftest_harness.h"
#include "proxy.h"

FIXTURE(proxied)
{
	struct rig rig;
	struct proxy proxy, second;
	struct witness mqtt, other, a, b;
};

FIXTURE_SETUP(proxied)
{
	rig_open(&self->rig, NULL);
	rig_start_broker(&self->rig, NULL);
}

FIXTURE_TEARDOWN(proxied)
{
	rig_close(&self->rig);
	proxy_stop(&self->proxy);
	proxy_stop(&self->second);
}

/* Starts the proxy, and adds a connection through it with the shortest keep-alive. */
static int connect_through(struct rig *rig, struct proxy *proxy, struct witness *mqtt)
{
	proxy_start(proxy, rig);
	return rig_connect(rig, mqtt,
			   (struct emstar_mqtt_opts){ .broker = proxy->address,
						      .keepalive = EMSTAR_SEC(5) });
}

#define RIG (&self->rig)
#define DEFAULTS ((struct emstar_mqtt_opts){})
#define ASSERT_SOON(condition) ASSERT_TRUE(run_until(RIG, condition))

#endif
