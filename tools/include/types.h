/* SPDX-License-Identifier: GPL-2.0 */
/* Integer types and the small macros that every file uses. */
#ifndef BRPERF_TYPES_H
#define BRPERF_TYPES_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

/* Records need not start on any boundary, so pointers into them use these. */
typedef u16 unaligned_u16 __attribute__((aligned(1), may_alias));
typedef u32 unaligned_u32 __attribute__((aligned(1), may_alias));
typedef u64 unaligned_u64 __attribute__((aligned(1), may_alias));

#define __packed __attribute__((packed, may_alias))
#define __printf(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define __noreturn __attribute__((noreturn))
#define __cold __attribute__((cold, noinline))
#define fallthrough __attribute__((__fallthrough__))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1ULL << (n))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define CACHE_LINE 64
#define NSEC_PER_SEC 1000000000ULL
#define ALIGN_UP(x, power_of_two) (((x) + (power_of_two)-1) & ~((typeof(x))(power_of_two)-1))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* These evaluate their arguments twice. */
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define compare(a, b) (((a) > (b)) - ((a) < (b)))

/* GCC takes a function that only prefetches for one without effects, and drops its calls. */
static __always_inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	__asm__ volatile("");
}

/* For what is read once, and should not push tables out of the caches. */
static __always_inline void prefetch_once(const void *address)
{
	__builtin_prefetch(address, 0, 0);
	__asm__ volatile("");
}

#endif
