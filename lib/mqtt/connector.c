// SPDX-License-Identifier: MIT
/*
 * Connects to the broker on a thread, because even libmosquitto's asynchronous connect blocks to
 * look up the name and load certificates. The thread takes each new client as far as the broker's
 * CONNACK, and then hands it to the loop. Neither the lookup nor connect() can be interrupted, so
 * the thread is never joined.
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

#define PENDING 1 /* as a result's ->error: not yet known */
#define POLL_MS 100
#define HEADER_ROOM (128 * 1024)
#define MAX_THREADS 16

/*
 * One attempt to connect. The thread has a reference, and so has the loop until it collects or
 * abandons the attempt.
 */
struct emstar_mqtt_attempt {
	atomic_int refs;
	atomic_bool abandoned, over;
	struct emstar_mqtt_connector *connector;
	struct emstar_mqtt_attempt_result result; /* the thread's until ->over is set */
};

static void init_libraries(void)
{
	struct sigaction pipe;

	/* OpenSSL writes without MSG_NOSIGNAL, so a closed socket would raise SIGPIPE. */
	if (!sigaction(SIGPIPE, NULL, &pipe) && pipe.sa_handler == SIG_DFL)
		signal(SIGPIPE, SIG_IGN);
	/* Otherwise exit() would free OpenSSL's state under a thread that is connecting. */
	OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
	mosquitto_lib_init();
}

static void free_connector(struct emstar_mqtt_connector *connector)
{
	emstar_mqtt_settings_clear(&connector->settings);
	if (connector->fd >= 0)
		close(connector->fd);
	free(connector);
}

void emstar_mqtt_connector_put(struct emstar_mqtt_connector *connector)
{
	if (!--connector->refs)
		free_connector(connector);
}

int emstar_mqtt_connector_new(const struct emstar_mqtt_opts *opts,
			      struct emstar_mqtt_connector **connector)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct emstar_mqtt_connector *new = calloc(1, sizeof(*new));
	int err;

	if (!new)
		return -ENOMEM;
	pthread_once(&once, init_libraries);
	new->refs = 1;
	new->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = new->fd < 0 ? -errno : emstar_mqtt_settings_init(&new->settings, opts);
	if (err)
		free_connector(new);
	else
		*connector = new;
	return err;
}

static void put_attempt(struct emstar_mqtt_attempt *attempt)
{
	if (--attempt->refs)
		return;
	mosquitto_destroy(attempt->result.client);
	emstar_mqtt_connector_put(attempt->connector);
	free(attempt);
}

void emstar_mqtt_connector_abandon(struct emstar_mqtt_connector *connector)
{
	if (!connector->attempt)
		return;
	connector->attempt->abandoned = true;
	put_attempt(connector->attempt);
	connector->attempt = NULL;
}

/* Only the first failure is kept, since later ones follow from it. */
static void fail(struct emstar_mqtt_attempt_result *result, int error, const char *cause)
{
	if (result->error < 0)
		return;
	result->error = error;
	snprintf(result->cause, sizeof(result->cause), "%s", cause);
}

static void check(struct emstar_mqtt_attempt_result *result, int rc)
{
	if (rc == MOSQ_ERR_EAI)
		fail(result, -ENXIO, gai_strerror(errno));
	else if (rc == MOSQ_ERR_ERRNO)
		fail(result, -(errno ?: EIO), strerror(errno ?: EIO));
	else if (rc == MOSQ_ERR_CONN_LOST)
		fail(result, -ECONNRESET, "it closed the connection; does it expect TLS?");
	else if (rc)
		fail(result, rc == MOSQ_ERR_NOMEM ? -ENOMEM : -EPROTO, mosquitto_strerror(rc));
}

/* At this stage, only TLS logs errors. */
static void on_log(struct mosquitto *client, void *result, int level, const char *text)
{
	char cause[EMSTAR_MQTT_CAUSE_SIZE];

	if (level != MOSQ_LOG_ERR)
		return;
	snprintf(cause, sizeof(cause),
		 "TLS failed; check the certificates and the host's name (%s)", text);
	fail(result, -EKEYREJECTED, cause);
}

static size_t at_most(size_t announced, size_t limit)
{
	return announced && announced < limit ? announced : limit;
}

static void read_features(struct emstar_mqtt_features *features,
			  const mosquitto_property *properties)
{
	uint16_t keepalive = 0, window = 0;
	uint32_t max_packet = 0;

	mosquitto_property_read_int16(properties, MQTT_PROP_SERVER_KEEP_ALIVE, &keepalive, false);
	mosquitto_property_read_int16(properties, MQTT_PROP_RECEIVE_MAXIMUM, &window, false);
	mosquitto_property_read_int32(properties, MQTT_PROP_MAXIMUM_PACKET_SIZE, &max_packet,
				      false);
	features->keepalive = keepalive ?: features->keepalive;
	features->limits.max_packet = at_most(max_packet, EMSTAR_MQTT_MAX_PACKET);
	features->limits.max_unacknowledged = at_most(window, EMSTAR_MQTT_MAX_WINDOW);
}

static void on_connack(struct mosquitto *client, void *data, int reason, int flags,
		       const mosquitto_property *properties)
{
	struct emstar_mqtt_attempt_result *result = data;
	uint8_t has_identifiers = true;

	read_features(&result->features, properties);
	mosquitto_property_read_byte(properties, MQTT_PROP_SUBSCRIPTION_ID_AVAILABLE,
				     &has_identifiers, false);
	if (reason == MQTT_RC_NOT_AUTHORIZED || reason == MQTT_RC_BAD_USERNAME_OR_PASSWORD)
		fail(result, -EACCES, "not authorized; check the user and the password");
	else if (reason)
		fail(result, -ECONNREFUSED, mosquitto_reason_string(reason));
	else if (!has_identifiers)
		fail(result, -EPROTONOSUPPORT, "it has no subscription identifiers");
	else if (result->error == PENDING)
		result->error = 0;
}

/* Without this callback, OpenSSL would ask for a pass phrase on the terminal. */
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

	/*
	 * In threaded mode only mosquitto_loop_write() writes. So an abandoned attempt sends no
	 * CONNECT, which would displace a newer client with the same id.
	 */
	rc = rc ?: mosquitto_threaded_set(client, true);
	rc = rc ?: mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, true);
	/*
	 * Use the widest window: a broker drops what it can neither send nor queue, such as a burst
	 * of retained messages.
	 */
	rc = rc ?: mosquitto_int_option(client, MOSQ_OPT_RECEIVE_MAXIMUM, UINT16_MAX);
	/* This is libmosquitto's window if the broker announces none. */
	rc = rc ?: mosquitto_int_option(client, MOSQ_OPT_SEND_MAXIMUM, EMSTAR_MQTT_MAX_WINDOW);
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

static void open_socket(struct emstar_mqtt_attempt_result *result,
			const struct emstar_mqtt_settings *settings)
{
	mosquitto_property *properties = NULL;
	int rc = set_up(result->client, settings);

	rc = rc	   ?:
		     mosquitto_property_add_int32(&properties, MQTT_PROP_MAXIMUM_PACKET_SIZE,
						  2 * settings->max_size + HEADER_ROOM);
	rc = rc	   ?:
		     mosquitto_connect_bind_v5(result->client, settings->host, settings->port,
					       settings->keepalive, NULL, properties);
	check(result, rc);
	mosquitto_property_free_all(&properties);
	if (!rc)
		fcntl(mosquitto_socket(result->client), F_SETFD, FD_CLOEXEC);
}

/*
 * What we write here always fits in the socket, so this polls only for input. It checks for a
 * hang-up itself, because libmosquitto 2.0.11 just tries again after one in the TLS handshake.
 */
static void wait_for_connack(struct emstar_mqtt_attempt *attempt)
{
	struct emstar_mqtt_attempt_result *result = &attempt->result;
	struct pollfd peer = { mosquitto_socket(result->client), POLLIN | POLLRDHUP };

	while (result->error == PENDING) {
		if (attempt->abandoned) {
			fail(result, -ECANCELED, "no one waits for it");
			return;
		}
		check(result, mosquitto_loop_write(result->client, 1));
		if (result->error == PENDING && poll(&peer, 1, POLL_MS) >= 0)
			check(result, mosquitto_loop_read(result->client, 1));
		if (result->error == PENDING && peer.revents & ~POLLIN)
			fail(result, -ECONNRESET, "it closed the connection");
	}
}

static void *run_attempt(void *arg)
{
	struct emstar_mqtt_attempt *attempt = arg;
	struct emstar_mqtt_connector *connector = attempt->connector;
	struct emstar_mqtt_attempt_result *result = &attempt->result;

	result->error = PENDING;
	result->features.keepalive = connector->settings.keepalive;
	result->client = mosquitto_new(connector->settings.client_id, true, result);
	if (result->client)
		open_socket(result, &connector->settings);
	else
		check(result, MOSQ_ERR_ERRNO);
	wait_for_connack(attempt);

	if (result->error) {
		mosquitto_destroy(result->client);
		result->client = NULL;
	} else {
		mosquitto_log_callback_set(result->client, NULL);
		mosquitto_connect_v5_callback_set(result->client, NULL);
	}
	attempt->over = true;
	eventfd_write(connector->fd, 1);
	put_attempt(attempt);
	return NULL;
}

int emstar_mqtt_connector_start(struct emstar_mqtt_connector *connector)
{
	struct emstar_mqtt_attempt *attempt;
	pthread_t thread;
	int err;

	if (connector->refs > MAX_THREADS)
		return -EAGAIN;
	attempt = malloc(sizeof(*attempt));
	if (!attempt)
		return -ENOMEM;
	*attempt = (struct emstar_mqtt_attempt){ .refs = 2, .connector = connector };
	connector->refs++;
	err = emstar_thread_start(&thread, run_attempt, attempt);
	if (err) {
		connector->refs--;
		free(attempt);
		return err;
	}
	pthread_detach(thread);
	connector->attempt = attempt;
	return 0;
}

bool emstar_mqtt_connector_collect(struct emstar_mqtt_connector *connector,
				   struct emstar_mqtt_attempt_result *result)
{
	eventfd_t count;

	eventfd_read(connector->fd, &count);
	if (!connector->attempt || !connector->attempt->over)
		return false;
	*result = connector->attempt->result;
	connector->attempt->result.client = NULL;
	emstar_mqtt_connector_abandon(connector);
	return true;
}
