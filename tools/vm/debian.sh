# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# Unpacks Debian packages of any suite, through private lists that leave the system's apt alone.

# mirror LABEL: where the machine's apt gets the archive that has this label.
mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" 'Created-By: Packages' | sed -n 1p
}

# suite_apt PROGRAM ARG...: apt-get or apt-cache, on the suite that use_suite chose.
suite_apt() {
	"$1" -q -o Dir::Etc::sourcelist="$apt_dir/sources.list" -o Dir::Etc::sourceparts=- \
		-o Dir::State::lists="$apt_dir/lists" -o Dir::State::status=/dev/null \
		-o Dir::Cache="$apt_dir" -o APT::Default-Release= \
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none "${@:2}"
}

# use_suite SUITE: fetches the suite's lists, with those of its security updates.
use_suite() {
	local entry='deb [arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	local main security

	command -v apt-get >/dev/null ||
		die "kernels are fetched with Debian's apt; without it, give --kernel a path"
	main=${EMSTAR_MIRROR:-$(mirror Debian)}
	security=$(mirror Debian-Security)
	[[ $main ]] ||
		die "apt knows no Debian mirror: run 'apt-get update', or set EMSTAR_MIRROR to one"

	apt_dir=$cache/apt/$1
	mkdir -p "$apt_dir/lists/partial"
	{
		echo "$entry $main $1 main"
		[[ ! $security || $1 == *-backports ]] || echo "$entry $security $1-security main"
	} >"$apt_dir/sources.list"
	step "fetching the list of packages in $1" suite_apt apt-get update --error-on=any
}

# depends PACKAGE PATTERN: those of the package's dependencies whose whole names match.
depends() {
	suite_apt apt-cache depends --important "$1" | sed -nE "s/^ *\|?Depends: ($2)$/\1/p"
}

# unpack DIR PACKAGE...
unpack() {
	local dir=$1 deb

	shift
	mkdir -p "$dir/debs"
	(cd "$dir/debs" && step "downloading $*" suite_apt apt-get download "$@") || return
	for deb in "$dir"/debs/*.deb; do
		dpkg-deb -x "$deb" "$dir" || return
	done
	rm -r "$dir/debs"
}
