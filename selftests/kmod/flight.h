/* SPDX-License-Identifier: MIT */
/* Requests in flight, with the test as the client. Failures are as in helpers.h. */
#ifndef SELFTESTS_KMOD_FLIGHT_H
#define SELFTESTS_KMOD_FLIGHT_H

#include "helpers.h"

#define ANSWERED (EMSTAR_OUTCOME_DELIVERED | EMSTAR_OUTCOME_ANSWERED)
#define REPORTED (EMSTAR_OUTCOME_DELIVERED | EMSTAR_OUTCOME_PROGRESS)

struct completion {
	struct emstar_ioc_completion head;
	char text[64];
};

int flight_submit(int fd, struct emstar_ioc_submission *entries, int count, unsigned int flags);
int flight_collect(int fd, void *buffer, size_t size, int max, unsigned int flags);
int flight_cancel(int fd, uint64_t label);

/* Submits @text, and returns its label. */
uint64_t flight_send(int fd, const char *text);

/* Submits up to @count requests of @len zeros without waiting; returns as the ioctl does. */
int flight_fill(int fd, int count, size_t len);

/* Takes one completion. If none is there, the first waits and the second gives all zeros. */
struct completion flight_await(int fd);
struct completion flight_take(int fd);

/* Steps on @fd, with the ioctl flags @arg */
long do_flight_send(struct step *step); /* sets @label */
long do_flight_collect(struct step *step); /* sets @label */

/* The device "dev", and the process that serves it */
struct remote {
	struct peer peer;
	int fd;
};

void remote_start(struct remote *remote, unsigned int kind, unsigned int flags);

/* Takes one message. If none is there, the first waits and the second gives all zeros. */
struct message remote_await(struct remote *remote);
struct message remote_take(struct remote *remote);

int remote_reply(struct remote *remote, uint64_t label, unsigned int error, const char *text);
int remote_report(struct remote *remote, uint64_t label, const char *text);

/* Sends @len zeros, with the flags EMSTAR_REPLY_*. */
int remote_reply_zeros(struct remote *remote, uint64_t label, size_t len, unsigned int flags);

/* Zeroed memory that the test shares with the peers that it forks later */
void *flight_share(size_t size);

#endif /* SELFTESTS_KMOD_FLIGHT_H */
