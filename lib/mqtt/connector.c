// SPDX-License-Identifier: MIT
/*
 * Connects to the broker on a thread, because even libmosquitto's asynchronous connect blocks to
 * look up the name and load certificates. The thread takes each new client as far as the broker's
 * CONNACK, and then hands it to the loop. The lookup cannot be interrupted, so the thread is never
 * joined. It has all signals blocked, so a SIGPIPE that it raises ends with it.
 */
#include <errno.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/thread.h"
#include "mqtt/connector.h"
#include "mqtt/sigpipe.h"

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
	emstar_sigpipe_destroy_client(attempt->result.client);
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

static void *run_attempt(void *arg)
{
	struct emstar_mqtt_attempt *attempt = arg;
	struct emstar_mqtt_connector *connector = attempt->connector;
	struct emstar_mqtt_attempt_result *result = &attempt->result;

	emstar_mqtt_handshake(result, &connector->settings, &attempt->abandoned);
	if (result->error) {
		mosquitto_destroy(result->client);
		result->client = NULL;
	}
	attempt->over = true;
	eventfd_write(connector->fd, 1);
	put_attempt(attempt);
	return NULL;
}

/* The client is made here, so that this thread cannot exec or write to a pipe meanwhile. */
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
	err = emstar_mqtt_new_client(connector->settings.client_id, &attempt->result,
				     &attempt->result.client);
	err = err ?: emstar_thread_start(&thread, run_attempt, attempt);
	if (err) {
		mosquitto_destroy(attempt->result.client);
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
