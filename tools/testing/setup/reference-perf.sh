#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Prints the path of the reference, perf 6.12, building it once.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/testing/setup/common.sh
. "$here/common.sh"

# Features that would change its text are pinned, so that it is the same on every machine.
flags=(NO_LIBPYTHON=1 NO_LIBPERL=1 NO_JEVENTS=1 NO_LIBBPF=1 BUILD_BPF_SKEL=0 NO_JVMTI=1
	NO_SLANG=1 NO_SHELLCHECK=1 NO_CAPSTONE=1 NO_LIBLLVM=1 NO_LIBDEBUGINFOD=1 NO_LIBBABELTRACE=1
	WERROR=0)

linux=$("$here/linux-source.sh")
key=$({
	head -n 5 "$linux/Makefile"
	echo "${flags[*]}"
} | cache_key)
dir=$CACHE/reference-$key

lock_cache_entry reference
if [ ! -x "$dir/perf" ]; then
	"$here/install-packages.sh" build reference
	say "building the reference perf 6.12 in $dir (once, about 3 CPU minutes)"
	rm -rf "$dir"
	mkdir -p "$dir/objects"
	logged "$dir/build.log" env -i PATH=/usr/bin:/bin PYTHONDONTWRITEBYTECODE=1 \
		make -C "$linux/tools/perf" O="$dir/objects" "${flags[@]}" "$dir/objects/perf"
	mv "$dir/objects/perf" "$dir/perf"
	rm -rf "$dir/objects"
fi
echo "$dir/perf"
