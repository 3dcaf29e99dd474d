// SPDX-License-Identifier: GPL-2.0
#include "record/identity/moved_text.h"

#include <sys/mman.h>
#include <unistd.h>

#include "capture/procfs.h"
#include "record/identity/elf_probe.h"

/* Debuggers and probes change bytes here and there, so a short stretch is compared. */
#define COMPARED_BYTES 256UL

struct suspect {
	const struct mapped_region *anonymous, *neighbour;
	int file, memory;
	u64 page;
};

void file_regions_forget(struct file_regions *regions)
{
	vec_for_each(region, &regions->all)
		free((char *)region->path);
	vec_free(&regions->all);
	regions->is_read = false;
}

static int keep_region(void *context, const struct mapped_region *region)
{
	struct file_regions *regions = context;

	/* The gaps between segments, which are wide on arm64, belong to none. */
	if (region->inode && region->prot && !(region->flags & MAP_SHARED)) {
		vec_push(&regions->all, *region);
		vec_last(&regions->all).path = xstrdup(region->path);
	}
	return 0;
}

/* Code lies before its file's data, so moved code has more than a file's start next after it. */
static const struct mapped_region *find_neighbour(const struct file_regions *regions,
						  const struct mapped_region *anonymous)
{
	vec_for_each(region, &regions->all) {
		if (region->start + region->length > anonymous->start &&
		    region->inode != anonymous->inode)
			return region->offset || region->start <
							 anonymous->start + anonymous->length ?
				       region :
				       NULL;
	}
	return NULL;
}

static bool holds_segment(const struct suspect *suspect, const Elf64_Phdr *segment, u64 address)
{
	const struct mapped_region *anonymous = suspect->anonymous;
	u64 start = max(address, anonymous->start);
	u64 end = min(address + segment->p_filesz, anonymous->start + anonymous->length);
	u8 in_file[COMPARED_BYTES], in_memory[COMPARED_BYTES];
	ssize_t size = (ssize_t)min(end - start, COMPARED_BYTES);

	return start < end &&
	       pread(suspect->file, in_file, size, (off_t)(segment->p_offset + start - address)) ==
		       size &&
	       pread(suspect->memory, in_memory, size, (off_t)start) == size &&
	       !memcmp(in_file, in_memory, size);
}

static bool find_code_at(const struct suspect *suspect, const struct elf_probe *probe, u64 bias,
			 struct mapped_region *text)
{
	for (size_t i = 0; i < probe->nr_segments; i++) {
		const Elf64_Phdr *segment = &probe->segments[i];
		u64 address = bias + segment->p_vaddr, slack = address % suspect->page;

		if (!(segment->p_flags & PF_X) || !holds_segment(suspect, segment, address))
			continue;
		*text = *suspect->neighbour;
		text->start = address - slack;
		text->length = ALIGN_UP(slack + segment->p_filesz, suspect->page);
		text->offset = segment->p_offset - slack;
		text->prot = PROT_READ | PROT_EXEC;
		return true;
	}
	return false;
}

/* Segments may share a page of the file, so each that the neighbour could be of is tried. */
static bool find_code(const struct suspect *suspect, struct mapped_region *text)
{
	const struct mapped_region *neighbour = suspect->neighbour;
	struct elf_probe probe;

	if (!elf_probe_at(&probe, suspect->file, 0))
		return false;
	for (size_t i = 0; i < probe.nr_segments; i++) {
		const Elf64_Phdr *segment = &probe.segments[i];

		if (neighbour->offset + suspect->page > segment->p_offset &&
		    neighbour->offset < segment->p_offset + segment->p_filesz &&
		    find_code_at(suspect, &probe,
				 neighbour->start - neighbour->offset + segment->p_offset -
					 segment->p_vaddr,
				 text))
			return true;
	}
	return false;
}

bool moved_text_find(struct locator *locator, pid_t pid, const struct mapped_region *anonymous,
		     struct file_regions *regions, struct mapped_region *text)
{
	struct suspect suspect = { .anonymous = anonymous, .page = sysconf(_SC_PAGESIZE) };
	struct mapped_file file;
	bool found;

	if (!regions->is_read)
		procfs_for_each_region(pid, keep_region, regions);
	regions->is_read = true;
	suspect.neighbour = find_neighbour(regions, anonymous);
	if (!suspect.neighbour || !mapped_file_find(locator, pid, suspect.neighbour, NULL, &file))
		return false;
	suspect.file = mapped_file_open(&file);
	suspect.memory = open_process_memory(pid);
	found = find_code(&suspect, text);
	if (suspect.file >= 0)
		close(suspect.file);
	if (suspect.memory >= 0)
		close(suspect.memory);
	return found;
}
