#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: programs.sh arm64|x86_64
# Builds the guest's perf, init and test programs, and prints their folder.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/testing/setup/common.sh
. "$here/../setup/common.sh"

cd "$here/../../.."
case ${1:-} in
arm64)
	"$here/../setup/install-packages.sh" kernel
	sysroot=$("$here/sysroot.sh")
	folder=build/arm64
	settings=(CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar SYSROOT="$sysroot")
	;;
x86_64)
	"$here/../setup/install-packages.sh" build guest
	folder=build settings=()
	;;
*) die "usage: $0 arm64|x86_64" ;;
esac
mkdir -p $folder
flock $folder env -u MAKEFLAGS -u MAKELEVEL \
	make -s O=$folder SANITIZE= GUEST_ARCH="$1" "${settings[@]}" guest-programs >/dev/null
echo "$PWD/$folder"
