/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Branch Record Buffer Extension: what the Arm PMU drivers call.
 */
#ifndef __ARM_BRBE_H
#define __ARM_BRBE_H

#include <linux/types.h>

struct arm_pmu;
struct perf_event;
struct perf_sample_data;

#ifdef CONFIG_ARM64_BRBE

void brbe_pmu_init(struct arm_pmu *pmu);
bool brbe_supports_event(struct perf_event *event);
void brbe_event_init(struct perf_event *event);

/* These act on the calling CPU, with interrupts off and the counters stopped. */
void brbe_reset(struct arm_pmu *pmu);
void brbe_event_add(struct perf_event *event);
void brbe_event_del(struct perf_event *event);
void brbe_sample(struct perf_event *event, struct perf_sample_data *data);
void brbe_resume(void);

#else

static inline void brbe_pmu_init(struct arm_pmu *pmu) { }
static inline bool brbe_supports_event(struct perf_event *event) { return false; }
static inline void brbe_event_init(struct perf_event *event) { }
static inline void brbe_reset(struct arm_pmu *pmu) { }
static inline void brbe_event_add(struct perf_event *event) { }
static inline void brbe_event_del(struct perf_event *event) { }
static inline void brbe_sample(struct perf_event *event, struct perf_sample_data *data) { }
static inline void brbe_resume(void) { }

#endif
#endif /* __ARM_BRBE_H */
