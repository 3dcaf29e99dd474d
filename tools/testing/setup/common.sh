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

# Usage: link_tree_once PRISTINE TREE
# The files are hard links, so they are replaced and never written in place.
link_tree_once() {
	[ ! -d "$2" ] || return 0
	rm -rf "$2.partial"
	mkdir -p "$(dirname "$2")"
	cp -al "$1" "$2.partial"
	mv "$2.partial" "$2"
}

# Makes FILE hold standard input. Fails, and keeps FILE's time, if it already does.
replace_if_different() {
	cat >"$1.new"
	if cmp -s "$1.new" "$1"; then
		rm "$1.new"
		return 1
	fi
	mv "$1.new" "$1"
}
