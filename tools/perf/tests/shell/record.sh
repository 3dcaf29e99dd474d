#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Samples from perf_event_open come back from each kind of output, with their symbols.
# shellcheck source=tools/perf/tests/shell/lib.sh
. ./lib.sh

sample() {
	local written

	perf record -N -e cpu-clock:u -c 200003 "${options[@]}" -- perf test -w branchmix "$1" \
		>piped.data 2>record.log || fail "$(cat record.log)"
	perf script -i "$file" -F comm,ip,sym >samples || fail "cannot read the recording"
	written=$(grep -o '[0-9]* samples)' record.log)
	[ "$written" = "$(grep -c '^ *perf ' samples) samples)" ] ||
		fail "not all of ($written were read back"
	[ "$(grep -c ' mix_' samples)" -ge 10 ] || return "$NEEDS_MORE"
}

# Usage: check FILE OPTION...
check() {
	file=$1
	shift
	options=("$@")
	echo "perf record $*"
	escalate sample 0.01 0.1 1
}

perf doctor | grep -q 'without branches  *yes' || skip "perf_event_open is denied; see 'perf doctor'"
check perf.data -o perf.data
check perf.data -o perf.data -z
check piped.data -o -
check piped.data -o - -z
