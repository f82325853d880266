#!/bin/sh
# SPDX-License-Identifier: MIT
# A C++ program uses the public headers, and the macros of flows pass a strict C compiler.

. selftests/tap.sh

strict="-Wall -Wextra -Wpedantic -Wshadow -Werror -Ilib/include"

a_module_in_cxx_runs_on_both_back_ends() {
	# shellcheck disable=SC2086
	"${CXX:-c++}" -std=c++20 $strict -O2 -fsanitize=address,undefined \
		-fno-sanitize-recover=all \
		"${0%/*}/cxx/program.cc" -Lbuild/lib -lemstar -o "$tmp/program"
	for backend in epoll io_uring; do
		run env LD_LIBRARY_PATH=build/lib EMSTAR_BACKEND=$backend "$tmp/program"
		assert_status 0
		assert_eq "first! stale third! cleaned cancelled $backend 0" "$out"
	done
}

the_value_types_compile_as_cxx17() {
	# shellcheck disable=SC2086
	"${CXX:-c++}" -std=c++17 $strict -fsyntax-only -x c++ - <<-'END'
		#include <emstar/cxx.h>

		static_assert(!emstar::cont(nullptr, emstar::label()));
	END
}

# flows_compile COMPILER ARGUMENT...
flows_compile() {
	# shellcheck disable=SC2086
	"$@" $strict -O2 -c -o "$tmp/flow.o" - <<-'END'
		#include <emstar/flow.h>

		int body(struct emstar_event *flow, void *data)
		{
			EMSTAR_FLOW_BEGIN_CLEANUP(flow, out);
			EMSTAR_FLOW_YIELD(flow); EMSTAR_FLOW_SLEEP(flow, 1);
			if (data)
				EMSTAR_FLOW_WAIT_UNTIL(flow, NULL, *(int *)data, 0);
			else
				EMSTAR_FLOW_WAIT_FD(flow, 0, POLLIN, 0);
			EMSTAR_FLOW_CALL(flow, 0, 0);
		out:
			EMSTAR_FLOW_RUN(flow, body, data);
			return 0;
		}
	END
}

flows_compile_as_c11() {
	flows_compile "${CC:-cc}" -std=c11 -x c
}

flows_compile_as_cxx11() {
	flows_compile "${CXX:-c++}" -std=c++11 -x c++
}

tap_main a_module_in_cxx_runs_on_both_back_ends the_value_types_compile_as_cxx17 \
	flows_compile_as_c11 flows_compile_as_cxx11
