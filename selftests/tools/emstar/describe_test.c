// SPDX-License-Identifier: MIT
/* describe and call, with the devices that no shell script can serve. */

#include <sys/mount.h>
#include <sys/wait.h>

#include <emstar/emstar.h>

#include "kselftest_harness.h"
#include "output.h"

/* Python alone would take NaN for JSON. */
#define JSON(expression)                                                                      \
	" | python3 -c 'import json, sys; j = json.load(sys.stdin, parse_constant=sys.exit);" \
	"print(" expression ")' 2>&1"

#define EXPECT_PRINTS(part, command)                    \
	do {                                            \
		const char *text_ = output_of(command); \
                                                        \
		EXPECT_NE(NULL, strstr(text_, part))    \
		TH_LOG("it printed '%s'", text_);       \
	} while (0)

struct drive {
	float speed;
	int32_t calls;
};

EMSTAR_SCHEMA(drive_schema, struct drive, EMSTAR_FIELD(speed, "m/s"), EMSTAR_OPTIONAL(calls));

static int drive(struct emstar_event *event, const struct emstar_msg *msg, struct emstar_buf *reply,
		 void *data)
{
	static int32_t calls;
	struct drive state = { ((const struct drive *)msg->data)->speed, ++calls };

	if (state.speed < 0)
		return emstar_buf_puts(reply, "no reverse gear\n") ?: -EDOM;
	return emstar_buf_append(reply, &state, sizeof(state)) ?: EMSTAR_RENEW;
}

static int obey(struct emstar_event *event, const struct emstar_args *args,
		struct emstar_buf *reply, void *data)
{
	return EMSTAR_RENEW;
}

static const struct emstar_param go_params[] = {
	{ .name = "to",
	  .type = EMSTAR_PARAM_CHOICE,
	  .choices = "dock|field",
	  .flags = EMSTAR_PARAM_REQUIRED },
	{ .name = "note", .type = EMSTAR_PARAM_STRING, .initial = "a \"b\"", .max = "9" },
	{},
};

static const struct emstar_command commands[] = {
	{ "go", obey, .help = "Drive there", .params = go_params },
	{},
};

static int serve(void)
{
	const struct emstar_param gain = {
		.type = EMSTAR_PARAM_REAL, .initial = "1.5", .min = "0", .max = "10", .help = "Gain"
	};
	struct emstar_loop *loop;

	return emstar_loop_new(NULL, &loop) ||
	       emstar_request_add(loop,
				  EMSTAR_OPTS(request, .name = "drive", .handler = drive,
					      .request_schema = &drive_schema,
					      .reply_schema = &drive_schema),
				  NULL) ||
	       emstar_option_add(loop, EMSTAR_OPTS(option, .name = "gain", .param = gain), NULL) ||
	       emstar_command_add(loop, EMSTAR_OPTS(command, .name = "do", .commands = commands),
				  NULL) ||
	       emstar_loop_run(loop);
}

FIXTURE(devices)
{
	char root[32];
	pid_t server;
};

FIXTURE_SETUP(devices)
{
	strcpy(self->root, "/tmp/emstar-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->root));
	ASSERT_EQ(0, mount("emstar", self->root, "emstar", 0, NULL));
	ASSERT_EQ(0, setenv("EMSTAR_ROOT", self->root, 1));
	self->server = fork();
	ASSERT_LE(0, self->server);
	if (!self->server)
		_exit(serve());
	ASSERT_STREQ("", output_of("emstar wait -t 20 drive gain do 2>&1"));
}

FIXTURE_TEARDOWN(devices)
{
	kill(self->server, SIGKILL);
	waitpid(self->server, NULL, 0);
	EXPECT_EQ(0, umount2(self->root, MNT_DETACH));
	EXPECT_EQ(0, rmdir(self->root));
}

TEST_F(devices, describe_shows_requests_options_and_commands)
{
	EXPECT_STREQ("drive: request\nrequest: emstar/Drive, 8 bytes\nFIELD TYPE UNIT HELP\n"
		     "speed float32 m/s -\ncalls int32 - optional\nreply: emstar/Drive, 8 bytes",
		     output_of("emstar describe drive | tr -s ' ' | sed 6q"));
	EXPECT_PRINTS("option: real; minimum 0; maximum 10; by default 1.5; Gain",
		      "emstar describe gain");
	EXPECT_PRINTS("command go: Drive there\n    to: choice of dock|field; required\n"
		      "    note: string; most bytes 9; by default \"a \\\"b\\\"\"",
		      "emstar describe do");
	EXPECT_STREQ("1.5",
		     output_of("emstar describe -j gain" JSON("j[\"option\"][\"default\"]")));
	EXPECT_STREQ("go", output_of("emstar describe -j do" JSON("j[\"commands\"][0][\"name\"]")));
}

TEST_F(devices, call_sends_only_fields_that_fit)
{
	EXPECT_STREQ("speed=1.5 calls=1", output_of("emstar call drive speed=1.5"));
	EXPECT_PRINTS("no field 'sped'", "emstar call drive sped=1 2>&1");
	EXPECT_PRINTS("nothing was sent", "emstar call drive speed=1e39 2>&1");
	EXPECT_PRINTS("speed: it is missing", "emstar call drive </dev/null 2>&1");
	EXPECT_PRINTS("the input is too long", "emstar call drive </dev/zero 2>&1");
	EXPECT_STREQ("{'speed': 2.0, 'calls': 2}",
		     output_of(
			     "echo '{\"speed\":2}' | emstar call -j drive" JSON("j[\"fields\"]")));
	EXPECT_PRINTS("no reverse gear\n", "emstar call drive speed=-1 2>&1 >/dev/null");
	EXPECT_STREQ("0", output_of("emstar set drive speed=1 2>&1; echo $?"));
}

TEST_F(devices, any_text_is_described_safely)
{
	static const char *const texts[] = {
		"\x1b[2J\xff",
		"#@ value T\nint8 a # [\xff] \x1b[2J\xc2\x9b\n",
		"#@ value T\n\x1b[2J",
		"#@ option {\"type\":[1],\"choices\":[null,\"\\u001b[2J\"],\"help\":\"\xff\"}",
		"#@ option {\"default\":NaN}",
		"#@ option {\"min\":-Infinity,\"max\":01.}",
		"#@ commands [1,{\"name\":\"\\u001b[2J\",\"arguments\":[2,{}]}]",
		"#@ commands [[[",
	};
	struct emstar_server *server;

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++) {
		ASSERT_EQ(0, emstar_server_create(EMSTAR_OPTS(server, .name = "odd",
							      .kind = EMSTAR_STREAM,
							      .schema_text = texts[i]),
						  &server));
		EXPECT_STREQ("0", output_of("emstar describe odd >/dev/null; echo $?"));
		EXPECT_EQ(NULL, strpbrk(output_of("emstar describe odd"), "\x1b\x9b"));
		EXPECT_STREQ("odd", output_of("emstar describe --json odd" JSON("j[\"name\"]")));
		emstar_server_destroy(server);
	}
}

TEST_HARNESS_MAIN
