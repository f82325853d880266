# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# Makes the guest's initramfs, in $work/root. The runner's own files are in its /.vm.

# quote WORD...: for a POSIX shell.
quote() {
	local word

	for word; do
		printf "'%s' " "${word//\'/\'\\\'\'}"
	done
}

add_busybox() {
	local busybox=busybox

	[[ ! $(debian_release) ]] || busybox=$("$vm/cache" busybox)/usr/bin/busybox
	cp "$(command -v "$busybox")" "$work/root/.vm/busybox"
	! ldd "$work/root/.vm/busybox" &>/dev/null || die "busybox must be statically linked"
}

# add_drivers NAME...: unpacked here, where it is many times faster than in the guest.
add_drivers() {
	local files file target number=10

	files=$(kernel_modules "$@")
	while read -r file; do
		target=$work/root/.vm/drivers/$((number++)).ko
		case $file in
		*.xz) xz -dc "$file" >"$target" ;;
		*.zst) zstd -dc "$file" >"$target" ;;
		*.ko) cp "$file" "$target" ;;
		esac
	done <<<"$files"
}

# All that a --quick guest has beside busybox, at the same paths as on the host.
add_programs() {
	local files=(/bin/bash "$top"/build/lib/libemstar*.so.*) path

	for path in build/{bench,bin,examples,selftests} selftests tools/examples; do
		[[ ! -e $top/$path ]] || files+=("$top/$path")
	done
	[[ ${1-} != */* ]] || path=$(cd "$top" && realpath -s -- "$1")
	[[ ! -f $path ]] || files+=("$path")

	# glibc loads libgcc_s by itself, to end a thread.
	mapfile -t -O "${#files[@]}" files < <(
		realpath -s "$(gcc -print-file-name=libgcc_s.so.1)"
		find "${files[@]}" -type f -perm -u+x -exec ldd {} + 2>/dev/null |
			sed -nE 's|^\t(.* => )?(/.*) \(0x.*|\2|p' | grep -vF "$top/build/" | sort -u
	)
	cp -RLu --parents -t "$work/root" "${files[@]}"

	mkdir -p "$work"/root/{etc,root,run,tmp,usr/bin,"$top"}
	printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$work/root/etc/passwd"
	printf '%s\n' root:x:0: nogroup:x:65534: >"$work/root/etc/group"
}

# make_initramfs CMD...: writes $work/initramfs. With --icount an idle guest's clock leaps, so only the
# host keeps the time limit.
make_initramfs() {
	mkdir -p "$work"/root/{.vm/drivers,dev,proc,sys}
	add_busybox
	cp "$vm/guest/init" "$work/root/init"
	cp "$vm/guest/main" "$top/$module_build/emstar.ko" "$work/root/.vm"
	cat >"$work/root/.vm/settings" <<-EOF
		top=$(quote "$top")
		quick=$quick
		timeout=$((icount ? 0 : timeout))
		terminal=$(quote "$terminal")
		term=$(quote "${TERM:-dumb}")
		set -- $(quote "$@")
	EOF

	if [[ $quick ]]; then
		add_drivers virtio_pci virtio_console
		add_programs "$@"
	else
		add_drivers virtio_pci virtio_console 9pnet_virtio 9p overlay
	fi
	chmod -R u+w,a+rX "$work/root"
	(cd "$work/root" && find . -print0 | cpio -0 -o -H newc -R 0:0 --quiet) >"$work/initramfs"
}
