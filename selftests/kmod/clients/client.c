// SPDX-License-Identifier: MIT
/* usage: client-c VERB DEVICE [TEXT] */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

static FILE *open_device(const char *path, const char *mode)
{
	FILE *device = fopen(path, mode);

	if (!device)
		err(1, "%s", path);
	return device;
}

/* Prints a status's value or a reply, or follows a stream. */
static void print_all(FILE *device)
{
	char line[256];

	while (fgets(line, sizeof(line), device))
		fputs(line, stdout);
	if (ferror(device))
		err(1, "read");
}

static void follow_status(const char *path)
{
	FILE *status = open_device(path, "r");

	while (poll(&(struct pollfd){ fileno(status), POLLIN, 0 }, 1, -1) > 0) {
		clearerr(status);
		print_all(status);
	}
	fclose(status);
}

static void put(const char *path, const char *text)
{
	FILE *option = open_device(path, "w");

	if (fprintf(option, "%s\n", text) < 0 || fclose(option))
		err(1, "%s", path);
}

static void call(const char *path, const char *text)
{
	FILE *device = open_device(path, "r+");

	if (fprintf(device, "%s\n", text) < 0 || fflush(device))
		err(1, "%s", path);
	print_all(device);
	fclose(device);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (!strcmp(argv[1], "follow_status"))
		follow_status(argv[2]);
	else if (!strcmp(argv[1], "put"))
		put(argv[2], argv[3]);
	else if (!strcmp(argv[1], "call"))
		call(argv[2], argv[3]);
	else
		print_all(open_device(argv[2], "r"));
	return 0;
}
