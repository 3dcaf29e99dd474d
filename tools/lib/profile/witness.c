// SPDX-License-Identifier: GPL-2.0
#include "profile/witness.h"

#include <pthread.h>

#include "profile/model/instruction.h"
#include "profile/pipeline.h"
#include "symbols/elf_file.h"

#define SURVEY_DENSITY 32
#define SOURCES_KEPT 128
/* About one in five random places decodes as a branch. */
#define SOURCES_AGAINST 4
#define SOURCES_FOR 8

struct file_key {
	u64 path; /* its hash */
	struct inode_id inode;
};

struct branch_source {
	u64 offset;
	s64 distance; /* to its target; 0 if that is not known */
};

struct branch_sources {
	struct file_key key;
	VEC(struct branch_source) all; /* at distinct offsets */
};

struct space_visits {
	const struct address_space *space;
	u64 count;
};

struct recorded_branches {
	struct witness witness;
	char *path;
	pthread_mutex_t lock;
	bool is_read;
	struct table files, spaces;
};

static struct file_key key_of(const struct binary *binary)
{
	return (struct file_key){ hash_bytes(binary->path, strlen(binary->path)), binary->inode };
}

static void keep_source(struct branch_sources *sources, struct branch_source source)
{
	if (sources->all.count == SOURCES_KEPT)
		return;
	vec_for_each(kept, &sources->all) {
		if (kept->offset == source.offset)
			return;
	}
	vec_push(&sources->all, source);
}

/* Looks at the first samples of each address space, and ever fewer of the later ones. */
static int collect(void *context, const struct visit *visit)
{
	struct recorded_branches *branches = context;
	const struct address_space *space = visit->task->space;
	struct space_visits *visits = table_insert(&branches->spaces, &space, NULL);
	u64 index = visits->count++;

	if (index % survey_stride(index, SURVEY_DENSITY))
		return 0;
	for (u32 i = 0; i < visit->sample.nr_branches; i++) {
		const struct branch *branch = &visit->sample.branches[i];
		const struct mapping *from = space_find(space, PERF_RECORD_MISC_USER, branch->from);
		struct file_key key;

		/* An interrupt or a signal leaves from any instruction, and goes far. */
		if (!from || from->binary->kind != BINARY_FILE || branch->to < from->start ||
		    branch->to >= from->end)
			continue;
		key = key_of(from->binary);
		keep_source(table_insert(&branches->files, &key, NULL),
			    (struct branch_source){ mapping_offset(from, branch->from),
						    (s64)(branch->to - branch->from) });
	}
	return 0;
}

/* The command's own pass reports what is wrong with the recording. */
static void read_branches(struct recorded_branches *branches)
{
	struct pipeline pipeline = { .threads = 1, .visit = collect, .context = branches };
	const struct warnings silence = {};
	struct error unused;

	if (recording_open(&pipeline.recording, branches->path, &silence, &unused))
		return;
	pipeline.timeline = timeline_create(pipeline.recording);
	pipeline_run(&pipeline, &unused);
	timeline_destroy(pipeline.timeline);
	recording_close(pipeline.recording);
}

static bool has_branch(const struct elf_file *file, struct branch_source source)
{
	struct instruction found;

	if (source.offset >= file->size)
		return false;
	found = instruction_decode(file->header.e_machine, file->bytes + source.offset,
				   file->size - source.offset);
	if (source.distance && instruction_is_direct(&found))
		return found.displacement == source.distance;
	return found.class != PERF_BRANCH_CLASS_UNKNOWN;
}

static enum testimony testify(const struct binary *binary, const struct elf_file *file,
			      const struct branch_sources *sources)
{
	size_t count = sources ? sources->all.count : 0, misses = 0;
	/* A file with the right build-id comes here only if a twin is likely. */
	size_t enough = binary->build_id.size ? 1 : SOURCES_AGAINST;
	u16 e_machine = file->header.e_machine;

	if (e_machine != EM_X86_64 && e_machine != EM_386 && e_machine != EM_AARCH64)
		return TESTIMONY_NONE;
	for (size_t i = 0; i < count; i++)
		misses += !has_branch(file, sources->all.items[i]);
	/* Hardware gets a few wrong, as when a transaction aborts. */
	if (count >= enough && misses > count / 4)
		return TESTIMONY_AGAINST;
	return count >= SOURCES_FOR && misses <= count / 16 ? TESTIMONY_FOR : TESTIMONY_NONE;
}

static enum testimony examine(struct witness *witness, const struct binary *binary,
			      const struct elf_file *file)
{
	struct recorded_branches *branches =
		container_of(witness, struct recorded_branches, witness);
	const struct file_key key = key_of(binary);

	pthread_mutex_lock(&branches->lock);
	if (!branches->is_read)
		read_branches(branches);
	branches->is_read = true;
	pthread_mutex_unlock(&branches->lock);
	return testify(binary, file, table_find(&branches->files, &key));
}

static void destroy(struct witness *witness)
{
	struct recorded_branches *branches =
		container_of(witness, struct recorded_branches, witness);

	table_for_each(struct branch_sources, sources, &branches->files)
		vec_free(&sources->all);
	table_deinit(&branches->files);
	table_deinit(&branches->spaces);
	pthread_mutex_destroy(&branches->lock);
	free(branches->path);
	free(branches);
}

struct witness *witness_create(const struct recording *recording)
{
	struct recorded_branches *branches;
	bool has_branches = false;

	vec_for_each(event, &recording->events)
		has_branches |= event_has(*event, PERF_SAMPLE_BRANCH_STACK);
	if (!has_branches || recording->is_consumed)
		return NULL;
	branches = xnew(struct recorded_branches);
	branches->witness = (struct witness){ examine, destroy };
	branches->path = xstrdup(recording->name);
	pthread_mutex_init(&branches->lock, NULL);
	table_init(&branches->files, sizeof(struct file_key), sizeof(struct branch_sources));
	table_init(&branches->spaces, sizeof(void *), sizeof(struct space_visits));
	return &branches->witness;
}

struct counted_branches {
	struct witness witness;
	const struct profile *profile;
};

static enum testimony examine_counted(struct witness *witness, const struct binary *binary,
				      const struct elf_file *file)
{
	const struct profile *profile =
		container_of(witness, struct counted_branches, witness)->profile;
	struct branch_sources sources = {};
	enum testimony testimony;

	vec_for_each(edge, &counts_of(binary)->edges) {
		const struct branch_count *branch = table_at(&profile->branches, *edge);

		if (branch->from.binary == binary && branch->to.binary == binary)
			vec_push(&sources.all,
				 (struct branch_source){ .offset = branch->from.offset });
	}
	testimony = testify(binary, file, &sources);
	vec_free(&sources.all);
	return testimony;
}

static void destroy_counted(struct witness *witness)
{
	free(container_of(witness, struct counted_branches, witness));
}

struct witness *witness_of_profile(const struct profile *profile)
{
	struct counted_branches *branches = xnew(struct counted_branches);

	*branches = (struct counted_branches){ { examine_counted, destroy_counted }, profile };
	return &branches->witness;
}
