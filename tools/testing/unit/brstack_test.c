// SPDX-License-Identifier: GPL-2.0
/* Every formatter of branch stacks against printf and the system's own bit-fields. */
#include "check.h"
#include "views/brstack.h"

#define DEPTH 33

static void print_expected(struct outbuf *out, const struct branch *branch)
{
	struct perf_branch_entry entry;
	unsigned int id;

	memcpy(&entry, branch, sizeof(entry));
	id = entry.type == PERF_BR_EXTEND_ABI ? PERF_BR_EXTEND_ABI + entry.new_type : entry.type;
	CHECK(entry.priv == PERF_BRANCH_GET(PRIV, branch->flags));
	outbuf_printf(out, " 0x%llx/0x%llx/%c/%c/%c/%u/%s/%s ", entry.from, entry.to,
		      entry.predicted ? 'P' : (entry.mispred ? 'M' : '-'), entry.in_tx ? 'X' : '-',
		      entry.abort ? 'A' : '-', (unsigned int)entry.cycles,
		      id ? branch_class_name(id, true) : "",
		      entry.spec ? branch_spec_name(entry.spec) : "-");
}

static u64 of_any_width(u64 *seed)
{
	u64 shift = next_random(seed) % 128;

	/* Half have about 12 digits, for which there is a shorter way. */
	if (shift > 64)
		return shift % 8 ? next_random(seed) >> (15 + shift % 6) :
				   BIT(shift & 16 ? 44 : 48) - !(shift & 8);
	return shift < 64 ? next_random(seed) >> shift : 0;
}

int main(void)
{
	static struct brstack_format format;
	struct outbuf ours = {}, expected = {};

	for (enum simd simd = SIMD_NONE; simd <= SIMD_BEST; simd++) {
		u64 seed = 1;

		memset(&format, 0, sizeof(format));
		brstack_format_init(&format, true, simd);
		for (size_t round = 0; round < 2000; round++) {
			struct branch stack[DEPTH];

			ours.length = expected.length = 0;
			for (size_t i = 0; i < round % DEPTH; i++) {
				stack[i].from = of_any_width(&seed);
				stack[i].to = of_any_width(&seed);
				stack[i].flags = next_random(&seed) & ~PERF_BRANCH_MASK(CYCLES);
				stack[i].flags |= PERF_BRANCH_PREP(CYCLES, of_any_width(&seed));
				if (round % 2)
					stack[i].flags &= ~(PERF_BRANCH_MASK(SPEC) |
							    PERF_BRANCH_MASK(NEW_TYPE) |
							    PERF_BRANCH_PREP(CYCLES, 0xfe00));
				print_expected(&expected, &stack[i]);
			}
			brstack_print(&ours, &format, stack, round % DEPTH);
			CHECK(!strcmp(outbuf_string(&ours), outbuf_string(&expected)));
		}
	}
	outbuf_deinit(&ours);
	outbuf_deinit(&expected);
	return 0;
}
