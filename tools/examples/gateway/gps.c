// SPDX-License-Identifier: MIT
/* Reads NMEA from a serial port, and publishes gps/fix, which is empty while there is no fix. */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "gateway.h"

#define USAGE "usage: gps PORT"

enum {
	RMC_STATUS = 2,
	RMC_LAT,
	RMC_NS,
	RMC_LON,
	RMC_EW,
	RMC_SPEED,
	RMC_COURSE,
	RMC_FIELDS
};

static struct emstar_event *status;
static struct fix fix;
static bool have_fix;

static void print(struct emstar_event *event, struct emstar_buf *buf, void *data)
{
	if (have_fix)
		emstar_buf_printf(buf, "%.5f %.5f %.1f", fix.latitude, fix.longitude, fix.course);
}

static void pack(struct emstar_event *event, struct emstar_buf *buf, void *data)
{
	if (have_fix)
		emstar_buf_append(buf, &fix, sizeof(fix));
}

static bool checksum_holds(const char *line)
{
	const char *star = strchr(line, '*');
	unsigned char sum = 0;

	if (line[0] != '$' || !star)
		return false;
	while (++line < star)
		sum ^= *line;
	return sum == strtoul(star + 1, NULL, 16);
}

/* NMEA writes 48 degrees and 7.5 minutes as 4807.5. */
static double degrees(const char *text, const char *side)
{
	double value = strtod(text, NULL);

	return (trunc(value / 100) + fmod(value, 100) / 60) *
	       (*side == 'S' || *side == 'W' ? -1 : 1);
}

static void take_sentence(char *line)
{
	char *field[RMC_FIELDS];

	for (int i = 0; i < RMC_FIELDS; i++)
		field[i] = strsep(&line, ",");
	if (!line || strlen(field[0]) != 6 || strcmp(field[0] + 3, "RMC") != 0)
		return;
	have_fix = *field[RMC_STATUS] == 'A';
	fix.latitude = degrees(field[RMC_LAT], field[RMC_NS]);
	fix.longitude = degrees(field[RMC_LON], field[RMC_EW]);
	fix.course = strtod(field[RMC_COURSE], NULL);
	emstar_status_notify(status);
}

static int on_input(struct emstar_event *event, int fd, uint32_t revents, void *data)
{
	char line[128];
	ssize_t len = read(fd, line, sizeof(line) - 1);

	if (len < 0 && errno == EAGAIN)
		return EMSTAR_RENEW;
	if (len <= 0) {
		/* Quit the loop. Otherwise the module would look healthy but read nothing. */
		emstar_log(EMSTAR_LOG_ERROR, "lost the port: %s",
			   len ? strerror(errno) : "hang-up");
		emstar_loop_quit(emstar_event_get_loop(event), 1);
		return EMSTAR_DONE;
	}
	line[len] = '\0';
	if (checksum_holds(line))
		take_sentence(line);
	else
		emstar_log(EMSTAR_LOG_DEBUG, "bad sentence: %s", line);
	return EMSTAR_RENEW;
}

/* In canonical mode, each read gives one line. */
static int open_port(const char *path)
{
	struct termios mode = { .c_iflag = IGNCR,
				.c_cflag = CS8 | CREAD | CLOCAL,
				.c_lflag = ICANON };
	int fd = open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	cfsetspeed(&mode, B9600);
	if (fd >= 0 && tcsetattr(fd, TCSAFLUSH, &mode) == 0)
		return fd;
	emstar_log(EMSTAR_LOG_ERROR, "cannot use %s as a serial port: %s", path, strerror(errno));
	return -errno;
}

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	char **args = data;
	int fd, err;

	if (!args[0] || args[1]) {
		emstar_log(EMSTAR_LOG_ERROR, USAGE);
		return 2;
	}
	fd = open_port(args[0]);
	if (fd < 0)
		return fd;
	err = emstar_fd_add(loop, EMSTAR_OPTS(fd, .fd = fd, .events = POLLIN, .handler = on_input),
			    NULL);
	if (err)
		return err;
	return emstar_status_add(loop,
				 EMSTAR_OPTS(status, .name = "gps/fix", .print = print,
					     .type = FIX_TYPE, .pack = pack),
				 &status);
}

int main(int argc, char **argv)
{
	return emstar_module_run(EMSTAR_OPTS(module, .argc = &argc, .argv = argv, .usage = USAGE,
					     .data = argv + 1),
				 start);
}
