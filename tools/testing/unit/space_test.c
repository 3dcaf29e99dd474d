// SPDX-License-Identifier: GPL-2.0
/* Address spaces against a page-by-page model, through random maps, unmaps, forks and versions. */
#include "check.h"
#include "timeline/space.h"

#define PAGES 96
#define SETS 4
#define VERSIONS 400

struct model {
	u64 file_page[PAGES]; /* 0 where nothing is mapped */
};

struct version {
	struct address_space space;
	struct model model;
};

static void check_version(const struct version *version)
{
	for (u64 page = 0; page < PAGES; page++) {
		const struct mapping *found =
			space_find(&version->space, PERF_RECORD_MISC_USER, page);

		CHECK(!found == !version->model.file_page[page]);
		CHECK(!found ||
		      found->pgoff + page - found->start == version->model.file_page[page]);
	}
}

int main(void)
{
	static struct version versions[VERSIONS];
	struct map_set sets[SETS] = {};
	struct model models[SETS] = {};
	struct map_store store = {};
	u64 seed = 1;

	for (size_t taken = 0, step = 1; taken < VERSIONS; step++) {
		size_t set = next_random(&seed) % SETS, other = next_random(&seed) % SETS;
		u64 start = next_random(&seed) % PAGES, length = next_random(&seed) % 12;
		struct mapping mapping = { .start = start,
					   .end = min(start + length, PAGES),
					   .pgoff = step * 1000 };
		u64 action = next_random(&seed) % 16;

		if (action == 0) {
			map_set_freeze(&sets[other]);
			sets[set] = sets[other];
			models[set] = models[other];
		} else if (action < 4) {
			versions[taken++] =
				(struct version){ { .user = map_set_freeze(&sets[set]) },
						  models[set] };
		} else if (action < 6) {
			map_set_remove(&sets[set], &store, mapping.start, mapping.end);
			for (u64 page = start; page < mapping.end; page++)
				models[set].file_page[page] = 0;
		} else {
			map_set_insert(&sets[set], &store, &mapping);
			for (u64 page = start; page < mapping.end; page++)
				models[set].file_page[page] = mapping.pgoff + page - start;
		}
	}
	for (size_t i = 0; i < VERSIONS; i++)
		check_version(&versions[i]);
	arena_deinit(&store.arena);
	return 0;
}
