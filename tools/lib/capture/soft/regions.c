// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/regions.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/procfs.h"
#include "capture/soft/clock.h"

/* The list is read again once its age is this many times the cost of reading it. */
#define AGE_WITH_QUERY 1000
#define AGE_WITHOUT_QUERY 20

/* The PROCMAP_QUERY request of Linux 6.11, which older headers lack. */
struct map_query {
	u64 size;
	u64 request_flags;
	u64 address;
	u64 start;
	u64 end;
	u64 flags; /* PROT_* and MAP_QUERY_SHARED */
	u64 page_size;
	u64 offset;
	u64 inode;
	u32 major;
	u32 minor;
	u64 name_and_build_id[3];
};

#define MAP_QUERY _IOWR('f', 17, struct map_query)
#define MAP_QUERY_SHARED 8

static void free_path(struct region *region)
{
	free((char *)region->map.path);
}

void regions_init(struct regions *regions, const struct regions *parent)
{
	*regions = (struct regions){ .query_fd = -1 };
	if (!parent)
		return;
	regions->lacks_query = parent->lacks_query;
	regions->has_news = parent->has_news;
	vec_for_each(region, &parent->list) {
		struct region copy = *region;

		copy.seen_run = 0;
		if (copy.map.path)
			copy.map.path = xstrdup(copy.map.path);
		vec_push(&regions->list, copy);
	}
}

static void free_list(struct regions *regions)
{
	vec_for_each(region, &regions->list)
		free_path(region);
	vec_free(&regions->list);
}

void regions_deinit(struct regions *regions)
{
	free_list(regions);
	vec_free(&regions->trusted);
	if (regions->query_fd >= 0)
		close(regions->query_fd);
}

void regions_begin_run(struct regions *regions, pid_t tid)
{
	regions->tid = tid;
	regions->run++;
	regions->trusted.count = 0;
}

static u64 end_of(const struct mapped_region *map)
{
	return map->start + map->length;
}

/* The index of the first region that ends after @address. */
static size_t lower_bound(const struct regions *regions, u64 address)
{
	size_t low = 0, high = regions->list.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (end_of(&regions->list.items[middle].map) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct region *look_up(const struct regions *regions, u64 address)
{
	size_t at = lower_bound(regions, address);

	if (at == regions->list.count || regions->list.items[at].map.start > address)
		return NULL;
	return &regions->list.items[at];
}

/* Whether the two show the same thing where they overlap. */
static bool same_backing(const struct mapped_region *a, const struct mapped_region *b)
{
	return a->inode == b->inode && a->major == b->major && a->minor == b->minor &&
	       a->flags == b->flags && (!a->inode || a->start - a->offset == b->start - b->offset);
}

static bool same_mapping(const struct mapped_region *a, const struct mapped_region *b)
{
	return a->start == b->start && a->length == b->length && a->prot == b->prot &&
	       same_backing(a, b);
}

static struct region make_region(struct regions *regions, const struct mapped_region *map)
{
	const struct region *old = look_up(regions, map->start);
	struct region region = { .map = *map, .announced = true, .seen_run = regions->run };

	region.map.path = NULL;
	if (map->path && (map->inode || (map->prot & PROT_EXEC))) {
		region.map.path = xstrdup(map->path);
		region.announced =
			old && old->map.path && old->announced && same_mapping(&old->map, map);
		/* Generated code is often written through a second view of a memfd. */
		region.steady = map->inode && map->flags == MAP_PRIVATE &&
				!(map->prot & PROT_WRITE) && !strstr(map->path, "/memfd:");
		regions->has_news |= !region.announced;
	}
	return region;
}

struct loading {
	struct regions *regions;
	struct regions fresh;
};

static int load_region(void *context, const struct mapped_region *map)
{
	struct loading *loading = context;

	/* [vsyscall] lies among the kernel's addresses, and the kernel executes it. */
	if ((s64)map->start < 0)
		return 0;
	/* The text of a process that runs meanwhile can repeat an address. */
	while (loading->fresh.list.count &&
	       end_of(&vec_last(&loading->fresh.list).map) > map->start)
		free_path(&loading->fresh.list.items[--loading->fresh.list.count]);
	vec_push(&loading->fresh.list, make_region(loading->regions, map));
	return 0;
}

bool regions_load(struct regions *regions)
{
	struct loading loading = { .regions = regions };
	u64 started, cost;

	if (regions->loaded_run == regions->run)
		return true;
	started = clock_now();
	procfs_for_each_region(regions->tid, load_region, &loading);
	if (!loading.fresh.list.count) {
		free_list(&loading.fresh);
		return false;
	}
	free_list(regions);
	memcpy(&regions->list, &loading.fresh.list, sizeof(regions->list));
	regions->loaded_run = regions->run;
	regions->loaded_at = clock_now();
	cost = regions->loaded_at - started;
	/* Our being preempted must not pass for a long list. */
	regions->load_cost = min(cost, regions->list.count * 2 * MICROSECOND);
	return true;
}

static void replace_overlapped(struct regions *regions, const struct mapped_region *map)
{
	struct region region = make_region(regions, map);
	size_t first = lower_bound(regions, map->start), last = first;

	while (last < regions->list.count && regions->list.items[last].map.start < end_of(map))
		free_path(&regions->list.items[last++]);
	vec_reserve(&regions->list, 1);
	memmove(&regions->list.items[first + 1], &regions->list.items[last],
		(regions->list.count - last) * sizeof(region));
	regions->list.count += 1 - (last - first);
	regions->list.items[first] = region;
}

static int query(struct regions *regions, u64 address, struct mapped_region *map)
{
	struct map_query request = { .size = sizeof(request), .address = address };

	if (regions->lacks_query)
		return -ENOTTY;
	if (regions->query_fd < 0) {
		char path[32];

		snprintf(path, sizeof(path), "/proc/%d/maps", regions->tid);
		regions->query_fd = open(path, O_RDONLY | O_CLOEXEC);
		if (regions->query_fd < 0)
			return -ESRCH;
	}
	if (ioctl(regions->query_fd, MAP_QUERY, &request)) {
		regions->lacks_query = errno != ENOENT && errno != ESRCH;
		return errno == ENOENT ? -ENOENT : -ESRCH;
	}
	*map = (struct mapped_region){
		.start = request.start,
		.length = request.end - request.start,
		.offset = request.offset,
		.major = request.major,
		.minor = request.minor,
		.inode = request.inode,
		.prot = request.flags & (PROT_READ | PROT_WRITE | PROT_EXEC),
		.flags = request.flags & MAP_QUERY_SHARED ? MAP_SHARED : MAP_PRIVATE,
		.path = request.inode ? NULL : "//anon",
	};
	return 0;
}

/* Makes the list true at @address. Returns 0, -ENOENT if nothing is there, or -ESRCH. */
static int refresh(struct regions *regions, u64 address)
{
	struct region *known = look_up(regions, address);
	struct mapped_region map;
	int err;

	if (regions->loaded_run == regions->run)
		return known ? 0 : -ENOENT;
	err = query(regions, address, &map);
	if (err == -ENOENT && !known)
		return err;
	if (!err && known && same_mapping(&known->map, &map)) {
		known->seen_run = regions->run;
		return 0;
	}
	/* A query gives no names, and one new library seldom comes alone. */
	if (!err && regions->list.count && !(map.inode && (map.prot & PROT_EXEC))) {
		replace_overlapped(regions, &map);
		return 0;
	}
	if (!regions_load(regions))
		return -ESRCH;
	return look_up(regions, address) ? 0 : -ENOENT;
}

static void trust(struct regions *regions, const struct region *region, u64 address, u32 prot)
{
	struct region_use first = {
		.map = region->map, .low = address, .high = address, .prot = prot
	};

	vec_for_each(use, &regions->trusted) {
		if (use->map.start == region->map.start && use->prot == prot) {
			use->low = min(use->low, address);
			use->high = max(use->high, address);
			return;
		}
	}
	first.map.path = NULL;
	vec_push(&regions->trusted, first);
}

static bool allows(const struct region *region, u32 prot)
{
	return region && (region->map.prot & prot) == prot;
}

const struct region *regions_find(struct regions *regions, u64 address, u32 prot)
{
	const struct region *region = look_up(regions, address);

	if (allows(region, prot)) {
		if (region->seen_run != regions->run)
			trust(regions, region, address, prot);
		return region;
	}
	if (refresh(regions, address))
		return NULL;
	region = look_up(regions, address);
	return allows(region, prot) ? region : NULL;
}

static bool confirm_use(struct regions *regions, const struct region_use *use)
{
	for (u64 address = use->low; address <= use->high;) {
		int err = refresh(regions, address);
		const struct region *region = look_up(regions, address);

		/* Data that the run could read has merely been freed since. */
		if (err)
			return err == -ENOENT && !(use->prot & PROT_EXEC);
		if (!allows(region, use->prot) || !same_backing(&region->map, &use->map))
			return false;
		address = end_of(&region->map);
	}
	return true;
}

bool regions_confirm(struct regions *regions)
{
	u64 age = regions->lacks_query ? AGE_WITHOUT_QUERY : AGE_WITH_QUERY;
	bool holds = true;

	if (clock_now() - regions->loaded_at > age * regions->load_cost)
		regions_load(regions);
	if (regions->lacks_query && regions->loaded_run != regions->run)
		return true;
	vec_for_each(use, &regions->trusted)
		holds &= confirm_use(regions, use);
	return holds;
}

void regions_announce(struct regions *regions, const struct emitter *emitter,
		      const struct stamp *stamp)
{
	struct error unused;

	if (!regions->has_news)
		return;
	vec_for_each(region, &regions->list) {
		if (!region->announced &&
		    ((region->map.prot & PROT_EXEC) || emitter->attr->mmap_data))
			emit_mmap2(emitter, stamp, &region->map, &unused);
		region->announced = true;
	}
	regions->has_news = false;
}
