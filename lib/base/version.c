// SPDX-License-Identifier: MIT
#include <emstar/base.h>

const char *emstar_version(void)
{
	return EMSTAR_VERSION;
}
