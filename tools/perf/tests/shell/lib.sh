# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the shell tests share. They run in a folder of their own, and need bash, awk, grep and cat.
set -u

NEEDS_MORE=3

fail() {
	echo "FAILED: $*"
	exit 1
}

skip() {
	echo "$*"
	exit 2
}

paranoid() {
	cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null || echo 4
}

# Usage: is_allowed LEVEL. Whether we may do what perf_event_paranoid allows up to LEVEL.
is_allowed() {
	[ "$EUID" = 0 ] || [ "$(paranoid)" -le "$1" ]
}

# Sets $source. Where there is hardware it must work: software may not cover for it.
choose_source() {
	local report

	report=$(perf doctor) || skip "this machine records no branch stacks; see 'perf doctor'"
	source=software
	if cat /sys/bus/event_source/devices/*/caps/branches 2>/dev/null | grep -q '^[1-9]' &&
		is_allowed 2 && [[ $report != *seccomp*blocks* && $report != *branch-brs* ]]; then
		source=hardware
	fi
	source=${BRPERF_BRANCH_SOURCE:-$source}
	[ "$source" != auto ] || fail "BRPERF_BRANCH_SOURCE must be hardware, software or unset"
	echo "user $EUID, $source source"
}

# Usage: try_record FILTER PERIOD COMMAND...
try_record() {
	local filter=$1 period=$2

	shift 2
	perf record -N -o perf.data --branch-source="$source" -e "${event:-cycles}" -c "$period" \
		-j "$filter,save_type,priv" -- "$@" >/dev/null 2>record.log
}

# Usage: judge RULES [AWK OPTIONS]
# RULES define check(i), called for each entry i of a stack of n, youngest first, and missing(),
# which names what has not been seen yet. Returns 0, 1 for a bad entry, or NEEDS_MORE.
judge() {
	local rules=$1

	shift
	perf script -i perf.data -F brstack >addresses || fail "cannot read the recording"
	perf script -i perf.data -F brstacksym >symbols || fail "cannot name the addresses"
	perf script -i perf.data --json >fields || fail "cannot read the privilege levels"
	awk -v needs_more="$NEEDS_MORE" "$@" "$rules"'
	BEGIN { flags = "/[PM-]/[X-]/[A-]/[0-9]+/[A-Z_0-9]*/[A-Z_-]+" }
	function is_kernel(address) { return length(address) == 18 && address ~ /^0x[89a-f]/ }
	function is_user(address) { return address != "0x0" && !is_kernel(address) }
	function is_one_of(word, list) { return index(" " list " ", " " word " ") > 0 }
	function reject(i, why) {
		print "stack " NR ", entry " i ": " $i " (" named[i] "): " why
		rejected = 1
		exit 1
	}
	function parse(i,    field, name, priv) {
		if ($i !~ "^0x[0-9a-f]+/0x[0-9a-f]+" flags "$")
			reject(i, "malformed")
		split($i, field, "/")
		split(named[i], name, "/")
		from[i] = field[1]; to[i] = field[2]; type[i] = field[7]
		from_name[i] = name[1]; sub(/\+0x.*/, "", from_name[i])
		to_name[i] = name[2]; sub(/\+0x.*/, "", to_name[i])
		wrong_path += field[8] == "SPEC_WRONG_PATH"
		if (from[i] == "0x0" && to[i] == "0x0")
			reject(i, "empty")
		priv = after_priv[i + 1]; sub(/[,}].*/, "", priv); gsub(/"/, "", priv)
		# Some drivers in Linux leave it out.
		if (priv != "null" || source == "software")
			if (!is_one_of(priv, is_user(to[i]) ? "USER" : is_kernel(to[i]) ? "KERNEL HV" : \
				"USER KERNEL HV"))
				reject(i, "priv is " priv ", not the level of the target")
		if (source == "software" && (field[3] != "-" || field[6] != 0))
			reject(i, "the software source cannot know prediction or cycles")
	}
	{
		getline line <"symbols"
		# Names may hold spaces.
		sub(/^ +/, "", line)
		n = split(line, named, flags " *") - (line != "")
		if (n != NF)
			reject(1, NF " entries, but " n " with names")
		getline line <"fields"
		if (split(line, after_priv, /"priv":/) != n + 1)
			reject(1, "the JSON has other entries")
		wrong_path = 0
		for (i = 1; i <= n; i++)
			parse(i)
		for (i = 1; i <= n; i++)
			check(i)
		entries += n
	}
	END {
		if (rejected)
			exit 1
		lack = missing()
		print NR " stacks, " entries + 0 " entries" (lack == "" ? "" : "; not seen: " lack)
		exit lack == "" ? 0 : needs_more
	}' source="$source" addresses
}

# Usage: escalate STEP SIZE...
# Calls STEP with ever larger sizes until it has seen enough: an emulated CPU is slow.
escalate() {
	local step=$1 size

	shift
	for size; do
		"$step" "$size"
		case $? in
		0) return ;;
		"$NEEDS_MORE") ;;
		*) fail "an entry is wrong" ;;
		esac
	done
	fail "the stacks lack what they should hold"
}
