#!/bin/sh
# SPDX-License-Identifier: MIT
# A program builds against libemstar-glib as the manual says, and libemstar stays free of GLib.

. selftests/tap.sh

# run_program COMPILER ARGUMENT...
run_program() {
	cat >"$tmp/program" <<-'END'
		#include <emstar/glib.h>

		static gboolean quit(gpointer loop)
		{
			emstar_loop_quit((struct emstar_loop *)loop, 42);
			return G_SOURCE_REMOVE;
		}

		int main(void)
		{
			struct emstar_loop *loop;

			if (emstar_loop_new(NULL, &loop) || emstar_gcontext_add(loop, NULL, NULL))
				return 1;
			g_idle_add(quit, loop);
			return emstar_loop_run(loop);
		}
	END
	# shellcheck disable=SC2046
	"$@" -Wall -Wextra -Wpedantic -Werror -Ilib/include "$tmp/program" -o "$tmp/a.out" \
		-Lbuild/lib -lemstar-glib -lemstar $(pkg-config --cflags --libs glib-2.0)
	run env LD_LIBRARY_PATH=build/lib "$tmp/a.out"
	assert_status 42
}

works_in_c11() {
	run_program "${CC:-cc}" -std=c11 -x c
}

works_in_cxx11() {
	run_program "${CXX:-c++}" -std=c++11 -x c++
}

libemstar_needs_no_glib() {
	run ldd build/lib/libemstar.so
	assert_contains liburing "$out"
	assert_eq 0 "$(echo "$out" | grep -c libglib)"
}

tap_main works_in_c11 works_in_cxx11 libemstar_needs_no_glib
