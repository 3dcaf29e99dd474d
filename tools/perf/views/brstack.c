// SPDX-License-Identifier: GPL-2.0
#include "views/brstack.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#include <arm_neon.h>
#define HAVE_NEON
#endif

#define ENTRY_TEXT_MAX (2 * (3 + 16) + BRANCH_FLAGS_TEXT_MAX)
#define HEX_DIGITS "0123456789abcdef"

/* Writes 16 digits of each value, from its top, to each place; @first before @second. */
typedef void hex_pair_writer(char *first, char *second, u64 first_value, u64 second_value);

static __always_inline unsigned int leading_zero_digits(u64 value)
{
	return __builtin_clzll(value | 1) / 4;
}

/* Leading zeros are shifted out; what trails the real digits is overwritten by what follows. */
static __always_inline char *put_stack_with(hex_pair_writer *put_pair,
					    const struct brstack_format *format, char *at,
					    const struct branch *branch, size_t count)
{
	for (const struct branch *end = branch + count; branch < end; branch++) {
		u64 from = branch->from, to = branch->to, flags = branch->flags;
		unsigned int from_zeros = leading_zero_digits(from),
			     to_zeros = leading_zero_digits(to);
		char *middle = at + 3 + 16 - from_zeros;

		*(unaligned_u32 *)at = *(const unaligned_u32 *)" 0x";
		put_pair(at + 3, middle + 3, from << 4 * from_zeros, to << 4 * to_zeros);
		middle[0] = '/';
		*(unaligned_u16 *)(middle + 1) = *(const unaligned_u16 *)"0x";
		at = put_branch_flags(format, middle + 3 + 16 - to_zeros, flags);
	}
	return at;
}

static char *put_stack_scalar(const struct brstack_format *format, char *at,
			      const struct branch *branches, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		at = put_hex(stpcpy(at, " 0x"), branches[i].from);
		at = put_hex(stpcpy(at, "/0x"), branches[i].to);
		at = put_branch_flags(format, at, branches[i].flags);
	}
	return at;
}

#if defined(__x86_64__)

__attribute__((target("ssse3"))) static __always_inline void
put_pair_ssse3(char *first, char *second, u64 first_value, u64 second_value)
{
	const __m128i digits = _mm_loadu_si128((const __m128i *)HEX_DIGITS),
		      mask = _mm_set1_epi8(0xf);
	__m128i bytes = _mm_set_epi64x((s64)__builtin_bswap64(second_value),
				       (s64)__builtin_bswap64(first_value));
	__m128i high = _mm_shuffle_epi8(digits, _mm_and_si128(_mm_srli_epi16(bytes, 4), mask));
	__m128i low = _mm_shuffle_epi8(digits, _mm_and_si128(bytes, mask));

	_mm_storeu_si128((__m128i *)first, _mm_unpacklo_epi8(high, low));
	_mm_storeu_si128((__m128i *)second, _mm_unpackhi_epi8(high, low));
}

__attribute__((target("ssse3"))) static char *put_stack_ssse3(const struct brstack_format *format,
							      char *at,
							      const struct branch *branches,
							      size_t count)
{
	return put_stack_with(put_pair_ssse3, format, at, branches, count);
}

/* The same steps. CPUs with AVX2 and BMI2 also have LZCNT, which on AMD is far faster than BSR. */
__attribute__((target("avx2,bmi2,lzcnt"))) static char *
put_stack_avx2(const struct brstack_format *format, char *at, const struct branch *branches,
	       size_t count)
{
	return put_stack_with(put_pair_ssse3, format, at, branches, count);
}

#elif defined(HAVE_NEON)

static __always_inline void put_pair_neon(char *first, char *second, u64 first_value,
					  u64 second_value)
{
	const uint8x16_t digits = vld1q_u8((const u8 *)HEX_DIGITS);
	uint8x16_t bytes =
		vrev64q_u8(vcombine_u8(vcreate_u8(first_value), vcreate_u8(second_value)));
	uint8x16_t high = vqtbl1q_u8(digits, vshrq_n_u8(bytes, 4));
	uint8x16_t low = vqtbl1q_u8(digits, vandq_u8(bytes, vdupq_n_u8(0xf)));

	vst1q_u8((u8 *)first, vzip1q_u8(high, low));
	vst1q_u8((u8 *)second, vzip2q_u8(high, low));
}

static char *put_stack_neon(const struct brstack_format *format, char *at,
			    const struct branch *branches, size_t count)
{
	return put_stack_with(put_pair_neon, format, at, branches, count);
}

#endif

static void choose_code(struct brstack_format *format, enum simd limit)
{
	format->put_stack = put_stack_scalar;
#if defined(__x86_64__)
	if (limit >= SIMD_128 && __builtin_cpu_supports("ssse3"))
		format->put_stack = put_stack_ssse3;
	if (limit == SIMD_BEST && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
		format->put_stack = put_stack_avx2;
#elif defined(HAVE_NEON)
	if (limit >= SIMD_128)
		format->put_stack = put_stack_neon;
#endif
}

static void make_marks(struct brstack_format *format)
{
	for (u64 index = 0; index < ARRAY_SIZE(format->marks); index++) {
		u64 flags = index << min(PERF_BRANCH_SHIFT(MISPRED), PERF_BRANCH_SHIFT(ABORT));
		char *marks = format->marks[index];

		memcpy(marks, "/-/-/-/", 8);
		if (PERF_BRANCH_GET(MISPRED, flags))
			marks[1] = 'M';
		if (PERF_BRANCH_GET(PREDICTED, flags))
			marks[1] = 'P';
		if (PERF_BRANCH_GET(IN_TX, flags))
			marks[3] = 'X';
		if (PERF_BRANCH_GET(ABORT, flags))
			marks[5] = 'A';
	}
}

static void make_endings(struct brstack_format *format, bool arm64)
{
	for (u64 index = 0; index < ARRAY_SIZE(format->ending_of); index++) {
		u64 flags = index << min(PERF_BRANCH_SHIFT(TYPE), PERF_BRANCH_SHIFT(NEW_TYPE));

		format->ending_of[index] = branch_class(flags) * 4 + PERF_BRANCH_GET(SPEC, flags);
	}
	for (unsigned int index = 0; index < ARRAY_SIZE(format->endings); index++) {
		unsigned int id = index / 4, spec = index % 4;
		char *ending = format->endings[index], *at = ending;

		at = stpcpy(stpcpy(at, "/"), id ? branch_class_name(id, arm64) : "");
		at = stpcpy(stpcpy(at, "/"), spec ? branch_spec_name(spec) : "-");
		*at++ = ' ';
		ending[47] = (char)(at - ending);
	}
}

void brstack_format_init(struct brstack_format *format, bool arm64, enum simd limit)
{
	memset(format, 0, sizeof(*format));
	choose_code(format, limit);
	make_marks(format);
	make_endings(format, arm64);
	for (unsigned int cycles = 0; cycles < SHORT_CYCLES; cycles++)
		format->cycles[cycles][3] =
			(char)(put_dec(format->cycles[cycles], cycles) - format->cycles[cycles]);
}

void brstack_print(struct outbuf *out, const struct brstack_format *format,
		   const struct branch *branches, size_t count)
{
	outbuf_commit(out, format->put_stack(format, outbuf_reserve(out, count * ENTRY_TEXT_MAX),
					     branches, count));
}
