# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the scripts that build third-party programs outside the checkout.

CACHE=${BRPERF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/brperf}

say() {
	echo "brperf: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# Prints a short key for whatever is on standard input.
cache_key() {
	sha256sum | cut -c1-12
}

# Holds the cache entry NAME until the script exits, so that parallel runs build it once.
lock_cache_entry() {
	local lock

	mkdir -p "$CACHE/locks"
	exec {lock}>"$CACHE/locks/$1"
	flock "$lock"
}

# Runs a command with its output in LOG, and shows the end of LOG if it fails.
logged() {
	local log=$1

	shift
	"$@" >"$log" 2>&1 && return
	tail -n 40 "$log" >&2
	die "'$1' failed; the whole output is in $log"
}
