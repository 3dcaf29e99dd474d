// SPDX-License-Identifier: GPL-2.0
/* How records become entries. The model's test registers make any record, even a debug halt. */
#include <errno.h>
#include <linux/prctl.h>
#include <sys/syscall.h>

#include "../../stacks/cases.h"
#include "../../stacks/sampler.h"
#include "types.h"
#include "brbe_cases.h"

#define TARGET_ONLY 1
#define SOURCE_ONLY 2
#define FULL 3
#define MPRED (1 << 5)
#define EL(level) ((level) << 6)
#define TYPE(type) ((type) << 8)
#define CYCLES(exponent, mantissa) ((__u64)(exponent) << 40 | (__u64)(mantissa) << 32)
#define CYCLES_UNKNOWN (1ULL << 46)

#define USER_CODE 0x1234000ULL
#define KERNEL_CODE 0xffff800001234000ULL
#define CLASS(name) PERF_BRANCH_CLASS_##name

/* Starts the task's events, injects the record, and branches until the first sample is due. */
static void inject_and_overflow(__u64 info, __u64 source, __u64 target)
{
	__asm__ volatile("mov x8, %[prctl]; mov x0, %[enable]; svc #0\n"
			 "msr S3_3_C15_C0_0, %[info]\n"
			 "msr S3_3_C15_C0_1, %[source]\n"
			 "msr S3_3_C15_C0_2, %[target]\n"
			 "msr S3_3_C15_C0_3, xzr\n"
			 ".rept 4; b . + 4; .endr\n"
			 "mov x0, %[disable]; svc #0"
			 :
			 : [info] "r"(info), [source] "r"(source), [target] "r"(target),
			   [prctl] "i"(SYS_prctl), [enable] "i"(PR_TASK_PERF_EVENTS_ENABLE),
			   [disable] "i"(PR_TASK_PERF_EVENTS_DISABLE)
			 : "x0", "x8", "memory");
}

/* What an event with @filter makes of the record: all zeros if it leaves it out. */
static struct perf_branch_entry entry_for(__u64 filter, __u64 info, __u64 source, __u64 target)
{
	struct sampler sampler = { .filter = filter, .period = 1 };
	struct perf_branch_entry found = { 0 };
	const struct stack *stack;

	MUST(!sampler_try_open(&sampler));
	inject_and_overflow(info, source, target);
	stack = sampler_next(&sampler);
	EXPECT(stack, "there is no sample");
	for (size_t i = 0; i < stack->count; i++) {
		const struct perf_branch_entry *entry = &stack->entries[i];

		if ((source && entry->from == source) || (target && entry->to == target))
			found = *entry;
	}
	sampler_close(&sampler);
	return found;
}

void record_types(void)
{
	/* TYPE, its class, and the narrowest filter that passes it. */
	static const __u64 types[][3] = {
		{ 0x00, CLASS(UNCOND), BRANCH(ANY) },
		{ 0x01, CLASS(IND), BRANCH(IND_JUMP) },
		{ 0x02, CLASS(CALL), BRANCH(CALL) },
		{ 0x03, CLASS(IND_CALL), BRANCH(IND_CALL) },
		{ 0x05, CLASS(RET), BRANCH(ANY_RETURN) },
		{ 0x07, CLASS(ERET), BRANCH(ANY_RETURN) },
		{ 0x08, CLASS(COND), BRANCH(COND) },
		{ 0x21, CLASS(ARM64_DEBUG_HALT), BRANCH(ANY) },
		{ 0x22, CLASS(SYSCALL), BRANCH(ANY_CALL) },
		{ 0x23, CLASS(IRQ), BRANCH(ANY_CALL) },
		{ 0x24, CLASS(SERROR), BRANCH(ANY_CALL) },
		{ 0x26, CLASS(ARM64_DEBUG_INST), BRANCH(ANY_CALL) },
		{ 0x27, CLASS(ARM64_DEBUG_DATA), BRANCH(ANY_CALL) },
		{ 0x2a, CLASS(FAULT_ALGN), BRANCH(ANY_CALL) },
		{ 0x2b, CLASS(FAULT_INST), BRANCH(ANY_CALL) },
		{ 0x2c, CLASS(FAULT_DATA), BRANCH(ANY_CALL) },
		{ 0x2e, CLASS(IRQ), BRANCH(ANY_CALL) },
		{ 0x2f, CLASS(ARM64_FIQ), BRANCH(ANY_CALL) },
		{ 0x30, CLASS(UNKNOWN), BRANCH(ANY) },
		{ 0x39, CLASS(ARM64_DEBUG_EXIT), BRANCH(ANY) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		__u64 type = types[i][0], info = FULL | TYPE(type);
		__u64 filter = types[i][2] | BRANCH(USER);
		bool is_ordinary = type <= 0x08 && type != 0x07;
		struct perf_branch_entry entry;

		entry = entry_for(filter | BRANCH(KERNEL), info, USER_CODE, USER_CODE + 4);
		EXPECT(entry.from == USER_CODE && entry.to == USER_CODE + 4 &&
			       entry_class(&entry) == types[i][1],
		       "type %#llx has class %u", type, entry_class(&entry));
		entry = entry_for(filter, info, USER_CODE, USER_CODE + 4);
		EXPECT((entry.from || entry.to) == is_ordinary,
		       "a user-only event is wrong about type %#llx", type);
	}
}

void record_fields(void)
{
	static const __u64 counts[][2] = {
		{ CYCLES(0, 1), 1 },	    { CYCLES(0, 255), 255 },	{ CYCLES(1, 0), 256 },
		{ CYCLES(2, 244), 1000 },   { CYCLES(8, 255), 65408 },	{ CYCLES(9, 0), 65535 },
		{ CYCLES(12, 255), 65535 }, { CYCLES(63, 255), 65535 }, { CYCLES_UNKNOWN, 0 },
	};
	struct perf_branch_entry entry;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		entry = entry_for(ANY_LEVEL, FULL | counts[i][0], USER_CODE, USER_CODE);
		EXPECT(entry.from && entry.cycles == counts[i][1], "%u cycles, not %llu",
		       entry.cycles, counts[i][1]);
	}
	entry = entry_for(ANY_LEVEL, FULL | MPRED, USER_CODE, USER_CODE);
	EXPECT(entry.mispred && !entry.predicted && entry.priv == PERF_BR_PRIV_USER, "mispredict");
	entry = entry_for(ANY_LEVEL, FULL | EL(1), KERNEL_CODE, KERNEL_CODE);
	EXPECT(!entry.mispred && entry.predicted && entry.priv == PERF_BR_PRIV_KERNEL, "predicted");
	entry = entry_for(ANY_LEVEL, FULL | EL(1) | TYPE(0x2e), USER_CODE, KERNEL_CODE);
	EXPECT(entry.to && !entry.mispred && !entry.predicted, "an interrupt has a prediction");

	entry = entry_for(ANY_LEVEL, SOURCE_ONLY | TYPE(0x21), USER_CODE, KERNEL_CODE);
	EXPECT(entry.from == USER_CODE && !entry.to && entry.priv == PERF_BR_PRIV_UNKNOWN,
	       "a record with only a source");
	entry = entry_for(ANY_LEVEL, TARGET_ONLY | TYPE(0x07) | MPRED, KERNEL_CODE, USER_CODE);
	EXPECT(!entry.from && entry.to == USER_CODE && entry.priv == PERF_BR_PRIV_USER &&
		       !entry.mispred && !entry.predicted,
	       "a record with only a target");
}

/* Records that only another event's wider filter would have let into the buffer. */
void hidden_sides(void)
{
	struct perf_branch_entry entry;

	entry = entry_for(ANY_KERNEL, FULL | EL(1) | TYPE(0x22), USER_CODE, KERNEL_CODE);
	EXPECT(!entry.from && entry.to == KERNEL_CODE, "a system call shows its user side");
	entry = entry_for(ANY_KERNEL, FULL | TYPE(0x07), KERNEL_CODE, USER_CODE);
	EXPECT(entry.from == KERNEL_CODE && !entry.to, "an ERET shows its user side");
	entry = entry_for(ANY_KERNEL, FULL, USER_CODE, USER_CODE);
	EXPECT(!entry.from && !entry.to, "a kernel-only event got a user branch");

	entry = entry_for(ANY_USER, FULL | EL(1), KERNEL_CODE, KERNEL_CODE);
	EXPECT(!entry.from && !entry.to, "a user-only event got a kernel branch");
	entry = entry_for(ANY_USER, FULL | EL(1), USER_CODE, USER_CODE);
	EXPECT(!entry.from && !entry.to, "a user-only event got a branch in the identity map");
	entry = entry_for(ANY_USER, FULL, USER_CODE, KERNEL_CODE);
	EXPECT(entry.from == USER_CODE && !entry.to, "a wild jump shows a kernel address");
	entry = entry_for(ANY_USER | BRANCH(HV), FULL | EL(2), KERNEL_CODE, KERNEL_CODE);
	EXPECT(!entry.from && !entry.to, "hv with exclude_kernel gave a kernel branch");
}

static void only_in_guests(struct perf_event_attr *attr)
{
	attr->exclude_host = 1;
}

static void nowhere(struct perf_event_attr *attr)
{
	attr->exclude_user = 1;
	attr->exclude_kernel = 1;
}

void brbe_refusals(void)
{
	struct sampler refused[] = {
		{ .filter = ANY_USER | 1 << 19 /* COUNTERS */ },
		{ .filter = BRANCH(ANY) | BRANCH(HV) },
		{ .filter = ANY_USER, .adjust = only_in_guests },
		{ .filter = ANY_USER, .adjust = nowhere },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		EXPECT(sampler_try_open(&refused[i]) == -EOPNOTSUPP, "event %zu is not refused", i);
}
