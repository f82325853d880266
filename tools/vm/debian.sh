# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# Unpacks Debian packages of any suite, through private lists that leave the system's apt alone.

# mirror LABEL SUITE: where the machine's apt gets an archive. Its label is the surer sign, but
# is known only after an `apt-get update`.
# shellcheck disable=SC2016
mirror() {
	{
		apt-get indextargets --format '$(REPO_URI)' "Label: $1"
		apt-get indextargets --format '$(REPO_URI)' --no-release-info "Release: $2" \
			'Component: main'
	} | sed -n 1p
}

# suite_apt PROGRAM ARG...: apt-get or apt-cache, on the suite that use_suite chose.
suite_apt() {
	"$1" -q -o Dir::Etc::sourcelist="$apt_dir/sources.list" -o Dir::Etc::sourceparts=- \
		-o Dir::State::lists="$apt_dir/lists" -o Dir::State::status=/dev/null \
		-o Dir::Cache="$apt_dir" -o APT::Default-Release= -o APT::Architecture="$apt_arch" \
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none "${@:2}"
}

# use_suite SUITE [ARCHITECTURE]: fetches the suite's lists, with those of its security updates if
# apt's sources have them or $need_security is set.
use_suite() {
	apt_arch=${2:-amd64}
	local entry="deb [arch=$apt_arch signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
	local release main security

	release=$(debian_release)
	[[ $release ]] || die "fetching from Debian's archive needs Debian 12 or 13." \
		"Elsewhere, give tools/vm/run a kernel of your own: --kernel PATH"
	main=$(mirror Debian "$release")
	security=$(mirror Debian-Security "$release-security")
	[[ $main ]] || die "apt's sources name no Debian mirror"
	if [[ ${need_security-} && ! $security ]]; then
		security=${main%/}-security
		say "apt's sources lack Debian's security updates; looking for them at $security"
	fi

	apt_dir=$cache/apt/$1${2:+-$2}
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

# download DIR PACKAGE...
download() {
	mkdir -p "$1"
	(cd "$1" && step "downloading ${*:2}" suite_apt apt-get download "${@:2}")
}

# unpack DIR PACKAGE...
unpack() {
	local dir=$1 deb

	shift
	download "$dir/debs" "$@" || return
	for deb in "$dir"/debs/*.deb; do
		dpkg-deb -x "$deb" "$dir" || return
	done
	rm -r "$dir/debs"
}
