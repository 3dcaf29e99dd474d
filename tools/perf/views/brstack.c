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

#if defined(__x86_64__) || defined(HAVE_NEON)

/*
 * Vector code turns an address into 16 digits, lowest first. The 16 bytes from
 * [zeros] on reverse them and drop that many leading zeros. What trails the real
 * digits is overwritten by what follows.
 */
static const u8 digit_order[32]
	__attribute__((aligned(32))) = { 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0 };

/* Writes @branch's source at @at, then "/0x" and its target at @middle. */
typedef void pair_writer(char *at, char *middle, const struct branch *branch, const u8 *from_order,
			 const u8 *to_order);

static __always_inline size_t leading_zero_digits(u64 value)
{
	return (size_t)__builtin_clzll(value | 1) / 4;
}

static __always_inline char *put_stack_with(pair_writer *put_pair,
					    const struct brstack_format *format, char *at,
					    const struct branch *branch, size_t count)
{
	for (const struct branch *end = branch + count; branch < end; branch++) {
		size_t from_zeros = leading_zero_digits(branch->from),
		       to_zeros = leading_zero_digits(branch->to);
		char *middle = at + 3 + 16 - from_zeros;
		u64 flags = branch->flags;

		memcpy(at, " 0x", 4);
		put_pair(at + 3, middle, branch, digit_order + from_zeros, digit_order + to_zeros);
		at = put_branch_flags(format, middle + 3 + 16 - to_zeros, flags);
	}
	return at;
}

#endif
#if defined(__x86_64__)

#define SSSE3 __attribute__((target("ssse3")))
/* CPUs with these two also have LZCNT, which on AMD is far faster than BSR. */
#define AVX2 __attribute__((target("avx2,bmi2,lzcnt")))
#define load_16(bytes) _mm_loadu_si128((const __m128i *)(bytes))

SSSE3 static __always_inline void put_pair_ssse3(char *at, char *middle,
						 const struct branch *branch, const u8 *from_order,
						 const u8 *to_order)
{
	const __m128i digits = load_16(HEX_DIGITS), mask = _mm_set1_epi8(0xf);
	__m128i bytes = load_16(branch);
	__m128i high = _mm_shuffle_epi8(digits, _mm_and_si128(_mm_srli_epi16(bytes, 4), mask));
	__m128i low = _mm_shuffle_epi8(digits, _mm_and_si128(bytes, mask));

	_mm_storeu_si128((__m128i *)at,
			 _mm_shuffle_epi8(_mm_unpacklo_epi8(low, high), load_16(from_order)));
	memcpy(middle, "/0x", 4);
	_mm_storeu_si128((__m128i *)(middle + 3),
			 _mm_shuffle_epi8(_mm_unpackhi_epi8(low, high), load_16(to_order)));
}

SSSE3 static char *put_stack_ssse3(const struct brstack_format *format, char *at,
				   const struct branch *branches, size_t count)
{
	return put_stack_with(put_pair_ssse3, format, at, branches, count);
}

AVX2 static __always_inline void put_pair_avx2(char *at, char *middle, const struct branch *branch,
					       const u8 *from_order, const u8 *to_order)
{
	const __m256i digits = _mm256_broadcastsi128_si256(load_16(HEX_DIGITS));
	__m256i bytes = _mm256_cvtepu8_epi16(load_16(branch));
	__m256i nibbles = _mm256_and_si256(_mm256_or_si256(bytes, _mm256_slli_epi16(bytes, 4)),
					   _mm256_set1_epi8(0xf));
	__m256i order = _mm256_set_m128i(load_16(to_order), load_16(from_order));
	__m256i text = _mm256_shuffle_epi8(digits, _mm256_shuffle_epi8(nibbles, order));

	_mm_storeu_si128((__m128i *)at, _mm256_castsi256_si128(text));
	memcpy(middle, "/0x", 4);
	_mm_storeu_si128((__m128i *)(middle + 3), _mm256_extracti128_si256(text, 1));
}

AVX2 static char *put_stack_avx2(const struct brstack_format *format, char *at,
				 const struct branch *branches, size_t count)
{
	return put_stack_with(put_pair_avx2, format, at, branches, count);
}

#elif defined(HAVE_NEON)

static __always_inline void put_pair_neon(char *at, char *middle, const struct branch *branch,
					  const u8 *from_order, const u8 *to_order)
{
	const uint8x16_t digits = vld1q_u8((const u8 *)HEX_DIGITS);
	uint8x16_t bytes = vld1q_u8((const u8 *)branch);
	uint8x16_t high = vqtbl1q_u8(digits, vshrq_n_u8(bytes, 4));
	uint8x16_t low = vqtbl1q_u8(digits, vandq_u8(bytes, vdupq_n_u8(0xf)));

	vst1q_u8((u8 *)at, vqtbl1q_u8(vzip1q_u8(low, high), vld1q_u8(from_order)));
	memcpy(middle, "/0x", 4);
	vst1q_u8((u8 *)middle + 3, vqtbl1q_u8(vzip2q_u8(low, high), vld1q_u8(to_order)));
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
	for (unsigned int index = 0; index < ARRAY_SIZE(format->endings); index++) {
		unsigned int id = index / 4, spec = index % 4;
		char *at = format->endings[index];

		at = stpcpy(stpcpy(at, "/"), id ? branch_class_name(id, arm64) : "");
		at = stpcpy(stpcpy(at, "/"), spec ? branch_spec_name(spec) : "-");
		*at = ' ';
	}
	for (u64 index = 0; index < ARRAY_SIZE(format->ending_of); index++) {
		u64 flags = index << min(PERF_BRANCH_SHIFT(TYPE), PERF_BRANCH_SHIFT(NEW_TYPE));
		const char *text =
			format->endings[branch_class(flags) * 4 + PERF_BRANCH_GET(SPEC, flags)];

		format->ending_of[index].offset = text - (const char *)format;
		format->ending_of[index].length = strlen(text);
	}
}

void brstack_format_init(struct brstack_format *format, bool arm64, enum simd limit)
{
	memset(format, 0, sizeof(*format));
	choose_code(format, limit);
	make_marks(format);
	make_endings(format, arm64);
	for (unsigned int cycles = 0; cycles < SHORT_CYCLES; cycles++) {
		char *text = (char *)format->cycles[cycles];

		text[3] = (char)(put_dec(text, cycles) - text);
	}
}

void brstack_print(struct outbuf *out, const struct brstack_format *format,
		   const struct branch *branches, size_t count)
{
	outbuf_commit(out, format->put_stack(format, outbuf_reserve(out, count * ENTRY_TEXT_MAX),
					     branches, count));
}
