// SPDX-License-Identifier: MIT
/* Checks and copies a connection's options, and logs what is wrong with them. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <emstar/log.h>

#include "mqtt/core.h"

#define MAX_PASSWORD 65535
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int copy(char **to, const char *from)
{
	*to = from ? strdup(from) : NULL;
	return from && !*to ? -ENOMEM : 0;
}

static int read_port(const char *text)
{
	size_t digits = strspn(text, "0123456789");
	long port = strtol(text, NULL, 10);

	return digits && !text[digits] && port <= UINT16_MAX ? (int)port : 0;
}

static int read_address(struct emstar_mqtt_settings *settings, const char *broker)
{
	bool bracketed = *broker == '[';
	const char *host = broker + bracketed;
	size_t len = strcspn(host, bracketed ? "]" : ":/ \t");
	const char *rest = host + len + (bracketed && host[len]);

	if (*rest == ':')
		settings->port = read_port(rest + 1);
	else if (!*rest)
		settings->port = settings->tls ? 8883 : 1883;
	if (!len || !settings->port || (bracketed && !host[len])) {
		emstar_log(EMSTAR_LOG_ERROR,
			   "'%s' is no broker's address: give HOST, HOST:PORT or [ADDRESS]:PORT",
			   broker);
		return -EINVAL;
	}
	settings->host = strndup(host, len);
	return settings->host ? 0 : -ENOMEM;
}

static int cannot_read(const char *what, const char *path, int err)
{
	emstar_log(EMSTAR_LOG_ERROR, "cannot read the %s file %s: %s", what, path, strerror(-err));
	return err;
}

/* @line must be zeroed. A NUL, as in a UTF-16 file, is refused: it would cut the password short. */
static int read_first_line(FILE *file, char line[MAX_PASSWORD + 1])
{
	size_t len = 0;
	int c;

	while ((c = getc(file)) != EOF) {
		if (c == '\r' || c == '\n') {
			if (len)
				return 0;
			continue;
		}
		if (!c || len == MAX_PASSWORD)
			return c ? -EFBIG : -EILSEQ;
		line[len++] = c;
		if (!strcmp(line, BYTE_ORDER_MARK)) {
			memset(line, 0, len);
			len = 0;
		}
	}
	if (ferror(file))
		return -errno;
	return len ? 0 : -ENODATA;
}

static int read_password(struct emstar_mqtt_settings *settings, const char *path)
{
	FILE *file;
	int err;

	if (!path)
		return copy(&settings->password,
			    settings->user ? secure_getenv("EMSTAR_MQTT_PASSWORD") : NULL);
	settings->password = calloc(1, MAX_PASSWORD + 1);
	if (!settings->password)
		return -ENOMEM;
	file = fopen(path, "re");
	if (!file)
		return cannot_read("password", path, -errno);
	err = read_first_line(file, settings->password);
	fclose(file);
	return err ? cannot_read("password", path, err) : 0;
}

static int copy_path(char **to, const char *what, const char *path)
{
	if (path && eaccess(path, R_OK))
		return cannot_read(what, path, -errno);
	return copy(to, path);
}

static bool is_text(const char *text)
{
	return !text || (*text && emstar_mqtt_is_text(text));
}

static const char *find_flaw(const struct emstar_mqtt_opts *opts)
{
	if (!opts->broker)
		return "no broker is named";
	if (opts->keepalive < EMSTAR_SEC(5) || opts->keepalive > EMSTAR_SEC(18 * 3600))
		return "the keep-alive must be from 5 s to 18 h";
	if (!opts->cert_file != !opts->key_file)
		return "a certificate file and a key file go together";
	if (!is_text(opts->client_id) || !is_text(opts->user))
		return "the client's id and the user's name must be UTF-8 text, and not empty";
	if (opts->password_file && !opts->user)
		return "a password needs a user";
	if (opts->will_topic && !emstar_mqtt_is_topic(opts->will_topic))
		return "the will's topic is not valid";
	if (opts->will_len && (!opts->will || !opts->will_topic || opts->will_len > UINT16_MAX))
		return "a will needs a topic, and has at most 65,535 bytes";
	return NULL;
}

static int copy_will(struct emstar_mqtt_settings *settings, const struct emstar_mqtt_opts *opts)
{
	settings->will = malloc(opts->will_len + 1);
	if (!settings->will)
		return -ENOMEM;
	memcpy(settings->will, opts->will ?: "", opts->will_len);
	return copy(&settings->will_topic, opts->will_topic);
}

/* The caller clears @settings, even after a failure. */
int emstar_mqtt_settings_init(struct emstar_mqtt_settings *settings,
			      const struct emstar_mqtt_opts *opts)
{
	const char *flaw = find_flaw(opts);
	int err;

	*settings = (struct emstar_mqtt_settings){
		.will_len = opts->will_len,
		.max_size = opts->max_size,
		.keepalive = (int)(opts->keepalive / EMSTAR_SEC(1)),
		.tls = opts->flags & EMSTAR_MQTT_TLS || opts->ca_file || opts->cert_file,
		.retain_will = opts->flags & EMSTAR_MQTT_RETAIN_WILL,
	};
	if (flaw) {
		emstar_log(EMSTAR_LOG_ERROR, "cannot use MQTT: %s", flaw);
		return -EINVAL;
	}
	err = read_address(settings, opts->broker);
	err = err ?: copy(&settings->broker, opts->broker);
	err = err ?: copy(&settings->client_id, opts->client_id);
	err = err ?: copy(&settings->user, opts->user);
	err = err ?: read_password(settings, opts->password_file);
	err = err ?: copy_path(&settings->ca_file, "CA", opts->ca_file);
	err = err ?: copy_path(&settings->cert_file, "certificate", opts->cert_file);
	err = err ?: copy_path(&settings->key_file, "key", opts->key_file);
	return err ?: copy_will(settings, opts);
}

void emstar_mqtt_settings_clear(struct emstar_mqtt_settings *settings)
{
	if (settings->password)
		explicit_bzero(settings->password, strlen(settings->password));
	free(settings->broker);
	free(settings->host);
	free(settings->client_id);
	free(settings->user);
	free(settings->password);
	free(settings->ca_file);
	free(settings->cert_file);
	free(settings->key_file);
	free(settings->will_topic);
	free(settings->will);
}
