// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

static void require(bool truth, const char *what)
{
	if (truth)
		return;
	fprintf(stderr, "# the rig cannot %s\n", what);
	abort();
}

static void log_to_buf(int level, const char *message, void *buf)
{
	emstar_buf_printf(buf, "%s\n", message);
}

void rig_open(struct rig *rig, const char *backend)
{
	unsigned int pid = getpid();

	*rig = (struct rig){ .dir = "/tmp/emstar-mqtt.XXXXXX" };
	snprintf(rig->host, sizeof(rig->host), "127.%u.%u.%u", 64 + (pid >> 16 & 63),
		 pid >> 8 & 255, pid & 255);
	snprintf(rig->address, sizeof(rig->address), "%s:%d", rig->host, RIG_PORT);
	require(mkdtemp(rig->dir), "make a folder");
	require(!emstar_loop_new(EMSTAR_OPTS(loop, .backend = backend), &rig->loop), "make a loop");
	require(!emstar_buf_new(0, &rig->log), "make a buffer");
	emstar_log_set_sink(log_to_buf, rig->log);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	return remove(path);
}

void rig_close(struct rig *rig)
{
	emstar_loop_free(rig->loop);
	if (rig->broker)
		rig_stop_broker(rig, SIGKILL);
	emstar_log_set_sink(NULL, NULL);
	emstar_buf_free(rig->log);
	nftw(rig->dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *rig_path(const struct rig *rig, const char *name)
{
	static char paths[8][128];
	static unsigned int next;
	char *path = paths[next++ % 8];

	snprintf(path, sizeof(*paths), "%s/%s", rig->dir, name);
	return path;
}

bool rig_logged(const struct rig *rig, const char *part)
{
	return strstr(emstar_buf_data(rig->log), part);
}

pid_t rig_spawn(const char *const *argv)
{
	pid_t pid = fork();

	require(pid >= 0, "fork");
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	execvp(argv[0], (char *const *)argv);
	_exit(127);
}

static bool is_running(const char *log)
{
	char text[4096] = "";
	int fd = open(log, O_RDONLY | O_CLOEXEC);
	bool running = read(fd, text, sizeof(text) - 1) > 0 && strstr(text, " running\n");

	if (fd >= 0)
		close(fd);
	return running;
}

void rig_start_broker(struct rig *rig, const char *mode)
{
	const char *argv[] = { "selftests/lib/mqtt/broker", rig->dir, rig->host, mode, NULL };
	const char *log = rig_path(rig, "broker.log");
	int64_t give_up = emstar_now() + PATIENCE;

	unlink(log);
	rig->broker = rig_spawn(argv);
	while (!is_running(log)) {
		require(emstar_now() < give_up && !waitpid(rig->broker, NULL, WNOHANG),
			"start mosquitto");
		usleep(2000);
	}
}

void rig_configure_broker(struct rig *rig, const char *lines)
{
	FILE *file = fopen(rig_path(rig, "extra.conf"), "we");

	require(file && fprintf(file, "%s\n", lines) > 0 && !fclose(file), "write extra.conf");
}

void rig_freeze_broker(struct rig *rig)
{
	kill(rig->broker, SIGSTOP);
	waitpid(rig->broker, NULL, WUNTRACED);
}

void rig_stop_broker(struct rig *rig, int signo)
{
	kill(rig->broker, signo);
	waitpid(rig->broker, NULL, 0);
	rig->broker = 0;
}

int find_socket(int port)
{
	for (int fd = 0; fd < 256; fd++) {
		struct sockaddr_in peer = {};
		socklen_t len = sizeof(peer);

		if (!getpeername(fd, (struct sockaddr *)&peer, &len) &&
		    peer.sin_family == AF_INET && ntohs(peer.sin_port) == port)
			return fd;
	}
	return -1;
}

static void add_text(struct witness *witness, const void *text, size_t len)
{
	size_t used = strlen(witness->text);

	snprintf(witness->text + used, sizeof(witness->text) - used, "%.*s ", (int)len,
		 (const char *)text);
}

int witness_report(struct emstar_event *event, const struct emstar_report *report, void *data)
{
	struct witness *witness = data;

	witness->ups += report->news == EMSTAR_LINK_UP;
	witness->losses += report->news == EMSTAR_LINK_LOST;
	witness->refusals += report->news == EMSTAR_LINK_REFUSED;
	witness->error = report->error;
	return EMSTAR_RENEW;
}

int witness_message(struct emstar_event *event, const struct emstar_mqtt_msg *msg, void *data)
{
	struct witness *witness = data;

	witness->messages++;
	witness->flags = msg->flags;
	add_text(witness, msg->data, msg->len);
	return EMSTAR_RENEW;
}

static void witness_result(struct emstar_label me, struct emstar_label you,
			   const struct emstar_result *result, void *data)
{
	struct witness *witness = data;

	witness->results++;
	witness->error = result->error;
	witness->flags = result->flags;
	add_text(witness, result->data, result->len);
}

struct emstar_cont witness_cont(struct witness *witness)
{
	return (struct emstar_cont){ .fn = witness_result, .data = witness };
}

int rig_connect(struct rig *rig, struct witness *mqtt, struct emstar_mqtt_opts opts)
{
	opts.size = sizeof(opts);
	opts.broker = opts.broker ?: rig->address;
	opts.max_delay = opts.max_delay ?: EMSTAR_MS(20);
	opts.report = witness_report;
	opts.data = mqtt;
	return emstar_mqtt_add(rig->loop, &opts, &mqtt->ref);
}

int rig_subscribe(struct rig *rig, struct witness *mqtt, struct witness *subscription,
		  const char *filter)
{
	return emstar_mqtt_subscription_add(
		rig->loop,
		EMSTAR_OPTS(mqtt_subscription, .mqtt = mqtt->ref, .filter = filter,
			    .handler = witness_message, .report = witness_report,
			    .data = subscription),
		&subscription->ref);
}

int publish(struct witness *mqtt, const char *topic, const char *text, uint64_t flags)
{
	return emstar_mqtt_publish(mqtt->ref,
				   EMSTAR_OPTS(mqtt_publish, .topic = topic, .data = text,
					       .len = strlen(text), .flags = flags));
}

int publish_zeroes(struct witness *mqtt, const char *topic, size_t len, uint64_t flags,
		   struct witness *result)
{
	static char zeroes[1 << 20];

	require(len <= sizeof(zeroes), "publish so much");
	return emstar_mqtt_publish(mqtt->ref,
				   EMSTAR_OPTS(mqtt_publish, .topic = topic, .data = zeroes,
					       .len = len, .flags = flags,
					       .cont = result ? witness_cont(result) :
								(struct emstar_cont){}));
}

static int count_tick(struct emstar_event *timer, void *witness)
{
	((struct witness *)witness)->messages++;
	return EMSTAR_RENEW;
}

int rig_start_ticks(struct rig *rig, struct witness *ticks)
{
	return emstar_timer_add(rig->loop,
				EMSTAR_OPTS(timer, .interval = EMSTAR_MS(10), .handler = count_tick,
					    .data = ticks),
				&ticks->ref);
}

int rig_listen_in_silence(const struct rig *rig)
{
	struct sockaddr_in address = { AF_INET, htons(RIG_PORT), { inet_addr(rig->host) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 8))
		abort();
	return fd;
}

int rig_listen_and_hang(const struct rig *rig)
{
	struct sockaddr_in address = { AF_INET, htons(RIG_PORT), { inet_addr(rig->host) } };
	int listener = rig_listen_in_silence(rig);
	int filler = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	require(!listen(listener, 0) &&
			!connect(filler, (struct sockaddr *)&address, sizeof(address)),
		"fill a listener's queue");
	return listener;
}
