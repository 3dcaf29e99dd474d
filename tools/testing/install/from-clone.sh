#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Clones HEAD by URL, builds it with clang, installs it and packages it, and deletes the clone.
# Both the installation and the package must then record and report.
set -euo pipefail
checkout=$(readlink -f "$(dirname "$(readlink -f "$0")")/../../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset MAKEFLAGS MAKELEVEL O SANITIZE
export BRPERF_FALLBACK=0
passed=0 failed=0

check() {
	local name=$1

	shift
	if "$@" >check.log 2>&1; then
		passed=$((passed + 1))
	else
		failed=$((failed + 1))
		cat check.log
		echo "FAILED: $name"
	fi
}

records_and_reports() {
	"$1" record -N -o perf.data -j any,u -- "$1" test -w branchmix 0.3 &&
		"$1" report -i perf.data -b --stdio | grep 'mix_call .*mix_leaf' &&
		"$1" test Symbols Record | grep -x '2 passed, 0 failed, 0 skipped'
}

git clone -q "file://$checkout" clone
make -s -C clone CC=clang WERROR=1 CFLAGS=-O1 prefix="$work/prefix" install deb >build.log 2>&1 ||
	{ cat build.log && exit 1; }
mv clone/build/brperf_*.deb brperf.deb
rm -rf clone
dpkg-deb -x brperf.deb package

check "the installation" records_and_reports "$work/prefix/bin/brperf"
check "the package" records_and_reports "$work/package/usr/bin/brperf"
check "the package's dependencies" apt-get --simulate --no-install-recommends install ./brperf.deb
echo "$passed passed, $failed failed, 0 skipped"
[ "$failed" = 0 ]
