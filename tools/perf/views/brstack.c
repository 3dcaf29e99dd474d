// SPDX-License-Identifier: GPL-2.0
#include "views/brstack.h"

#include <stdio.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#include <arm_neon.h>
#define HAVE_NEON
#endif

#define ENTRY_TEXT_MAX (2 * (3 + 16) + BRANCH_FLAGS_TEXT_MAX)
#define NO_MARKS "/-/-/-/"
#define HEX_DIGITS "0123456789abcdef"

char *put_unusual_branch_flags(const struct brstack_format *format, char *at, u64 flags)
{
	const struct piece *opening = &format->openings[opening_index(flags)];
	typeof(**format->endings) *ending =
		&format->endings[branch_class(flags)][PERF_BRANCH_GET(SPEC, flags)];
	unsigned int cycles = PERF_BRANCH_GET(CYCLES, flags);

	memcpy(at, opening, sizeof(*opening));
	at = cycles < SHORT_CYCLES ? at + opening->length : put_dec(at + strlen(NO_MARKS), cycles);
	memcpy(at, ending, sizeof(*ending));
	return at + ending->length;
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

/*
 * Nearly all addresses of user programs have 12 digits. Two of those and their punctuation
 * fit one register, in which one shuffle puts each byte under both of its digits.
 */
AVX2 static char *put_stack_avx2(const struct brstack_format *format, char *at,
				 const struct branch *branch, size_t count)
{
	/* clang-format off */
	const __m256i order = _mm256_setr_epi8(-1, -1, -1, 5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0,
		-1, -1, -1, 13, 13, 12, 12, 11, 11, 10, 10, 9, 9, 8, 8, -1, -1);
	const __m256i is_high = _mm256_setr_epi8(0, 0, 0, -1, 0, -1, 0, -1, 0, -1, 0, -1, 0, -1, 0,
		0, 0, 0, -1, 0, -1, 0, -1, 0, -1, 0, -1, 0, -1, 0, 0, 0);
	const __m256i punctuation = _mm256_setr_epi8(' ' ^ '0', 0, 'x' ^ '0', 0, 0, 0, 0, 0, 0, 0,
		0, 0, 0, 0, 0, '/' ^ '0', 0, 'x' ^ '0', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
	/* clang-format on */
	const __m256i digits = _mm256_broadcastsi128_si256(load_16(HEX_DIGITS));
	/* Moves the range of 12 digits to the top, so that one signed comparison tests it. */
	__m256i lift = _mm256_set1_epi64x((s64)(BIT(63) - BIT(48)));
	__m256i least = _mm256_set1_epi64x((s64)(BIT(63) - BIT(48) + BIT(44)));
	__m256i nibble = _mm256_set1_epi8(0xf);

	/* Keeps GCC from building these again in every round. */
	__asm__("" : "+x"(lift), "+x"(least), "+x"(nibble));
	for (const struct branch *end = branch + count; branch < end; branch++) {
		__m256i both = _mm256_broadcastsi128_si256(load_16(branch)), text;

		if (unlikely(_mm256_movemask_epi8(
			    _mm256_cmpgt_epi64(least, _mm256_add_epi64(both, lift))))) {
			at = put_stack_with(put_pair_ssse3, format, at, branch, 1);
			continue;
		}
		text = _mm256_shuffle_epi8(both, order);
		text = _mm256_blendv_epi8(text, _mm256_srli_epi16(text, 4), is_high);
		text = _mm256_shuffle_epi8(digits, _mm256_and_si256(text, nibble));
		_mm256_storeu_si256((__m256i *)at, _mm256_xor_si256(text, punctuation));
		at = put_branch_flags(format, at + 2 * (3 + 12), branch->flags);
	}
	return at;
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

static void make_openings(struct brstack_format *format)
{
	for (u64 marks = 0; marks < 16; marks++) {
		u64 flags = marks << min(PERF_BRANCH_SHIFT(MISPRED), PERF_BRANCH_SHIFT(ABORT));
		char text[] = NO_MARKS;

		if (PERF_BRANCH_GET(MISPRED, flags))
			text[1] = 'M';
		if (PERF_BRANCH_GET(PREDICTED, flags))
			text[1] = 'P';
		if (PERF_BRANCH_GET(IN_TX, flags))
			text[3] = 'X';
		if (PERF_BRANCH_GET(ABORT, flags))
			text[5] = 'A';
		for (u64 cycles = 0; cycles < SHORT_CYCLES; cycles++) {
			struct piece *opening = &format->openings[opening_index(
				flags | PERF_BRANCH_PREP(CYCLES, cycles))];

			opening->length =
				put_dec(mempcpy(opening->text, text, strlen(NO_MARKS)), cycles) -
				opening->text;
		}
	}
}

static void make_endings(struct brstack_format *format, bool arm64)
{
	for (unsigned int id = 0; id < PERF_BRANCH_CLASS_COUNT; id++) {
		for (unsigned int spec = 0; spec < ARRAY_SIZE(*format->endings); spec++) {
			typeof(**format->endings) *ending = &format->endings[id][spec];

			ending->length = snprintf(ending->text, sizeof(ending->text), "/%s/%s ",
						  id ? branch_class_name(id, arm64) : "",
						  spec ? branch_spec_name(spec) : "-");
		}
	}
	/* With a new_type of 0, a type is its own class. */
	for (unsigned int type = 0; type < ARRAY_SIZE(format->short_endings); type++) {
		memcpy(format->short_endings[type].text, format->endings[type]->text,
		       sizeof(format->short_endings->text));
		format->short_endings[type].length = format->endings[type]->length;
	}
}

void brstack_format_init(struct brstack_format *format, bool arm64, enum simd limit)
{
	choose_code(format, limit);
	make_openings(format);
	make_endings(format, arm64);
}

void brstack_print(struct outbuf *out, const struct brstack_format *format,
		   const struct branch *branches, size_t count)
{
	outbuf_commit(out, format->put_stack(format, outbuf_reserve(out, count * ENTRY_TEXT_MAX),
					     branches, count));
}
