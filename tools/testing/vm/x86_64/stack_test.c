// SPDX-License-Identifier: GPL-2.0
#include "stacks/lbr.h"

const struct test_case arch_cases[] = {
	{ "handler_hidden", handler_hidden },
	{ "kernel_stacks", kernel_stacks },
	{ "kernel_classes", kernel_classes },
	{ "debug_exception", debug_exception },
	{ "snapshot_user", snapshot_user },
	{ "snapshot_kernel", snapshot_kernel },
	{ "snapshot_in_sample", snapshot_in_sample },
	{ "counters", counters },
	{ "freeze_bit", freeze_bit },
	{ "online_reset", online_reset },
	{ "fused_branches", fused_branches },
	{ "fused_32bit", fused_32bit },
	{ "erroneous_entries", erroneous_entries },
	{ "speculative_entries", speculative_entries },
	{ "mispredictions", mispredictions },
	{ NULL, NULL },
};
