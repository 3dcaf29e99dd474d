/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run's private copy of a stopped thread's memory, fetched page by page.
 *
 * Pages come through process_vm_readv(), which refuses device memory, where reading could have
 * effects. /proc/PID/mem and PTRACE_PEEKDATA would read it. Nothing is ever written back.
 */
#ifndef BRPERF_CAPTURE_SOFT_MEMORY_H
#define BRPERF_CAPTURE_SOFT_MEMORY_H

#include "capture/soft/regions.h"

#define PAGE_BYTES 4096
#define MEMORY_PAGES_MAX 256
#define MEMORY_RECENT 256

enum access {
	ACCESS_KNOWN,
	ACCESS_UNKNOWN, /* some byte's value is not known */
	ACCESS_FAULT,
};

struct page_copy {
	u8 bytes[PAGE_BYTES + sizeof(u64)]; /* a whole word is touched for any operand */
	u8 *unknown; /* NULL, or a flag for each byte */
	bool used;
	bool writable;
	bool holds_code;
};

struct recent_page {
	u64 address;
	u8 *bytes;
};

/* Which pages a thread's last runs used. The likely ones are fetched in one system call. */
struct page_history {
	u64 address[MEMORY_RECENT];
	u8 runs[MEMORY_RECENT]; /* a bit for each run, the last in the lowest */
};

struct memory {
	/* Pages that need no check to read, and to write. */
	struct recent_page readable[MEMORY_RECENT];
	struct recent_page writable[MEMORY_RECENT];
	struct regions *regions;
	bool code_written; /* the run has stored to a page from which it took instructions */
	bool wrote_shared;
	u32 count;
	u64 addresses[MEMORY_PAGES_MAX];
	struct page_copy pages[MEMORY_PAGES_MAX];
};

/* A zeroed struct memory is ready for use. */
void memory_deinit(struct memory *memory);

/* Forgets the last run's pages, and fetches the page at @stack and those in @history. */
void memory_begin_run(struct memory *memory, struct regions *regions,
		      const struct page_history *history, u64 stack);
void memory_note_history(const struct memory *memory, struct page_history *history);

/* Reads the thread's own memory, not the copy. */
bool read_target(pid_t tid, u64 address, void *data, size_t size);

/* The run's copy of the page at @address, or NULL. */
struct page_copy *memory_page(struct memory *memory, u64 address);
/* The same, for taking instructions from: the next store to it sets code_written. */
const u8 *memory_code_page(struct memory *memory, u64 address);

enum access memory_load_slowly(struct memory *memory, u64 address, void *data, size_t size);
/* With @data NULL, the bytes become unknown. Returns false at a fault. */
bool memory_store_slowly(struct memory *memory, u64 address, const void *data, size_t size);

static inline u64 page_of(u64 address)
{
	return address & ~(u64)(PAGE_BYTES - 1);
}

static inline size_t page_slot(u64 address)
{
	return (address / PAGE_BYTES ^ address / PAGE_BYTES / MEMORY_RECENT) % MEMORY_RECENT;
}

static __always_inline u8 *recent_bytes(const struct recent_page *recent, u64 address, size_t size)
{
	recent += page_slot(address);
	if (likely(recent->bytes && address - recent->address <= PAGE_BYTES - size))
		return recent->bytes + (address - recent->address);
	return NULL;
}

/* For these two, @size is at most a page. */
static __always_inline enum access memory_load(struct memory *memory, u64 address, void *data,
					       size_t size)
{
	const u8 *bytes = recent_bytes(memory->readable, address, size);

	if (unlikely(!bytes))
		return memory_load_slowly(memory, address, data, size);
	memcpy(data, bytes, size);
	return ACCESS_KNOWN;
}

static __always_inline bool memory_store(struct memory *memory, u64 address, const void *data,
					 size_t size)
{
	u8 *bytes = recent_bytes(memory->writable, address, size);

	if (unlikely(!bytes || !data))
		return memory_store_slowly(memory, address, data, size);
	memcpy(bytes, data, size);
	return true;
}

static inline u64 size_mask(unsigned int bytes)
{
	return ~0ULL >> (64 - 8 * bytes);
}

/* The same for up to 8 bytes, with no branch on the size. */
static __always_inline enum access memory_load_word(struct memory *memory, u64 address, size_t size, u64 *value)
{
	const u8 *bytes = recent_bytes(memory->readable, address, size);
	enum access access;
	u64 word = 0;

	if (likely(bytes)) {
		*value = *(const unaligned_u64 *)bytes & size_mask(size);
		return ACCESS_KNOWN;
	}
	access = memory_load_slowly(memory, address, &word, size);
	*value = word;
	return access;
}

static __always_inline bool memory_store_word(struct memory *memory, u64 address, size_t size, u64 value)
{
	unaligned_u64 *word = (unaligned_u64 *)recent_bytes(memory->writable, address, size);

	if (unlikely(!word))
		return memory_store_slowly(memory, address, &(u64){ value }, size);
	*word ^= (*word ^ value) & size_mask(size);
	return true;
}

#endif
