/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run's private copy of a stopped thread's memory, fetched page by page.
 *
 * Pages come through process_vm_readv(), which refuses device memory, where reading could have
 * effects. /proc/PID/mem and PTRACE_PEEKDATA would read it. Nothing is ever written back.
 *
 * Other threads go on writing, so pages that were fetched one after another may never have been so
 * together. Loads from the latest page are as good as real ones at the time of its fetch. Where a
 * run has gone back to an older one, memory_settle() finds the words that have moved, and has the
 * run made again.
 */
#ifndef BRPERF_CAPTURE_SOFT_MEMORY_H
#define BRPERF_CAPTURE_SOFT_MEMORY_H

#include "capture/soft/regions.h"

#define PAGE_BYTES 4096
#define MEMORY_PAGES_MAX 1024
#define MEMORY_RECENT 256
#define MEMORY_BATCH 16
#define NO_PAGE UINT64_MAX

enum access {
	ACCESS_KNOWN,
	ACCESS_SIGNED, /* known, but for a signature that the run has put on a pointer */
	ACCESS_UNKNOWN, /* some byte's value is not known */
	ACCESS_FAULT,
};

enum byte_state {
	BYTE_KNOWN,
	BYTE_SIGNED,
	BYTE_UNKNOWN,
	BYTE_MOVING, /* another thread keeps changing it */
};

struct page_copy {
	u8 bytes[PAGE_BYTES + sizeof(u64)]; /* a whole word is touched for any operand */
	u8 *unknown; /* NULL, or an enum byte_state for each byte */
	u8 *original; /* once the run has stored to a page that may move: the bytes as they were fetched */
	u64 moving[PAGE_BYTES / sizeof(u64) / 64]; /* a bit for each word */
	bool may_move;
	bool is_revisited; /* by a load, when it was not the latest */
	bool used;
	bool writable;
	bool holds_code;
};

struct recent_page {
	u64 address; /* NO_PAGE if the slot is free */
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
	bool has_threads;
	bool has_fenced;
	u64 latest; /* the last page fetched that may move, or NO_PAGE */
	u32 attempt; /* at this run, from 0 */
	u32 live_loads; /* how many more loads of moving words are read from the thread itself */
	u64 own_views[REGION_KINDS]; /* where this process has the clock's pages */
	u32 count;
	u64 addresses[MEMORY_PAGES_MAX];
	struct page_copy pages[MEMORY_PAGES_MAX];
	u8 originals[MEMORY_PAGES_MAX][PAGE_BYTES];
	u8 again[MEMORY_BATCH][PAGE_BYTES];
};

/* @memory is zeroed. */
void memory_init(struct memory *memory);
void memory_deinit(struct memory *memory);

/* Forgets the last run's pages, and fetches those that @history makes likely. */
void memory_begin_run(struct memory *memory, struct regions *regions,
		      const struct page_history *history, bool has_threads);
/*
 * After a run: whether all that it loaded was in memory together, or in the order of its loads.
 * If not, the copy is put back as it was, and the run must be made again.
 */
bool memory_settle(struct memory *memory);
/* Whether the run has used memory that others could yet change. */
bool memory_may_move(const struct memory *memory);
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

/* Only the thread has the key, so the copy holds the bare pointer. @address is a multiple of 8. */
bool memory_store_signed(struct memory *memory, u64 address, u64 pointer);
/* Whether all of the word at @address is still such a pointer. */
bool memory_holds_signed(struct memory *memory, u64 address);

/*
 * Other threads do not see our stores. That is so on a real CPU too, but only until an atomic
 * instruction or a fence; what they write after it may be what a lock would have kept out.
 */
static inline void memory_fence(struct memory *memory)
{
	memory->live_loads = 0;
	memory->has_fenced = true;
}

static inline u64 page_of(u64 address)
{
	return address & ~(u64)(PAGE_BYTES - 1);
}

static inline size_t page_slot(u64 address)
{
	return address / PAGE_BYTES % MEMORY_RECENT;
}

/* The slot is the first byte's and the page the last one's, so an access to two pages misses. */
static __always_inline bool find_recent(const struct recent_page *recent, u64 address, size_t size,
					u8 **bytes)
{
	recent += page_slot(address);
	if (unlikely(recent->address != page_of(address + size - 1)))
		return false;
	*bytes = recent->bytes + address % PAGE_BYTES;
	return true;
}

/* For these three, @size is at most a page. */
static inline enum access memory_load(struct memory *memory, u64 address, void *data, size_t size)
{
	u8 *bytes;

	if (!find_recent(memory->readable, address, size, &bytes))
		return memory_load_slowly(memory, address, data, size);
	memcpy(data, bytes, size);
	return ACCESS_KNOWN;
}

/* For an unwinder, to which a signature is nothing. */
static inline bool memory_read_stack(struct memory *memory, u64 address, void *data, size_t size)
{
	return memory_load(memory, address, data, size) <= ACCESS_SIGNED;
}

static inline bool memory_store(struct memory *memory, u64 address, const void *data, size_t size)
{
	u8 *bytes;

	if (!data || !find_recent(memory->writable, address, size, &bytes))
		return memory_store_slowly(memory, address, data, size);
	memcpy(bytes, data, size);
	return true;
}

static inline u64 size_mask(unsigned int bytes)
{
	static const u64 masks[] = {
		[1] = UINT8_MAX, [2] = UINT16_MAX, [4] = UINT32_MAX, [8] = UINT64_MAX
	};

	return masks[bytes];
}

/* The same for 1, 2, 4 or 8 bytes, with no branch on the size. */
static __always_inline enum access memory_load_word(struct memory *memory, u64 address, size_t size,
						    u64 *value)
{
	enum access access;
	u8 *bytes;
	u64 word;

	if (find_recent(memory->readable, address, size, &bytes)) {
		*value = *(const unaligned_u64 *)bytes & size_mask(size);
		return ACCESS_KNOWN;
	}
	word = 0;
	access = memory_load_slowly(memory, address, &word, size);
	*value = word;
	return access;
}

static __always_inline bool memory_store_word(struct memory *memory, u64 address, size_t size,
					      u64 value)
{
	u8 *bytes;

	if (!find_recent(memory->writable, address, size, &bytes))
		return memory_store_slowly(memory, address, &(u64){ value }, size);
	*(unaligned_u64 *)bytes ^= (*(unaligned_u64 *)bytes ^ value) & size_mask(size);
	return true;
}

#endif
