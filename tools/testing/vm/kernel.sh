#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: kernel.sh arm64|x86_64 [MAKE-ARGUMENT...]
# Prints the path of the guest's kernel, Linux 6.12 with our series, rebuilding only what changed.
# With further arguments, runs the kernel's make with those instead.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
setup=$here/../setup
# shellcheck source=tools/testing/setup/common.sh
. "$setup/common.sh"

arch=${1:-}
case $arch in
arm64) image=arch/arm64/boot/Image compiler=(CROSS_COMPILE=aarch64-linux-gnu-) ;;
x86_64) image=arch/x86/boot/bzImage compiler=() ;;
*) die "usage: $0 arm64|x86_64 [MAKE-ARGUMENT...]" ;;
esac
shift

kernel_make() {
	env -i PATH=/usr/bin:/bin make -s -j"$(nproc)" -C "$dir/source" O="$dir/build" ARCH="$arch" \
		"${compiler[@]}" KBUILD_BUILD_USER=brperf KBUILD_BUILD_HOST=brperf "$@"
}

# Kconfig drops an option whose dependencies are unmet without a word, so the result is checked.
configure() {
	local ours=("$here/config/common.config" "$here/config/$arch.config") key lost

	cat "$linux"/kernel/configs/tiny{-base,}.config "${ours[@]}" >"$dir/wanted.config"
	key=$(cat "$dir/wanted.config" "$here"/../../../drivers/perf/patches/* | cache_key)
	[ "$(cat "$dir/configured" 2>/dev/null)" != "$key" ] || return 0
	rm -f "$dir/configured"
	logged "$dir/configure.log" kernel_make KCONFIG_ALLCONFIG="$dir/wanted.config" allnoconfig
	if lost=$(grep -h ^CONFIG_ "${ours[@]}" | grep -vxFf "$dir/build/.config"); then
		die "Kconfig did not accept: $lost"
	fi
	echo "$key" >"$dir/configured"
}

"$setup/install-packages.sh" kernel
linux=$("$setup/linux-source.sh")
dir=$CACHE/kernel-$arch-$(head -n 5 "$linux/Makefile" | cache_key)
lock_cache_entry "kernel-$arch"
link_tree_once "$linux" "$dir/source"
mkdir -p "$dir/build"
"$here/../../series/series.py" sync "$linux" "$dir/source" "$dir/synced"
configure

if [ $# -gt 0 ]; then
	kernel_make "$@"
	exit
fi

# Even with nothing to do, the kernel's make takes seconds.
state=$(cd "$dir/source" && xargs cat "$dir/configured" <"$dir/synced" | cache_key)
if [ "$(cat "$dir/built" 2>/dev/null)" != "$state" ] || [ ! -e "$dir/build/$image" ]; then
	[ -e "$dir/build/$image" ] || say "building Linux for $arch in $dir (once, several minutes)"
	rm -f "$dir/built"
	logged "$dir/build.log" kernel_make "$(basename $image)"
	echo "$state" >"$dir/built"
fi
echo "$dir/build/$image"
