// SPDX-License-Identifier: MIT
/* Keeps the gateway's options, which the other modules watch. */
#include "gateway.h"

static const struct {
	const char *name;
	struct emstar_param param;
} options[] = {
	{ "settings/broker",
	  { .type = EMSTAR_PARAM_STRING, .initial = "127.0.0.1:1883", .min = "1" } },
	{ "settings/gain",
	  { .type = EMSTAR_PARAM_REAL, .initial = "0.5", .min = "0", .max = "1" } },
};

static int start(struct emstar_loop *loop, struct emstar_event *module, void *data)
{
	int err = 0;

	for (size_t i = 0; !err && i < sizeof(options) / sizeof(*options); i++)
		err = emstar_option_add(loop,
					EMSTAR_OPTS(option, .name = options[i].name,
						    .param = options[i].param,
						    .flags = EMSTAR_OPTION_SAVED),
					NULL);
	return err;
}

int main(int argc, char **argv)
{
	return emstar_module_run(EMSTAR_OPTS(module, .argc = &argc, .argv = argv,
					     .usage = "usage: settings"),
				 start);
}
