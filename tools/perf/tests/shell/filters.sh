#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each filter gives all of its classes and no other, and every class fits the code at its ends.
# shellcheck source=tools/perf/tests/shell/lib.sh
. ./lib.sh

# shellcheck disable=SC2016
RULES='
BEGIN {
	count = split("mix_round>mix_call CALL mix_round>mix_ind_call CALL " \
		"mix_round>mix_uncond CALL mix_round>mix_cond CALL mix_round>mix_ind_jmp CALL " \
		"mix_call>mix_leaf CALL mix_ind_call>mix_leaf IND_CALL branchmix>mix_round CALL " \
		"mix_uncond>mix_uncond UNCOND mix_cond>mix_cond COND mix_ind_jmp>mix_ind_jmp IND " \
		"mix_leaf>mix_call RET mix_leaf>mix_ind_call RET mix_call>mix_round RET " \
		"mix_ind_call>mix_round RET mix_uncond>mix_round RET mix_cond>mix_round RET " \
		"mix_ind_jmp>mix_round RET mix_round>branchmix RET", word, " ")
	for (at = 1; at < count; at += 2)
		class_of[word[at]] = word[at + 1]
}
function check(i,    edge) {
	if (is_kernel(from[i]) || is_kernel(to[i]))
		reject(i, "a kernel address")
	# Hardware gives no class where the code was paged out or unmapped.
	if (!is_one_of(type[i], classes) && (type[i] != "" || filter != "any" || source == "software"))
		reject(i, "not among " classes)
	if (wrong_path || (from_name[i] !~ /^mix_/ && to_name[i] !~ /^mix_/))
		return
	edge = from_name[i] ">" to_name[i]
	if (!(edge in class_of))
		reject(i, "the program has no such branch")
	if (type[i] != class_of[edge])
		reject(i, "the branch is " class_of[edge])
	if (filter == "any" && i < n && from_name[i] != to_name[i + 1])
		reject(i, "the branch before it went to " to_name[i + 1])
	seen[edge]++
}
function missing(    edge) {
	for (edge in class_of)
		if (is_one_of(class_of[edge], classes) && seen[edge] < 10)
			return edge
}'

sample() {
	try_record "$filter,u" 100003 perf test -w branchmix "$1" || fail "$(cat record.log)"
	judge "$RULES" -v filter="$filter" -v classes="$classes"
}

[[ $HOSTTYPE =~ x86_64|aarch64 ]] || skip "the workload is for x86-64 and arm64"
choose_source
event=cycles:u
while read -r filter classes; do
	echo "-j $filter,u"
	escalate sample 0.004 0.04 0.4 </dev/null
done <<'END'
any COND UNCOND IND CALL IND_CALL RET
any_call CALL IND_CALL
any_ret RET
call CALL
ind_call IND_CALL
ind_jmp IND
cond COND
call,cond CALL COND
ind_call,ind_jmp IND_CALL IND
any_call,cond,any_ret CALL IND_CALL COND RET
END
