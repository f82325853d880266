// SPDX-License-Identifier: MIT
/* The version of the library that is loaded. */
#include <emstar/base.h>

const char *emstar_version(void)
{
	return EMSTAR_VERSION;
}
