// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/memory.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "capture/procfs.h"

#define PREFETCH_MAX 48
/* A page is fetched ahead if this many of the last 8 runs used it. */
#define PREFETCH_RUNS 4
#define LIVE_LOADS_MAX 512

enum attempt {
	ATTEMPT_COPY,
	ATTEMPT_LIVE, /* moving words are read as each load comes */
	ATTEMPT_LAST, /* they are unknown, and no page that may move is added */
};

static int note_own_view(void *context, const struct mapped_region *map)
{
	struct memory *memory = context;
	enum region_kind kind = region_kind_of(map);

	if (kind == REGION_CLOCK_DATA || kind == REGION_CLOCK_DEVICE)
		memory->own_views[kind] = map->start;
	return 0;
}

void memory_init(struct memory *memory)
{
	procfs_for_each_region(getpid(), note_own_view, memory);
}

void memory_deinit(struct memory *memory)
{
	for (u32 i = 0; i < memory->count; i++)
		free(memory->pages[i].unknown);
	memory->count = 0;
}

bool read_target(pid_t tid, u64 address, void *data, size_t size)
{
	struct iovec here = { data, size }, there = { (void *)address, size };

	return process_vm_readv(tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static struct page_copy *add_page(struct memory *memory, u64 address)
{
	struct page_copy *page = &memory->pages[memory->count];

	memory->addresses[memory->count++] = address;
	page->unknown = NULL;
	page->original = NULL;
	memset(page->moving, 0, sizeof(page->moving));
	page->used = false;
	page->is_revisited = true;
	page->writable = false;
	page->holds_code = false;
	return page;
}

static void fetch_likely_pages(struct memory *memory, const struct page_history *history)
{
	struct iovec here[PREFETCH_MAX], there[PREFETCH_MAX];
	ssize_t got;

	for (size_t i = 0; i < MEMORY_RECENT && memory->count < PREFETCH_MAX; i++)
		if (__builtin_popcount(history->runs[i]) >= PREFETCH_RUNS)
			add_page(memory, history->address[i]);
	for (u32 i = 0; i < memory->count; i++) {
		here[i] = (struct iovec){ memory->pages[i].bytes, PAGE_BYTES };
		there[i] = (struct iovec){ (void *)memory->addresses[i], PAGE_BYTES };
	}
	got = process_vm_readv(memory->regions->tid, here, memory->count, there, memory->count, 0);
	memory->count = got > 0 ? got / PAGE_BYTES : 0;
}

static void begin_attempt(struct memory *memory, enum attempt attempt)
{
	memset(memory->readable, 0xff, sizeof(memory->readable));
	memset(memory->writable, 0xff, sizeof(memory->writable));
	memory->code_written = false;
	memory->wrote_shared = false;
	memory->has_fenced = false;
	memory->latest = NO_PAGE;
	memory->attempt = attempt;
	memory->live_loads = attempt == ATTEMPT_LIVE ? LIVE_LOADS_MAX : 0;
}

void memory_begin_run(struct memory *memory, struct regions *regions,
		      const struct page_history *history, bool has_threads)
{
	memory_deinit(memory);
	memory->regions = regions;
	memory->has_threads = has_threads;
	begin_attempt(memory, ATTEMPT_COPY);
	fetch_likely_pages(memory, history);
}

/* Our own view of the page at @address, if the vdso reads the time from it; or else 0. */
static u64 clock_view(const struct memory *memory, u64 address)
{
	const struct region *region = regions_guess(memory->regions, address);

	if (!region || !memory->own_views[region->kind])
		return 0;
	return memory->own_views[region->kind] + address - region->map.start;
}

bool memory_may_move(const struct memory *memory)
{
	for (u32 i = 0; i < memory->count; i++)
		if (memory->pages[i].used && memory->pages[i].may_move)
			return true;
	return false;
}

void memory_note_history(const struct memory *memory, struct page_history *history)
{
	for (size_t slot = 0; slot < MEMORY_RECENT; slot++)
		history->runs[slot] <<= 1;
	for (u32 i = 0; i < memory->count; i++) {
		u64 address = memory->addresses[i];
		size_t slot = page_slot(address);

		if (!memory->pages[i].used || clock_view(memory, address))
			continue;
		if (history->address[slot] == address) {
			history->runs[slot] |= 1;
		} else if (__builtin_popcount(history->runs[slot]) <= 1) {
			history->address[slot] = address;
			history->runs[slot] = 1;
		}
	}
}

/*
 * Whether another page of the run shows the same page of a file, with a store to one of them.
 * Each view has a copy of its own, so that the store would not show in the other.
 */
static bool has_written_alias(struct memory *memory, u64 address, bool writing)
{
	const struct region *region = regions_find(memory->regions, address, 0);
	u64 inode, offset;

	if (!region || !region->map.inode)
		return false;
	inode = region->map.inode;
	offset = region_file_offset(&region->map, address);
	for (u32 i = 0; i < memory->count; i++) {
		const struct page_copy *page = &memory->pages[i];
		u64 other = memory->addresses[i];

		if (other == address || !(writing ? page->used : page->writable))
			continue;
		region = regions_find(memory->regions, other, 0);
		if (region && region->map.inode == inode &&
		    region_file_offset(&region->map, other) == offset)
			return true;
	}
	return false;
}

/* Linux maps the clock as it does a device. Copying ours by a call survives a missing page. */
static bool fetch_page(struct memory *memory, u64 address, u8 *bytes)
{
	struct iovec view = { (void *)clock_view(memory, address), PAGE_BYTES };
	struct iovec copy = { bytes, PAGE_BYTES };

	if (view.iov_base)
		return process_vm_writev(getpid(), &view, 1, &copy, 1, 0) == PAGE_BYTES;
	return read_target(memory->regions->tid, address, bytes, PAGE_BYTES);
}

static bool may_move(const struct memory *memory, u64 address)
{
	const struct region *region = regions_guess(memory->regions, address);

	return !region || region->map.flags == MAP_SHARED ||
	       (memory->has_threads && (region->map.prot & PROT_WRITE));
}

/* The next load from the one before must be noticed. */
static void make_latest(struct memory *memory, u64 address, struct page_copy *page)
{
	struct recent_page *before = &memory->readable[page_slot(memory->latest)];

	if (before->address == memory->latest)
		before->address = NO_PAGE;
	memory->latest = address;
	page->is_revisited = false;
}

static struct page_copy *find_or_fetch(struct memory *memory, u64 address)
{
	struct page_copy *page;

	for (u32 i = 0; i < memory->count; i++)
		if (memory->addresses[i] == address)
			return &memory->pages[i];
	if (memory->count == MEMORY_PAGES_MAX ||
	    (memory->attempt == ATTEMPT_LAST && may_move(memory, address)) ||
	    !fetch_page(memory, address, memory->pages[memory->count].bytes))
		return NULL;
	page = add_page(memory, address);
	if (may_move(memory, address))
		make_latest(memory, address, page);
	return page;
}

struct page_copy *memory_page(struct memory *memory, u64 address)
{
	struct page_copy *page = find_or_fetch(memory, page_of(address));

	if (!page || page->used)
		return page;
	if (memory->wrote_shared && has_written_alias(memory, page_of(address), false))
		return NULL;
	page->used = true;
	page->may_move = may_move(memory, address);
	return page;
}

/* Keeps the quick look-ups true to the state of @page. */
static void update_recent(struct memory *memory, u64 address, struct page_copy *page)
{
	struct recent_page plain = { page->unknown ? NO_PAGE : page_of(address), page->bytes };
	size_t slot = page_slot(address);

	memory->readable[slot] = plain;
	if (!page->is_revisited && plain.address != memory->latest)
		memory->readable[slot].address = NO_PAGE;
	if (!page->writable || page->holds_code)
		plain.address = NO_PAGE;
	memory->writable[slot] = plain;
}

const u8 *memory_code_page(struct memory *memory, u64 address)
{
	struct page_copy *page = memory_page(memory, address);

	if (!page || page->unknown)
		return NULL;
	page->holds_code = page->is_revisited = true;
	update_recent(memory, address, page);
	return page->bytes;
}

/* A bit for each. */
static u32 states_among(const u8 *states, size_t size)
{
	u32 found = 0;

	for (size_t i = 0; i < size; i++)
		found |= BIT(states[i]);
	return found;
}

/* Bytes that the run has stored itself, or cannot know, are not to be had from the thread. */
static bool load_live(struct memory *memory, const u8 *states, u64 address, void *data, size_t size)
{
	if (!memory->live_loads || states_among(states, size) != BIT(BYTE_MOVING))
		return false;
	memory->live_loads--;
	return read_target(memory->regions->tid, address, data, size);
}

static enum access access_to(const u8 *states, size_t size)
{
	u32 found = states_among(states, size);

	if (found & (BIT(BYTE_UNKNOWN) | BIT(BYTE_MOVING)))
		return ACCESS_UNKNOWN;
	return found & BIT(BYTE_SIGNED) ? ACCESS_SIGNED : ACCESS_KNOWN;
}

enum access memory_load_slowly(struct memory *memory, u64 address, void *data, size_t size)
{
	enum access access = ACCESS_KNOWN;

	for (size_t done = 0, part; done < size; done += part) {
		struct page_copy *page = memory_page(memory, address + done);
		size_t at = (address + done) % PAGE_BYTES;

		if (!page)
			return ACCESS_FAULT;
		part = min(size - done, PAGE_BYTES - at);
		page->is_revisited |= page_of(address + done) != memory->latest;
		memcpy((u8 *)data + done, page->bytes + at, part);
		if (page->unknown && !load_live(memory, page->unknown + at, address + done,
						(u8 *)data + done, part)) {
			enum access here = access_to(page->unknown + at, part);

			access = max(access, here);
		}
		update_recent(memory, address + done, page);
	}
	return access;
}

static struct page_copy *writable_page(struct memory *memory, u64 address)
{
	struct page_copy *page = memory_page(memory, address);
	const struct region *region;

	if (!page || page->writable)
		return page;
	region = regions_find(memory->regions, address, PROT_WRITE);
	if (!region)
		return NULL;
	if (region->map.flags == MAP_SHARED) {
		if (has_written_alias(memory, page_of(address), true))
			return NULL;
		memory->wrote_shared = true;
	}
	page->writable = true;
	if (page->may_move && !page->original)
		page->original =
			memcpy(memory->originals[page - memory->pages], page->bytes, PAGE_BYTES);
	return page;
}

bool memory_store_slowly(struct memory *memory, u64 address, const void *data, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		struct page_copy *page = writable_page(memory, address + done);
		size_t at = (address + done) % PAGE_BYTES;

		if (!page)
			return false;
		part = min(size - done, PAGE_BYTES - at);
		if (data)
			memcpy(page->bytes + at, (const u8 *)data + done, part);
		else if (!page->unknown)
			page->unknown = xcalloc(PAGE_BYTES, 1);
		if (page->unknown)
			memset(page->unknown + at, data ? BYTE_KNOWN : BYTE_UNKNOWN, part);
		memory->code_written |= page->holds_code;
		page->holds_code = false;
		update_recent(memory, address + done, page);
	}
	return true;
}

bool memory_store_signed(struct memory *memory, u64 address, u64 pointer)
{
	struct page_copy *page = writable_page(memory, address);

	if (!page || !memory_store_slowly(memory, address, NULL, sizeof(pointer)))
		return false;
	memcpy(page->bytes + address % PAGE_BYTES, &pointer, sizeof(pointer));
	memset(page->unknown + address % PAGE_BYTES, BYTE_SIGNED, sizeof(pointer));
	return true;
}

bool memory_holds_signed(struct memory *memory, u64 address)
{
	const struct page_copy *page = memory_page(memory, address);

	return page && page->unknown && address % sizeof(u64) == 0 &&
	       states_among(page->unknown + address % PAGE_BYTES, sizeof(u64)) == BIT(BYTE_SIGNED);
}

/* Returns whether a word differs that had not been seen to move. */
static bool note_moves(struct page_copy *page, const u8 *now)
{
	const u8 *before = page->original ?: page->bytes;
	bool news = false;

	if (now && !memcmp(before, now, PAGE_BYTES))
		return false;
	for (size_t at = 0, word = 0; at < PAGE_BYTES; at += sizeof(u64), word++) {
		if (now && !memcmp(before + at, now + at, sizeof(u64)))
			continue;
		news |= !(page->moving[word / 64] & BIT(word % 64));
		page->moving[word / 64] |= BIT(word % 64);
	}
	return news;
}

static bool reread(struct memory *memory, const u32 *indices, size_t count)
{
	struct iovec here = { memory->again, count * PAGE_BYTES }, there[MEMORY_BATCH] = {};
	bool moved = false;
	ssize_t got;

	for (size_t i = 0; i < count; i++)
		there[i] = (struct iovec){ (void *)memory->addresses[indices[i]], PAGE_BYTES };
	got = process_vm_readv(memory->regions->tid, &here, 1, there, count, 0);
	for (size_t i = 0; i < count; i++)
		moved |= note_moves(&memory->pages[indices[i]],
				    (ssize_t)i < got / PAGE_BYTES ? memory->again[i] : NULL);
	return moved;
}

static void rewind_page(struct page_copy *page)
{
	if (page->original)
		memcpy(page->bytes, page->original, PAGE_BYTES);
	free(page->unknown);
	page->unknown = NULL;
	page->writable = false;
	page->holds_code = false;
	page->is_revisited = true;
	for (size_t i = 0; i < ARRAY_SIZE(page->moving); i++) {
		for (u64 left = page->moving[i]; left; left &= left - 1) {
			size_t word = 64 * i + __builtin_ctzll(left);

			page->unknown = page->unknown ?: xcalloc(PAGE_BYTES, 1);
			memset(page->unknown + word * sizeof(u64), BYTE_MOVING, sizeof(u64));
		}
	}
}

/*
 * After a fence the order of the loads is not enough, since a lock would have kept the writer out.
 * And a live load is later than the latest page.
 */
static bool is_in_doubt(const struct memory *memory, const struct page_copy *page)
{
	return page->is_revisited || memory->has_fenced || memory->attempt != ATTEMPT_COPY;
}

/* Either the pages that are @in_doubt, or the others. */
static bool reread_pages(struct memory *memory, bool in_doubt)
{
	u32 batch[MEMORY_BATCH];
	bool moved = false;
	size_t count = 0;

	for (u32 i = 0; i < memory->count; i++) {
		const struct page_copy *page = &memory->pages[i];

		if (page->used && page->may_move && is_in_doubt(memory, page) == in_doubt)
			batch[count++] = i;
		if (count == MEMORY_BATCH || (count && i + 1 == memory->count)) {
			moved |= reread(memory, batch, count);
			count = 0;
		}
	}
	return moved;
}

/* A word that is the same before and after the run was so when each later page was fetched. */
bool memory_settle(struct memory *memory)
{
	if (memory->attempt == ATTEMPT_LAST || !reread_pages(memory, true))
		return true;
	reread_pages(memory, false);
	for (u32 i = 0; i < memory->count; i++) {
		struct page_copy *page = &memory->pages[i];

		/* One that only the stopped thread can change is fetched again. */
		if (!page->used || (page->writable && !page->may_move))
			memory->addresses[i] = NO_PAGE;
		rewind_page(page);
		page->used &= memory->addresses[i] != NO_PAGE;
	}
	begin_attempt(memory, memory->attempt + 1);
	return false;
}
