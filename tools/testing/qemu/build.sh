#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: build.sh arm64|x86_64
# Prints the path of a QEMU with our models for that architecture, rebuilding only what changed.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
setup=$here/../setup
# shellcheck source=tools/testing/setup/common.sh
. "$setup/common.sh"
# shellcheck source=tools/testing/setup/debian.sh
. "$setup/debian.sh"

declare -A targets=([arm64]=aarch64 [x86_64]=x86_64)
# -O1 shortens the build; the time of a run goes into generated code.
flags=("--target-list=aarch64-softmmu,x86_64-softmmu" --with-devices-aarch64=brperf
	--with-devices-x86_64=brperf --without-default-features --without-default-devices
	--enable-tcg --enable-fdt=system --disable-docs --disable-tools --disable-debug-info
	--disable-install-blobs --disable-qom-cast-debug --disable-werror
	--with-git-submodules=ignore --extra-cflags=-O1)
clean_env=(env -i PATH=/usr/bin:/bin PYTHONDONTWRITEBYTECODE=1)
pristine=$CACHE/qemu-source

unpack_source() {
	local work=$pristine.partial

	say "unpacking Debian's QEMU 7.2 source into $CACHE (once)"
	rm -rf "$work"
	debian_open "$work/apt" deb-src bookworm amd64
	(cd "$work" && logged download.log debian_apt apt-get source qemu)
	mv "$work"/qemu-7.2*/ "$pristine"
	rm -rf "$work"
}

arch=${1:-none}
[ -n "${targets[$arch]:-}" ] || die "usage: $0 arm64|x86_64"
"$setup/install-packages.sh" qemu
lock_cache_entry qemu
[ -d "$pristine" ] || unpack_source
dir=$CACHE/qemu-$(head -n 1 "$pristine/debian/changelog" | cache_key)
link_tree_once "$pristine" "$dir/source"
mkdir -p "$dir/build"

# The two series share no file, so each architecture is brought up to date alone.
"$here/../../series/series.py" --root "$here/$arch" --patches "$here/$arch/patches" \
	sync "$pristine" "$dir/source" "$dir/$arch.synced"
for each in "${!targets[@]}"; do
	devices=$dir/source/configs/devices/${targets[$each]}-softmmu/brperf.mak
	if [ "$each" = "$arch" ] || [ ! -e "$devices" ]; then
		replace_if_different "$devices" <"$here/$each/devices.mak" || true
	fi
done

cd "$dir/build"
if [ "$(cat "$dir/flags" 2>/dev/null)" != "${flags[*]}" ]; then
	logged "$dir/configure.log" "${clean_env[@]}" ../source/configure "${flags[@]}"
	echo "${flags[*]}" >"$dir/flags"
fi
program=qemu-system-${targets[$arch]}
[ -x "$program" ] || say "building $program in $dir (once, several minutes)"
logged "$dir/$arch.log" "${clean_env[@]}" ninja -j"$(nproc)" "$program"
echo "$dir/build/$program"
