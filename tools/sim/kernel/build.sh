# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# How tools/vm/cache makes the simulator's kernel, and the archive of its source.

sim_kernel=$top/tools/sim/kernel

# What the kernel depends on, besides Linux's own source
sim_kernel_inputs() (
	LC_ALL=C
	cat "$sim_kernel"/{config,patches/*,driver/*}
)

# patch_linux SOURCE TREE: the copy is made of hard links, which patch(1) replaces.
patch_linux() {
	local patch

	grep -qx 'VERSION = 7' "$1/Makefile" ||
		die "the simulator needs Linux 7.3, which the mirror did not have; remove $1 to try again"
	cp -al "$1" "$2"
	for patch in "$sim_kernel"/patches/*.patch; do
		# A later release may have the change already.
		patch -d "$2" -p1 -fs --reverse --dry-run <"$patch" >/dev/null ||
			patch -d "$2" -p1 -fs --no-backup-if-mismatch <"$patch" >&2 ||
			die "$patch does not apply to $1"
	done
	cp -R "$sim_kernel/driver" "$2/arch/um/drivers/emstar"
	mv "$2/arch/um/drivers/emstar/emstar_sim.h" "$2/arch/um/include/shared/"
}

# configure_linux TREE BUILD
configure_linux() {
	submake -C "$1" O="$2" ARCH=um tinyconfig &&
		env -C "$2" "$1/scripts/kconfig/merge_config.sh" -m .config "$sim_kernel/config" &&
		submake -C "$2" ARCH=um olddefconfig
}

# The files that the compiler read, of which kbuild keeps lists, and all that steers the build
used_sources() {
	{
		find ../build -name '.*.cmd' -exec cat {} + | tr -s ' \t' '\n' |
			sed -n "s|^$PWD/||p" | sort -u | xargs -d '\n' realpath -qes --relative-to=. || :
		find COPYING LICENSES arch/um arch/x86/{entry,include,tools,um} include scripts usr ! -type d
		find . -regextype egrep -regex '.*/(Kbuild|Kconfig|Makefile)[^/]*|.*\.(awk|bc|config|sh)' \
			! -path './tools/testing/*' -printf '%P\n'
	} | LC_ALL=C sort -u
}

# pack_source FOLDER: the GPL asks that the source comes with the kernel. Most of Linux is for
# other machines, and is left out.
pack_source() {
	(cd -P "$1/source" && used_sources) |
		tar -c --owner=0 --group=0 --no-recursion --transform 's|^|linux/|S' \
			-C "$1/source" --verbatim-files-from -T - -C "$1/build" .config |
		xz -3 -T0 >"$1/linux.tar.xz"
}

# build_sim_kernel SOURCE FOLDER
build_sim_kernel() {
	patch_linux "$1" "$2/source"
	step "configuring the simulator's kernel" configure_linux "$2/source" "$2/build"
	step "building the simulator's kernel, once (6 minutes on two cores)" \
		submake -C "$2/build" ARCH=um KBUILD_BUILD_USER=emstar KBUILD_BUILD_HOST=sim \
		linux modules
	strip -o "$2/linux" "$2/build/linux"
	step "packing its source" pack_source "$2"
}
