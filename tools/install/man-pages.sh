#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: man-pages.sh PROGRAM PREFIX FOLDER
# Writes the man pages from the program's own help, so that they cannot go stale.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
program=$1 prefix=${2%/} folder=$3
version=$("$program" version)
version=${version##*-}
overview=$("$program" help)

escape() {
	sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g"
}

# Takes the indented lines of help: a term, and after two spaces or on the next line its text.
definitions() {
	grep '^  ' | sed -E -e 's/^ {1,8}([^ ]+( [^ ]+)*)( {2,}|$)/.TP\n\\fB\1\\fR\n/' \
		-e 's/(^ +|\n)([^\n]+)$/\n\\\&\2/' | grep .
}

title() {
	printf '.TH "%s" 1 "" "brperf %s" "brperf manual"\n' "${1^^}" "$version"
}

command_page() {
	local name=$1 help summary

	help=$("$program" help "$name" | escape)
	summary=$(sed -n 3p <<<"$help")
	title "brperf-$name"
	printf '.SH NAME\nbrperf\\-%s \\- %s\n' "$name" "${summary%.}"
	printf '.SH SYNOPSIS\n'
	sed -n '1s/^Usage: perf \([^ ]*\)/\\fBbrperf \1\\fR/p' <<<"$help"
	if grep -q '^  ' <<<"$help"; then
		printf '.SH OPTIONS\n'
		definitions <<<"$help"
	fi
	printf '.SH SEE ALSO\n.BR brperf (1)\n'
}

overview_page() {
	title brperf
	while IFS= read -r line; do
		if [ "$line" = @COMMANDS@ ]; then
			escape <<<"$overview" | definitions
		else
			printf '%s\n' "${line//@PREFIX@/"$prefix"}"
		fi
	done <"$here/brperf.1.in"
}

overview_page >"$folder/brperf.1"
sed -n 's/^  \([a-z-]*\) .*/\1/p' <<<"$overview" | while read -r name; do
	command_page "$name" >"$folder/brperf-$name.1"
done
