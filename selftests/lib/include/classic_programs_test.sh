#!/bin/sh
# SPDX-License-Identifier: MIT
# Whole programs in the classic names.

. selftests/tap.sh

countdown_exits_by_itself() {
	for backend in epoll io_uring; do
		run env EMSTAR_BACKEND=$backend timeout 30 build/examples/countdown --verbose
		assert_status 0
		assert_eq "$(printf '%s\n' 5 4 3 2 1 lift-off)" "$out"
		assert_contains "that took 400 ms" "$err"
	done
}

countdown_has_a_version_and_a_usage() {
	run build/examples/countdown --version
	assert_status 0
	assert_eq "countdown 1.0" "$out"
	run build/examples/countdown --bogus
	assert_status 2
}

c_and_cxx_units_share_the_loop_and_its_events() {
	cat >"$tmp/start.cc" <<-'END'
		#include <emstar/classic.h>

		static int quit(void *, int, g_event_t *)
		{
			emstar_loop_quit(emstar_classic_get_loop(), 42);
			return TIMER_DONE;
		}

		extern "C" int start(g_event_t **ref)
		{
			return g_timer_add(1, quit, NULL, NULL, ref);
		}
	END
	cat >"$tmp/main.c" <<-'END'
		#include <emstar/classic.h>

		int start(g_event_t **ref);

		int main(void)
		{
			g_event_t *timer = NULL;

			if (start(&timer) < 0 || !g_timer_isset(timer))
				return 1;
			g_main();
		}
	END
	"${CC:-cc}" -Wall -Wextra -Werror -Ilib/include -c "$tmp/main.c" -o "$tmp/main.o"
	"${CXX:-c++}" -Wall -Wextra -Werror -Ilib/include "$tmp/start.cc" "$tmp/main.o" \
		-Lbuild/lib -lemstar -o "$tmp/a.out"
	run env LD_LIBRARY_PATH=build/lib timeout 30 "$tmp/a.out"
	assert_status 42
}

emrun_init_has_a_shutdown_that_finishes_later() {
	cat >"$tmp/main.c" <<-'END'
		#include <signal.h>

		#include <emstar/classic.h>

		static int finish(void *code, int interval, g_event_t *event)
		{
			emstar_loop_quit(emstar_classic_get_loop(), *(int *)code);
			return TIMER_DONE;
		}

		static void begin(void *code)
		{
			g_timer_add(1, finish, code, NULL, NULL);
		}

		static void check(void)
		{
			puts(emstar_classic_loop ? "not freed" : "freed");
		}

		int main(int argc, char **argv)
		{
			int code = 42;
			emrun_opts_t options = { .shutdown = begin, .data = &code };

			if (emrun_init(argc > 1 ? &options : NULL) < 0 || atexit(check))
				return 1;
			raise(SIGTERM);
			g_main();
		}
	END
	"${CC:-cc}" -Wall -Werror -Ilib/include "$tmp/main.c" -Lbuild/lib -lemstar -o "$tmp/a.out"
	export LD_LIBRARY_PATH=build/lib EMSTAR_ROOT="$tmp"
	run env NOTIFY_SOCKET="$tmp/none" timeout 30 "$tmp/a.out" later
	assert_status 42
	assert_eq freed "$out"
	assert_contains READY=1 "$err"
	run timeout 30 "$tmp/a.out"
	assert_status 0
}

the_library_exports_no_classic_name() {
	nm -D --defined-only build/lib/libemstar.so >"$tmp/names"
	grep -q ' emstar_loop_new' "$tmp/names"
	assert_eq "" "$(awk '$2 != "A" && ($3 !~ /^emstar_/ || $3 ~ /classic/)' "$tmp/names")"
}

tap_main countdown_exits_by_itself countdown_has_a_version_and_a_usage \
	c_and_cxx_units_share_the_loop_and_its_events emrun_init_has_a_shutdown_that_finishes_later \
	the_library_exports_no_classic_name
