/* SPDX-License-Identifier: MIT */
#ifndef EMSTAR_MQTT_DIALER_H
#define EMSTAR_MQTT_DIALER_H

#include <mosquitto.h>
#include <stdatomic.h>

#include <emstar/mqtt.h>

#define EMSTAR_MQTT_CAUSE_SIZE 256

/* Where and how to connect. It never changes, so a thread may read it. */
struct emstar_mqtt_settings {
	char *broker, *host, *client_id, *user, *password;
	char *ca_file, *cert_file, *key_file;
	char *will_topic, *will;
	size_t will_len, max_size;
	int port, keepalive; /* in seconds */
	bool tls, retain_will;
};

/* How an attempt went */
struct emstar_mqtt_attempt {
	struct mosquitto *client; /* NULL if it failed */
	int keepalive; /* as the broker would have it */
	int error;
	char cause[EMSTAR_MQTT_CAUSE_SIZE];
};

struct emstar_mqtt_dial;

/* Makes each attempt on a thread, which may outlive the attempt and the connection's event. */
struct emstar_mqtt_dialer {
	atomic_int refs;
	struct emstar_mqtt_settings settings;
	int fd; /* an eventfd, readable when an attempt is over */
	struct emstar_mqtt_dial *dial; /* the attempt that the loop waits for, or NULL */
};

/* settings.c */
int emstar_mqtt_settings_init(struct emstar_mqtt_settings *settings,
			      const struct emstar_mqtt_opts *opts);
void emstar_mqtt_settings_clear(struct emstar_mqtt_settings *settings);

/* dialer.c */
int emstar_mqtt_dialer_new(const struct emstar_mqtt_opts *opts, struct emstar_mqtt_dialer **dialer);
void emstar_mqtt_dialer_put(struct emstar_mqtt_dialer *dialer);
int emstar_mqtt_dialer_start(struct emstar_mqtt_dialer *dialer);
void emstar_mqtt_dialer_abandon(struct emstar_mqtt_dialer *dialer);
bool emstar_mqtt_dialer_collect(struct emstar_mqtt_dialer *dialer,
				struct emstar_mqtt_attempt *attempt);

#endif
