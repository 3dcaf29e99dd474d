#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: install.sh DESTDIR PREFIX PROGRAM
# Nothing called `perf` goes into a shared folder. HELP_PROGRAM names a build that runs here,
# where PROGRAM is for another architecture.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
checkout=$here/../..
prefix=$2 root=$1$2 program=$3
umask 022

if [[ $prefix != /* ]]; then
	echo "brperf: the prefix must be an absolute path, not '$prefix'" >&2
	exit 1
fi

install -D -m 755 "$program" "$root/lib/brperf/perf"
mkdir -p "$root/bin" "$root/share/man/man1" "$root/share/doc/brperf"
ln -sfn ../lib/brperf/perf "$root/bin/brperf"
install -D -m 644 "$here/completion.bash" "$root/share/bash-completion/completions/brperf"
"$here/man-pages.sh" "${HELP_PROGRAM:-$program}" "$prefix" "$root/share/man/man1"
install -m 644 "$checkout"/docs/*.* "$root/share/doc/brperf"

echo "  INSTALL $root/bin/brperf"
echo "          To use it as perf: export PATH=${prefix%/}/lib/brperf:\$PATH"
