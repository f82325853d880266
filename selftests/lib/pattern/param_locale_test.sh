#!/bin/sh
# SPDX-License-Identifier: MIT
# Values are read and written in the same way whatever the program's locale.

. selftests/tap.sh

# The system may have no such locale. localedef warns of all that this one leaves out.
make_comma_locale() {
	printf '<code_set_name> ASCII\nCHARMAP\n<U002C> \\x2c\nEND CHARMAP\n' >"$tmp/charmap"
	printf 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n' \
		>"$tmp/source"
	run localedef -c -f "$tmp/charmap" -i "$tmp/source" "$tmp/comma"
}

a_real_has_a_point_where_the_locale_has_a_comma() {
	make_comma_locale
	cat >"$tmp/program.c" <<-'END'
		#include <locale.h>
		#include <stdio.h>
		#include <emstar/param.h>

		int main(void)
		{
			struct emstar_param param = { .type = EMSTAR_PARAM_REAL, .max = "2.75" };
			struct emstar_scalar value;
			struct emstar_buf *buf;

			if (!setlocale(LC_NUMERIC, "comma") || emstar_buf_new(0, &buf) ||
			    emstar_param_parse(&param, "2.50", 4, buf, &value))
				return 1;
			return printf("%s %g\n", value.text, value.real) < 0;
		}
	END
	"${CC:-cc}" -Ilib/include "$tmp/program.c" -Lbuild/lib -lemstar -o "$tmp/a.out"
	run env LOCPATH="$tmp" LD_LIBRARY_PATH=build/lib "$tmp/a.out"
	assert_status 0
	assert_eq "2.5 2,5" "$out"
}

tap_main a_real_has_a_point_where_the_locale_has_a_comma
