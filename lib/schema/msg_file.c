// SPDX-License-Identifier: MIT
/* Reads .msg files, and finds those of nested types where ROS 2 keeps them. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "schema/msg.h"

/* Reads one byte more than the limit, so that a longer file is refused and is not read further. */
static int read_text(struct emstar_msg_reader *reader, const char *path, struct emstar_text *text)
{
	char *data = emstar_arena_alloc(&reader->arena, EMSTAR_SCHEMA_TEXT_MAX + 1);
	FILE *file = data ? fopen(path, "re") : NULL;
	int err;

	if (!file)
		return data ? -errno : -ENOMEM;
	*text = (struct emstar_text){ data, fread(data, 1, EMSTAR_SCHEMA_TEXT_MAX + 1, file) };
	err = ferror(file) ? -errno : 0;
	fclose(file);
	return err;
}

static int read_file(struct emstar_msg_reader *reader, const char *name, const char *path)
{
	const char *kept = emstar_arena_text(&reader->arena, emstar_text_of(path));
	struct emstar_text text = {};
	int err = kept ? read_text(reader, path, &text) : -ENOMEM;

	if (err && reader->why)
		emstar_buf_printf(reader->why, "cannot read %s: %s", path, strerror(-err));
	return err ?: emstar_msg_read(reader, name, kept, text);
}

static bool EMSTAR_PRINTF(2, 3) try_path(char path[PATH_MAX], const char *format, ...)
{
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return len < PATH_MAX && !access(path, F_OK);
}

static bool find_installed(char path[PATH_MAX], const char *in_package)
{
	const char *prefix = secure_getenv("AMENT_PREFIX_PATH") ?: "";

	for (int len; *prefix; prefix += len + !!prefix[len]) {
		len = strcspn(prefix, ":");
		if (len && try_path(path, "%.*s/share/%s", len, prefix, in_package))
			return true;
	}
	return false;
}

static bool find_file(char path[PATH_MAX], const char *user, struct emstar_text type)
{
	const char *slash = memchr(type.data, '/', type.len), *end = type.data + type.len;
	const char *leaf = slash ? (char *)memrchr(type.data, '/', type.len) + 1 : type.data;
	int dir = strrchr(user, '/') ? strrchr(user, '/') + 1 - user : 0;
	char in_package[PATH_MAX];

	if (slash) {
		snprintf(in_package, sizeof(in_package), "%.*s/msg/%.*s.msg",
			 (int)(slash - type.data), type.data, (int)(end - leaf), leaf);
		if (try_path(path, "%.*s../../%s", dir, user, in_package) ||
		    try_path(path, "%.*s%s", dir, user, in_package) ||
		    find_installed(path, in_package))
			return true;
	}
	/* A Pose.msg that nests geometry_msgs/Pose does not mean itself. */
	return try_path(path, "%.*s%.*s.msg", dir, user, (int)(end - leaf), leaf) &&
	       (!slash || strcmp(path, user));
}

static int read_nested(struct emstar_msg_reader *reader, const struct emstar_definition *user,
		       struct emstar_text type)
{
	char path[PATH_MAX];

	if (!user->path || !find_file(path, user->path, type))
		return 0;
	return read_file(reader, emstar_type_name(type, user->schema.name).text, path);
}

int emstar_schema_load(const char *path, struct emstar_schema **schema, struct emstar_buf *why)
{
	struct emstar_msg_reader reader = { .why = why, .read_nested = read_nested };
	const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	struct emstar_text stem = { file, strcspn(file, ".") };

	return emstar_msg_finish(&reader,
				 read_file(&reader, emstar_type_name(stem, "emstar").text, path),
				 schema);
}
