#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: uninstall.sh DESTDIR PREFIX
# Removes what install.sh of any version put there.
set -euo pipefail
root=$1$2

rm -f "$root/bin/brperf" "$root/share/bash-completion/completions/brperf" \
	"$root"/share/man/man1/brperf{,-*}.1
rm -rf "$root/share/doc/brperf"
# The user may have put other programs into this folder, since it is on PATH.
rm -f "$root/lib/brperf/perf"
[ ! -d "$root/lib/brperf" ] || rmdir --ignore-fail-on-non-empty "$root/lib/brperf"
