// SPDX-License-Identifier: GPL-2.0
#include "perfdata/branch.h"

/* The two layouts mirror each other, whichever of them is ours. */
#define FROM_FOREIGN(field, flags) \
	PERF_BRANCH_PREP(field,    \
			 (flags) >> (64 - PERF_BRANCH_SHIFT(field) - PERF_BRANCH_##field##_BITS))

#define CLASS(name) [PERF_BRANCH_CLASS_##name] = #name

u64 branch_flags_from_foreign(u64 flags)
{
	return FROM_FOREIGN(MISPRED, flags) | FROM_FOREIGN(PREDICTED, flags) |
	       FROM_FOREIGN(IN_TX, flags) | FROM_FOREIGN(ABORT, flags) |
	       FROM_FOREIGN(CYCLES, flags) | FROM_FOREIGN(TYPE, flags) | FROM_FOREIGN(SPEC, flags) |
	       FROM_FOREIGN(NEW_TYPE, flags) | FROM_FOREIGN(PRIV, flags) |
	       FROM_FOREIGN(RESERVED, flags);
}

const char *branch_class_name(unsigned int id, bool arm64)
{
	/* clang-format off */
	static const char *const names[PERF_BRANCH_CLASS_COUNT] = {
		"N/A", CLASS(COND), CLASS(UNCOND), CLASS(IND), CLASS(CALL), CLASS(IND_CALL),
		CLASS(RET), CLASS(SYSCALL), CLASS(SYSRET), CLASS(COND_CALL), CLASS(COND_RET),
		CLASS(ERET), CLASS(IRQ), CLASS(SERROR), CLASS(NO_TX),
		CLASS(FAULT_ALGN), CLASS(FAULT_DATA), CLASS(FAULT_INST),
		CLASS(ARCH_1), CLASS(ARCH_2), CLASS(ARCH_3), CLASS(ARCH_4), CLASS(ARCH_5),
		"23", "24", "25", "26", "27", "28", "29", "30",
	};
	static const char *const arm64_names[PERF_BRANCH_CLASS_COUNT] = {
		CLASS(ARM64_FIQ), CLASS(ARM64_DEBUG_HALT), CLASS(ARM64_DEBUG_EXIT),
		CLASS(ARM64_DEBUG_INST), CLASS(ARM64_DEBUG_DATA),
	};
	/* clang-format on */

	return arm64 && arm64_names[id] ? arm64_names[id] : names[id];
}

const char *branch_spec_name(unsigned int spec)
{
	static const char *const names[PERF_BRANCH_MAX(SPEC) + 1] = {
		[PERF_BR_SPEC_NA] = "N/A",
		[PERF_BR_SPEC_WRONG_PATH] = "SPEC_WRONG_PATH",
		[PERF_BR_NON_SPEC_CORRECT_PATH] = "NON_SPEC_CORRECT_PATH",
		[PERF_BR_SPEC_CORRECT_PATH] = "SPEC_CORRECT_PATH",
	};

	return names[spec];
}

const char *branch_priv_name(unsigned int priv)
{
	static const char *const names[PERF_BRANCH_MAX(PRIV) + 1] = {
		"UNKNOWN", "USER", "KERNEL", "HV", "4", "5", "6", "7",
	};

	return names[priv];
}
