// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/memory.h"

#include <sys/mman.h>
#include <sys/uio.h>

#define PREFETCH_MAX 48
/* A page is fetched ahead if this many of the last 8 runs used it. */
#define PREFETCH_RUNS 4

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
	page->used = false;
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

void memory_begin_run(struct memory *memory, struct regions *regions,
		      const struct page_history *history)
{
	memory_deinit(memory);
	memset(memory->readable, 0xff, sizeof(memory->readable));
	memset(memory->writable, 0xff, sizeof(memory->writable));
	memory->regions = regions;
	memory->code_written = false;
	memory->wrote_shared = false;
	fetch_likely_pages(memory, history);
}

void memory_note_history(const struct memory *memory, struct page_history *history)
{
	for (size_t slot = 0; slot < MEMORY_RECENT; slot++)
		history->runs[slot] <<= 1;
	for (u32 i = 0; i < memory->count; i++) {
		u64 address = memory->addresses[i];
		size_t slot = page_slot(address);

		if (!memory->pages[i].used)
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

static struct page_copy *find_or_fetch(struct memory *memory, u64 address)
{
	for (u32 i = 0; i < memory->count; i++)
		if (memory->addresses[i] == address)
			return &memory->pages[i];
	if (memory->count == MEMORY_PAGES_MAX ||
	    !read_target(memory->regions->tid, address, memory->pages[memory->count].bytes,
			 PAGE_BYTES))
		return NULL;
	return add_page(memory, address);
}

struct page_copy *memory_page(struct memory *memory, u64 address)
{
	struct page_copy *page = find_or_fetch(memory, page_of(address));

	if (!page || page->used)
		return page;
	if (memory->wrote_shared && has_written_alias(memory, page_of(address), false))
		return NULL;
	page->used = true;
	return page;
}

/* Keeps the quick look-ups true to the state of @page. */
static void update_recent(struct memory *memory, u64 address, struct page_copy *page)
{
	struct recent_page plain = { page->unknown ? NO_PAGE : page_of(address), page->bytes };
	size_t slot = page_slot(address);

	memory->readable[slot] = plain;
	if (!page->writable || page->holds_code)
		plain.address = NO_PAGE;
	memory->writable[slot] = plain;
}

const u8 *memory_code_page(struct memory *memory, u64 address)
{
	struct page_copy *page = memory_page(memory, address);

	if (!page || page->unknown)
		return NULL;
	page->holds_code = true;
	update_recent(memory, address, page);
	return page->bytes;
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
		memcpy((u8 *)data + done, page->bytes + at, part);
		if (page->unknown && memchr(page->unknown + at, true, part))
			access = ACCESS_UNKNOWN;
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
			memset(page->unknown + at, !data, part);
		memory->code_written |= page->holds_code;
		page->holds_code = false;
		update_recent(memory, address + done, page);
	}
	return true;
}
