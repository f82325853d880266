#!/bin/sh
# SPDX-License-Identifier: MIT
# pip installs the package with no index, and the result needs nothing of the checkout.

. selftests/tap.sh

# works: the package in $tmp/venv is whole, and uses its own copy of the library.
works() {
	run env -C / "$tmp/venv/bin/python" -c '
import emstar, importlib.metadata, pathlib
assert (pathlib.Path(emstar.__file__).parent / "py.typed").exists()
assert "/site-packages/emstar/libemstar.so.1" in open("/proc/self/maps").read()
print("emstar", importlib.metadata.version("emstar"), emstar.__version__)'
	assert_status 0
	version=$(build/bin/emstar --version)
	assert_eq "$version ${version#* }" "$out"
}

pip() {
	# The library is built as always, but sooner.
	CFLAGS=-O0 /usr/bin/python3 -m pip --quiet --python "$tmp/venv/bin/python" "$@"
}

from_a_wheel() {
	/usr/bin/python3 -m venv --without-pip "$tmp/venv"
	pip wheel --no-index --wheel-dir "$tmp" ./lib/python
	pip install --no-index "$tmp"/emstar-*.whl
	works
}

from_a_git_url() {
	/usr/bin/python3 -m venv --without-pip "$tmp/venv"
	mkdir "$tmp/source"
	cp -R LICENSE Makefile kmod lib mk tools "$tmp/source"
	git -C "$tmp/source" init -q
	git -C "$tmp/source" add .
	git -C "$tmp/source" -c user.name=test -c user.email=test@emstar.invalid commit -qm test
	pip install --no-index "git+file://$tmp/source#subdirectory=lib/python"
	rm -rf "$tmp/source"
	works
}

without_the_library_the_import_gives_the_cure() {
	cp -R lib/python/emstar "$tmp"
	echo 'not a library' >"$tmp/emstar/libemstar.so.1"
	run env -C "$tmp" /usr/bin/python3 -c 'import emstar'
	assert_contains "ImportError: emstar needs the libemstar.so.1 of its own release" "$err"
}

a_programs_types_are_checked() {
	cat >"$tmp/use.py" <<-'END'
		from dataclasses import dataclass
		import emstar

		@dataclass
		class Fix:
		    north: emstar.float32

		reveal_type(emstar.get("fix", Fix).north)
		reveal_type(next(emstar.follow("fixes", Fix)))
		reveal_type(emstar.Client("fix", reply=Fix).call())
		reveal_type(emstar.Option("rate", 10).value)
		emstar.Status("fix", Fix(1)).publish("text")
	END
	run env MYPYPATH=lib/python mypy --strict --cache-dir build/lint/mypy "$tmp/use.py"
	assert_eq 'float Fix Fix int' "$(sed -n 's/.*Revealed type is ".*\.\(.*\)"/\1/p' "$tmp/out" | xargs)"
	assert_contains 'use.py:12: error: Argument 1 to "publish"' "$out"
	assert_contains 'Found 1 error' "$out"
}

tap_main from_a_wheel from_a_git_url without_the_library_the_import_gives_the_cure \
	a_programs_types_are_checked
