// SPDX-License-Identifier: MIT
/* The input is a broker's address, on a line, and a password file. Nothing is looked up or dialled. */
#include "fuzz.h"
#include "mqtt/core.h"

static int read_settings(struct emstar_mqtt_settings *settings, const char *broker,
			 const char *password_file)
{
	struct emstar_mqtt_opts opts = { .broker = broker,
					 .user = "tester",
					 .password_file = password_file,
					 .keepalive = EMSTAR_SEC(15) };
	int err;

	emstar_buf_reset(fuzz_log);
	err = emstar_mqtt_settings_init(settings, &opts);
	REQUIRE(!err == !emstar_buf_len(fuzz_log));
	return err;
}

static void check_address(const char *address)
{
	struct emstar_mqtt_settings settings, again;
	struct emstar_buf *printed = fuzz_buf();

	if (!read_settings(&settings, address, NULL)) {
		REQUIRE(*settings.host && settings.port > 0 && settings.port <= UINT16_MAX);
		emstar_buf_printf(printed, *address == '[' ? "[%s]:%d" : "%s:%d", settings.host,
				  settings.port);
		REQUIRE(!read_settings(&again, emstar_buf_data(printed), NULL));
		REQUIRE(!strcmp(settings.host, again.host) && settings.port == again.port);
		emstar_mqtt_settings_clear(&again);
	}
	emstar_mqtt_settings_clear(&settings);
}

/* Gives an empty one for a file that is refused. */
static const char *read_password(struct emstar_text file)
{
	struct emstar_mqtt_settings settings;
	int err = read_settings(&settings, "a", fuzz_file(file));
	const char *password = fuzz_string(emstar_text_of(err ? "" : settings.password));

	REQUIRE(err || (*password && !strpbrk(password, "\r\n")));
	emstar_mqtt_settings_clear(&settings);
	return password;
}

static void check_password(struct emstar_text file)
{
	struct emstar_text lines = fuzz_surround("", fuzz_line_ends(file, "\n"), "\n");
	const char *password = read_password(file);
	struct emstar_text line = fuzz_surround(password, emstar_text_of(""), "\n");

	/* It is never cut short. */
	REQUIRE(memmem(lines.data, lines.len, line.data, line.len));
	REQUIRE(!strcmp(password, read_password(lines)));
	REQUIRE(!strcmp(password, read_password(fuzz_line_ends(file, "\r\n"))));
}

void fuzz(struct emstar_text input)
{
	check_address(fuzz_take_line(&input));
	check_password(input);
}
