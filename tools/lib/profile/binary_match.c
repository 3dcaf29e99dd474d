// SPDX-License-Identifier: GPL-2.0
/* Which of a recording's binaries a file is, and which file a binary is. */
#include "base/text.h"
#include "profile/binary_profile.h"
#include "symbols/build_id.h"

#define BINARIES_LISTED 6

static void add_part(struct binary_profile *profile, const struct binary_counts *part)
{
	vec_push(&profile->parts, part);
	profile->by_name |= !part->binary.build_id.size;
	profile->samples += part->samples;
	profile->branches += part->branches;
}

/* The kernel marks the path of a file that was replaced while it ran. */
static bool is_path(const char *recorded, const char *path)
{
	const char *rest = starts_with(recorded, path) ? recorded + strlen(path) : NULL;

	return rest && (!*rest || !strcmp(rest, " (deleted)"));
}

static bool has_name_of(const struct binary *binary, const char *path)
{
	if (binary->kind == BINARY_KERNEL)
		return starts_with(base_name(path), "vmlinux");
	return binary_is_built(binary) && is_path(base_name(binary->path), base_name(path));
}

static bool is_namesake(const struct binary *binary, const struct elf_file *file,
			const char *real_path)
{
	return has_name_of(binary, file->path) || has_name_of(binary, real_path);
}

static int explain_absence(const struct edge_counts *counts, const struct elf_file *file,
			   const char *real_path, struct error *error)
{
	char actual[BUILD_ID_TEXT_SIZE], recorded[BUILD_ID_TEXT_SIZE];
	struct outbuf others = {};
	size_t listed = 0;

	vec_for_each(counted, &counts->binaries) {
		const struct binary *binary = &(*counted)->binary;

		if (!is_namesake(binary, file, real_path))
			continue;
		build_id_text(&file->build_id, actual);
		build_id_text(&binary->build_id, recorded);
		return error_set(
			error, ESTALE,
			"%s has %s%s, but the %s that was recorded has build-id %s. Give that very build, or record again",
			file->path, actual[0] ? "build-id " : "no build-id", actual, binary->path,
			recorded);
	}
	for (; listed < min(counts->binaries.count, BINARIES_LISTED); listed++) {
		const struct binary_counts *other = counts->binaries.items[listed];

		outbuf_printf(&others, "\n  %s (%" PRIu64 " samples, %" PRIu64 " branches)",
			      other->binary.path, other->samples, other->branches);
	}
	if (listed < counts->binaries.count)
		outbuf_printf(&others, "\n  and %zu more, which 'perf doctor -i' lists",
			      counts->binaries.count - listed);
	error_format(error, "%s has no samples in the recording. %s%s", file->path,
		     listed ? "These binaries have:" : "No sample lies in any binary",
		     outbuf_string(&others));
	outbuf_deinit(&others);
	return -ENODATA;
}

/* Of namesakes without a build-id, the one at the file's own path is it, or else the only one. */
static int match_by_name(struct binary_profile *profile, const struct edge_counts *counts,
			 const char *real_path, struct error *error)
{
	const struct binary_counts *first = NULL, *second = NULL;
	size_t by_build_id = profile->parts.count;

	vec_for_each(counted, &counts->binaries) {
		const struct binary *binary = &(*counted)->binary;

		if (binary->build_id.size || !is_namesake(binary, profile->file, real_path))
			continue;
		if (binary->kind == BINARY_KERNEL || is_path(binary->path, real_path))
			add_part(profile, *counted);
		else if (!first)
			first = *counted;
		else
			second = *counted;
	}
	if (profile->parts.count > by_build_id || !first)
		return 0;
	if (second)
		return error_set(
			error, ENOTUNIQ,
			"%s could be %s or %s, and the recording has no build-ids to tell. Give the file at one of those paths, or record with build-ids",
			profile->file->path, first->binary.path, second->binary.path);
	add_part(profile, first);
	return 0;
}

int binary_profile_match(struct binary_profile *profile, const struct edge_counts *counts,
			 const struct elf_file *file, struct error *error)
{
	char *real_path = realpath(file->path, NULL) ?: xstrdup(file->path);
	int err;

	*profile = (struct binary_profile){ .file = file };
	vec_for_each(counted, &counts->binaries) {
		const struct build_id *recorded = &(*counted)->binary.build_id;

		if (recorded->size && build_id_matches(recorded, &file->build_id))
			add_part(profile, *counted);
	}
	err = match_by_name(profile, counts, real_path, error);
	if (!err && !profile->parts.count)
		err = explain_absence(counts, file, real_path, error);
	free(real_path);
	return err;
}

/* A build-id, filled up with zeros. */
struct build_key {
	u8 bytes[ALIGN_UP(BUILD_ID_MAX, 8)];
};

struct known_build {
	struct build_key key;
	size_t index;
};

static struct binary_profile *profile_of_build(found_binaries *found, struct table *builds,
					       const struct build_id *id)
{
	struct build_key key = {};
	struct known_build *build;
	bool is_new;

	if (!id->size)
		return &vec_add(found)->profile;
	memcpy(key.bytes, id->bytes, id->size);
	build = table_insert(builds, &key, &is_new);
	if (is_new) {
		build->index = found->count;
		vec_add(found);
	}
	return &found->items[build->index].profile;
}

static void link_found(struct found_binary *found)
{
	const struct binary *binary = binary_profile_binary(&found->profile);

	if (!binary_is_built(binary))
		error_format(&found->fault, "%s is not a file that can be built again",
			     binary->path);
	else if (!found->profile.file)
		error_format(&found->fault,
			     "no copy of the %s that was recorded was found. Give %s", binary->path,
			     binary->kind == BINARY_KERNEL ? "--vmlinux" : "--symfs or --binary");
	else
		binary_profile_link(&found->profile, &found->fault);
}

void binaries_find(found_binaries *found, const struct edge_counts *counts, struct symbols *symbols)
{
	struct table builds;

	table_init(&builds, sizeof(struct build_key), sizeof(struct known_build));
	vec_for_each(counted, &counts->binaries) {
		const struct mapping mapping = { .binary = &(*counted)->binary };
		const struct elf_file *file =
			binary_is_built(mapping.binary) ? symbols_file(symbols, &mapping) : NULL;
		struct binary_profile *profile = profile_of_build(
			found, &builds, file ? &file->build_id : &mapping.binary->build_id);

		profile->file = profile->file ?: file;
		add_part(profile, *counted);
	}
	table_deinit(&builds);
	vec_for_each(binary, found)
		link_found(binary);
}

void binaries_free(found_binaries *found)
{
	vec_for_each(binary, found)
		binary_profile_deinit(&binary->profile);
	vec_free(found);
}
