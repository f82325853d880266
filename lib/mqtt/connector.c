// SPDX-License-Identifier: MIT
/*
 * Even libmosquitto's asynchronous connect waits for the name lookup and loads certificates. So a
 * thread takes each new client as far as the broker's CONNACK, and then hands it to the loop.
 * Neither a lookup nor its connect() can be interrupted, so no one joins that thread.
 */
#include <errno.h>
#include <fcntl.h>
#include <mqtt_protocol.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <openssl/x509.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/poll.h>
#include <unistd.h>

#include "base/thread.h"
#include "mqtt/connector.h"

#define PENDING 1 /* in place of an error */
#define POLL_MS 100
#define HEADER_ROOM (128 * 1024)
#define MAX_THREADS 16

/* One attempt. The loop has a reference until it collects or abandons it, and so has the thread. */
struct emstar_mqtt_dial {
	atomic_int refs;
	atomic_bool abandoned, over;
	struct emstar_mqtt_dialer *dialer;
	struct emstar_mqtt_attempt attempt; /* the thread's until it is over */
};

static void init_libraries(void)
{
	struct sigaction pipe;

	/* OpenSSL writes with no MSG_NOSIGNAL. */
	if (!sigaction(SIGPIPE, NULL, &pipe) && pipe.sa_handler == SIG_DFL)
		signal(SIGPIPE, SIG_IGN);
	/* Otherwise exit() would free OpenSSL's state under a thread that is connecting. */
	OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
	mosquitto_lib_init();
}

static void free_dialer(struct emstar_mqtt_dialer *dialer)
{
	emstar_mqtt_settings_clear(&dialer->settings);
	if (dialer->fd >= 0)
		close(dialer->fd);
	free(dialer);
}

void emstar_mqtt_dialer_put(struct emstar_mqtt_dialer *dialer)
{
	if (!--dialer->refs)
		free_dialer(dialer);
}

int emstar_mqtt_dialer_new(const struct emstar_mqtt_opts *opts, struct emstar_mqtt_dialer **dialer)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct emstar_mqtt_dialer *new = calloc(1, sizeof(*new));
	int err;

	if (!new)
		return -ENOMEM;
	pthread_once(&once, init_libraries);
	new->refs = 1;
	new->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = new->fd < 0 ? -errno : emstar_mqtt_settings_init(&new->settings, opts);
	if (err)
		free_dialer(new);
	else
		*dialer = new;
	return err;
}

static void put_dial(struct emstar_mqtt_dial *dial)
{
	if (--dial->refs)
		return;
	mosquitto_destroy(dial->attempt.client);
	emstar_mqtt_dialer_put(dial->dialer);
	free(dial);
}

void emstar_mqtt_dialer_abandon(struct emstar_mqtt_dialer *dialer)
{
	if (!dialer->dial)
		return;
	dialer->dial->abandoned = true;
	put_dial(dialer->dial);
	dialer->dial = NULL;
}

/* The first cause is the true one. */
static void fail(struct emstar_mqtt_attempt *attempt, int error, const char *cause)
{
	if (attempt->error < 0)
		return;
	attempt->error = error;
	snprintf(attempt->cause, sizeof(attempt->cause), "%s", cause);
}

static void check(struct emstar_mqtt_attempt *attempt, int rc)
{
	if (rc == MOSQ_ERR_EAI)
		fail(attempt, -ENXIO, gai_strerror(errno));
	else if (rc == MOSQ_ERR_ERRNO)
		fail(attempt, -(errno ?: EIO), strerror(errno ?: EIO));
	else if (rc == MOSQ_ERR_CONN_LOST)
		fail(attempt, -ECONNRESET, "it closed the connection; does it expect TLS?");
	else if (rc)
		fail(attempt, rc == MOSQ_ERR_NOMEM ? -ENOMEM : -EPROTO, mosquitto_strerror(rc));
}

/* At this stage, only TLS logs errors. */
static void on_log(struct mosquitto *client, void *attempt, int level, const char *text)
{
	char cause[EMSTAR_MQTT_CAUSE_SIZE];

	if (level != MOSQ_LOG_ERR)
		return;
	snprintf(cause, sizeof(cause),
		 "TLS failed; check the certificates and the host's name (%s)", text);
	fail(attempt, -EKEYREJECTED, cause);
}

static void on_connack(struct mosquitto *client, void *data, int reason, int flags,
		       const mosquitto_property *properties)
{
	struct emstar_mqtt_attempt *attempt = data;
	uint8_t has_identifiers = true;
	uint16_t keepalive = 0;

	mosquitto_property_read_int16(properties, MQTT_PROP_SERVER_KEEP_ALIVE, &keepalive, false);
	mosquitto_property_read_byte(properties, MQTT_PROP_SUBSCRIPTION_ID_AVAILABLE,
				     &has_identifiers, false);
	attempt->keepalive = keepalive ?: attempt->keepalive;
	if (reason == MQTT_RC_NOT_AUTHORIZED || reason == MQTT_RC_BAD_USERNAME_OR_PASSWORD)
		fail(attempt, -EACCES, "not authorized; check the user and the password");
	else if (reason)
		fail(attempt, -ECONNREFUSED, mosquitto_reason_string(reason));
	else if (!has_identifiers)
		fail(attempt, -EPROTONOSUPPORT, "it has no subscription identifiers");
	else if (attempt->error == PENDING)
		attempt->error = 0;
}

/* OpenSSL would ask on the terminal. */
static int no_pass_phrase(char *phrase, int size, int writing, void *data)
{
	return 0;
}

static int set_up_tls(struct mosquitto *client, const struct emstar_mqtt_settings *settings)
{
	const char *ca_file = settings->ca_file;

	return mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, !ca_file) ?:
		       mosquitto_tls_set(client, ca_file,
					 ca_file ? NULL : X509_get_default_cert_dir(),
					 settings->cert_file, settings->key_file, no_pass_phrase);
}

static int set_up(struct mosquitto *client, const struct emstar_mqtt_settings *settings)
{
	int rc = mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5);

	/* Only mosquitto_loop_write() will write, so an abandoned attempt displaces no client. */
	rc = rc ?: mosquitto_threaded_set(client, true);
	rc = rc ?: mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, true);
	/* A broker drops what it cannot send or queue, such as many retained messages. */
	rc = rc ?: mosquitto_int_option(client, MOSQ_OPT_RECEIVE_MAXIMUM, UINT16_MAX);
	rc = rc ?: mosquitto_username_pw_set(client, settings->user, settings->password);
	if (!rc && settings->will_topic)
		rc = mosquitto_will_set_v5(client, settings->will_topic, (int)settings->will_len,
					   settings->will, 1, settings->retain_will, NULL);
	if (!rc && settings->tls)
		rc = set_up_tls(client, settings);
	mosquitto_log_callback_set(client, on_log);
	mosquitto_connect_v5_callback_set(client, on_connack);
	return rc;
}

static void open_socket(struct emstar_mqtt_attempt *attempt,
			const struct emstar_mqtt_settings *settings)
{
	mosquitto_property *properties = NULL;
	int rc = set_up(attempt->client, settings);

	rc = rc	   ?:
		     mosquitto_property_add_int32(&properties, MQTT_PROP_MAXIMUM_PACKET_SIZE,
						  2 * settings->max_size + HEADER_ROOM);
	rc = rc	   ?:
		     mosquitto_connect_bind_v5(attempt->client, settings->host, settings->port,
					       settings->keepalive, NULL, properties);
	check(attempt, rc);
	mosquitto_property_free_all(&properties);
	if (!rc)
		fcntl(mosquitto_socket(attempt->client), F_SETFD, FD_CLOEXEC);
}

/*
 * What we write here always fits in the socket, so this waits only to read. libmosquitto 2.0.11 takes
 * a hang-up during the TLS handshake for a reason to try again.
 */
static void greet(struct emstar_mqtt_dial *dial)
{
	struct emstar_mqtt_attempt *attempt = &dial->attempt;
	struct pollfd peer = { mosquitto_socket(attempt->client), POLLIN | POLLRDHUP };

	while (attempt->error == PENDING) {
		if (dial->abandoned) {
			fail(attempt, -ECANCELED, "no one waits for it");
			return;
		}
		check(attempt, mosquitto_loop_write(attempt->client, 1));
		if (attempt->error == PENDING && poll(&peer, 1, POLL_MS) >= 0)
			check(attempt, mosquitto_loop_read(attempt->client, 1));
		if (attempt->error == PENDING && peer.revents & ~POLLIN)
			fail(attempt, -ECONNRESET, "it closed the connection");
	}
}

static void *run_dial(void *arg)
{
	struct emstar_mqtt_dial *dial = arg;
	struct emstar_mqtt_dialer *dialer = dial->dialer;
	struct emstar_mqtt_attempt *attempt = &dial->attempt;

	attempt->error = PENDING;
	attempt->keepalive = dialer->settings.keepalive;
	attempt->client = mosquitto_new(dialer->settings.client_id, true, attempt);
	if (attempt->client)
		open_socket(attempt, &dialer->settings);
	else
		check(attempt, MOSQ_ERR_ERRNO);
	greet(dial);

	if (attempt->error) {
		mosquitto_destroy(attempt->client);
		attempt->client = NULL;
	} else {
		mosquitto_log_callback_set(attempt->client, NULL);
		mosquitto_connect_v5_callback_set(attempt->client, NULL);
	}
	dial->over = true;
	eventfd_write(dialer->fd, 1);
	put_dial(dial);
	return NULL;
}

int emstar_mqtt_dialer_start(struct emstar_mqtt_dialer *dialer)
{
	struct emstar_mqtt_dial *dial;
	pthread_t thread;
	int err;

	if (dialer->refs > MAX_THREADS)
		return -EAGAIN;
	dial = malloc(sizeof(*dial));
	if (!dial)
		return -ENOMEM;
	*dial = (struct emstar_mqtt_dial){ .refs = 2, .dialer = dialer };
	dialer->refs++;
	err = emstar_thread_start(&thread, run_dial, dial);
	if (err) {
		dialer->refs--;
		free(dial);
		return err;
	}
	pthread_detach(thread);
	dialer->dial = dial;
	return 0;
}

bool emstar_mqtt_dialer_collect(struct emstar_mqtt_dialer *dialer,
				struct emstar_mqtt_attempt *attempt)
{
	eventfd_t count;

	eventfd_read(dialer->fd, &count);
	if (!dialer->dial || !dialer->dial->over)
		return false;
	*attempt = dialer->dial->attempt;
	dialer->dial->attempt.client = NULL;
	emstar_mqtt_dialer_abandon(dialer);
	return true;
}
