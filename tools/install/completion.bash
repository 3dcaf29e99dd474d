# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completes brperf's commands and options from its own help, so that it cannot go stale.
# For brperf under the name perf: complete -o default -F _brperf perf

# Usage: _brperf_words PROGRAM COMMAND PREVIOUS CURRENT
_brperf_words() {
	local -x BRPERF_FALLBACK=0

	case $2:$3:$4 in
	:* | help:*)
		"$1" help | sed -n 's/^  \([a-z-]*\) .*/\1/p'
		;;
	record:--branch-source:*) echo auto hardware software ;;
	record:--call-graph:*) echo fp dwarf lbr ;;
	test:-w:* | test:--workload:*)
		"$1" help test | sed -n '/--workload/{s/.*: //; s/,//gp;}'
		;;
	*:*:-*)
		"$1" help "$2" | sed -nE 's/^  (-.,| {3}) (--[a-z0-9-]+).*/\2/p'
		;;
	esac 2>/dev/null
}

_brperf() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local command='' at

	# Bash makes a word of the sign in --option=value.
	if [ "$current" = = ]; then
		current=
	elif [ "$previous" = = ]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	for ((at = 1; at < COMP_CWORD; at++)); do
		case ${COMP_WORDS[at]} in
		--) return ;;
		-*) ;;
		*) command=${command:-${COMP_WORDS[at]}} ;;
		esac
	done
	mapfile -t COMPREPLY < <(compgen -W \
		"$(_brperf_words "${COMP_WORDS[0]}" "$command" "$previous" "$current")" -- "$current")
}

complete -o default -F _brperf brperf
