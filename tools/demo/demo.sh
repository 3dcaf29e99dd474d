#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: demo.sh PERF FOLDER
# Builds the example in FOLDER, records it, and shows its branches.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
perf=$1 folder=$2
export PERF_PAGER=cat

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

mkdir -p "$folder"
${CC:-cc} -O1 -g -fno-inline -fno-omit-frame-pointer -o "$folder/words" "$here/words.c"
show "$perf" record -N -g -j any,u -o "$folder/perf.data" -- "$folder/words"
show "$perf" report -i "$folder/perf.data" --stdio --branch-history --no-children \
	--max-stack 4 --percent-limit 5
show "$perf" report -i "$folder/perf.data" --html "$folder/report.html"
cat <<END

Each tree starts at a line of ${here#"$PWD"/}/words.c and goes back through the branches before it.
For its control-flow graphs, open $folder/report.html in a browser.
To see what else this machine can record: $perf doctor
END
