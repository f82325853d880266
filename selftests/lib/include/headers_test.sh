#!/bin/sh
# SPDX-License-Identifier: MIT
# Each public header compiles alone, as C11 and as C++, and EMSTAR_OPTS works in both.

. selftests/tap.sh

strict="-Wall -Wextra -Wpedantic -Werror -Ilib/include"

# each_header COMPILER ARGUMENT...
each_header() {
	for header in lib/include/emstar/*.h; do
		# It needs GLib, and selftests/lib/glib/link_test.sh checks it.
		[ "${header##*/}" != glib.h ] || continue
		# shellcheck disable=SC2086
		printf '#include <emstar/%s>\nint main(void) { return 0; }\n' "${header##*/}" |
			"$@" $strict -fsyntax-only -
	done
}

# run_program COMPILER ARGUMENT...: against the shared library, which checks the linkage too.
run_program() {
	cat >"$tmp/program" <<-'END'
		#include <emstar/emstar.h>

		static int tick(struct emstar_event *timer, void *data)
		{
			emstar_loop_quit(emstar_event_get_loop(timer), *(int *)data);
			return EMSTAR_DONE;
		}

		int main(void)
		{
			struct emstar_label label = EMSTAR_LABEL_NIL;
			struct emstar_loop *loop;
			int code = 42;

			if (label.value || emstar_loop_new(NULL, &loop) ||
			    emstar_timer_add(loop, EMSTAR_OPTS(timer, .event = { .name = "tick" },
					     .interval = EMSTAR_MS(1), .handler = tick,
					     .data = &code), NULL))
				return 1;
			return emstar_loop_run(loop);
		}
	END
	# shellcheck disable=SC2086
	"$@" $strict -O2 "$tmp/program" -Lbuild/lib -lemstar -o "$tmp/a.out"
	run env LD_LIBRARY_PATH=build/lib "$tmp/a.out"
	assert_status 42
}

headers_compile_as_c11() {
	each_header "${CC:-cc}" -std=c11 -x c
}

headers_compile_as_cxx11() {
	each_header "${CXX:-c++}" -std=c++11 -x c++
}

options_work_in_c11() {
	run_program "${CC:-cc}" -std=c11 -x c
}

options_work_in_cxx20() {
	run_program "${CXX:-c++}" -std=c++20 -x c++
}

tap_main headers_compile_as_c11 headers_compile_as_cxx11 options_work_in_c11 options_work_in_cxx20
