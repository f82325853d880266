// SPDX-License-Identifier: MIT
/*
 * Passes a struct launch from the supervisor to a keeper in a memfd. The file has a header,
 * followed by strings. It holds only the parts of the module's definition that its process needs.
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <emstar/buf.h>

#include "keeper.h"

struct header {
	struct launch launch; /* its pointers and fds are not valid in the keeper */
	struct module module; /* nor are its pointers */
	size_t arguments;
	size_t variables;
	size_t groups;
};

static size_t count_strings(char *const *strings)
{
	size_t count = 0;

	while (strings[count])
		count++;
	return count;
}

static void put_string(struct emstar_buf *buf, const char *string)
{
	emstar_buf_append(buf, string, strlen(string) + 1);
}

static int put_launch(struct emstar_buf *buf, const struct launch *launch)
{
	const struct module *module = launch->module;
	struct header header = { *launch, *module, count_strings(module->argv),
				 count_strings(module->env), count_strings(module->groups) };

	emstar_buf_append(buf, &header, sizeof(header));
	put_string(buf, launch->state.directory);
	put_string(buf, launch->state.for_users);
	put_string(buf, launch->stored_names ?: "");
	put_string(buf, module->name);
	put_string(buf, module->directory);
	put_string(buf, module->user ?: "");
	for (char **each = module->argv; *each; each++)
		put_string(buf, *each);
	for (char **each = module->env; *each; each++)
		put_string(buf, *each);
	for (char **each = module->groups; *each; each++)
		put_string(buf, *each);
	return emstar_buf_error(buf);
}

static int to_file(const struct emstar_buf *buf)
{
	int fd = memfd_create("emstar-launch", MFD_CLOEXEC), err;
	ssize_t len;

	if (fd < 0)
		return -errno;
	len = write(fd, emstar_buf_data(buf), emstar_buf_len(buf));
	if (len == (ssize_t)emstar_buf_len(buf))
		return fd;
	err = len < 0 ? -errno : -ENOSPC;
	close(fd);
	return err;
}

int launch_pack(const struct launch *launch)
{
	struct emstar_buf *buf;
	int ret = emstar_buf_new(2 * (size_t)SYSTEM_FILE_MAX, &buf);

	if (ret)
		return ret;
	ret = put_launch(buf, launch) ?: to_file(buf);
	emstar_buf_free(buf);
	return ret;
}

static char *take_string(char **next)
{
	char *string = *next;

	*next += strlen(string) + 1;
	return string;
}

static char **take_strings(char **next, size_t count)
{
	char **strings = calloc(count + 1, sizeof(*strings));

	for (size_t i = 0; strings && i < count; i++)
		strings[i] = take_string(next);
	return strings;
}

int launch_unpack(int fd, struct launch *launch, struct module *module)
{
	struct header *header;
	struct stat status;
	char *next;

	if (fstat(fd, &status))
		return -1;
	header = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (header == MAP_FAILED)
		return -1;

	next = (char *)(header + 1);
	*launch = header->launch;
	launch->module = module;
	*module = (struct module){
		.start_timeout = header->module.start_timeout,
		.stop_timeout = header->module.stop_timeout,
		.watchdog = header->module.watchdog,
		.process = header->module.process,
		.keep_devices = header->module.keep_devices,
	};
	launch->state.directory = take_string(&next);
	launch->state.for_users = take_string(&next);
	launch->stored_names = take_string(&next);
	module->name = take_string(&next);
	module->directory = take_string(&next);
	module->user = take_string(&next);
	if (!*module->user)
		module->user = NULL;
	module->argv = take_strings(&next, header->arguments);
	module->env = take_strings(&next, header->variables);
	module->groups = take_strings(&next, header->groups);
	return module->argv && module->env && module->groups ? 0 : -1;
}
