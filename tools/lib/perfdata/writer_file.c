// SPDX-License-Identifier: GPL-2.0
#include "perfdata/writer_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/io.h"

/* A recording shows addresses, paths and stack contents. */
#define RECORDING_MODE 0600

static int set_aside(const char *path, struct error *error)
{
	char *old = xasprintf("%s.old", path);
	int err = 0;

	if (rename(path, old))
		err = error_errno(error, "cannot keep the earlier recording as %s", old);
	free(old);
	return err;
}

static int create_file(const char *path, struct error *error)
{
	struct stat status;
	char *target = NULL;
	int fd = 0;

	if (!stat(path, &status) && S_ISREG(status.st_mode) && status.st_size) {
		/* Through a symbolic link it is the file that is replaced, and the link stays. */
		target = realpath(path, NULL);
		path = target ?: path;
		fd = set_aside(path, error);
	}
	if (!fd) {
		fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, RECORDING_MODE);
		if (fd < 0)
			fd = error_errno(error, "cannot create %s", path);
		else if (!fstat(fd, &status) && S_ISREG(status.st_mode))
			fchmod(fd, RECORDING_MODE);
	}
	free(target);
	return fd;
}

int output_file_init(struct output_file *file, const char *path, struct error *error)
{
	bool standard = !strcmp(path, "-");
	int fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : create_file(path, error);

	if (fd < 0)
		return standard ? error_errno(error, "cannot write standard output") : fd;
	*file = (struct output_file){
		.fd = fd,
		.name = xstrdup(standard ? "standard output" : path),
		.is_pipe = standard || lseek(fd, 0, SEEK_CUR) < 0,
	};
	return 0;
}

void output_file_deinit(struct output_file *file)
{
	close(file->fd);
	free(file->name);
}

static int write_at(const struct output_file *file, u64 offset, const void *data, size_t size)
{
	if (lseek(file->fd, (off_t)offset, SEEK_SET) < 0)
		return -errno;
	return write_all(file->fd, data, size);
}

/* @offset is where in the file the table of features will stand. */
static void put_trailer(struct outbuf *out, const struct feature_set *features, u64 offset)
{
	offset += __builtin_popcountll(features->present[0]) * sizeof(struct file_section);
	for (unsigned int feature = 0; feature < FEATURE_LAST; feature++) {
		struct file_section section = { offset, features->bodies[feature].length };

		if (feature_set_has(features, feature))
			outbuf_put(out, &section, sizeof(section));
		offset += section.size;
	}
	for (unsigned int feature = 0; feature < FEATURE_LAST; feature++)
		outbuf_put(out, features->bodies[feature].data, features->bodies[feature].length);
}

/*
 * The new records belong where the old features stand. So all that lies beyond those is written
 * first: that takes the time and may run out of space, and harms nothing. Only for the short
 * write that remains does the header disown the features.
 */
static int try_extend(struct output_file *file, struct outbuf *out,
		      const struct feature_set *features)
{
	struct file_header header = file->header;
	u64 end = header.data.offset + header.data.size;
	size_t added = out->length, overlap;
	int err;

	put_trailer(out, features, end + added);
	overlap = min(file->trailer_size, out->length);
	err = write_at(file, end + overlap, out->data + overlap, out->length - overlap);
	if (err) {
		/* Gives the space back, for a smaller try. Stray bytes at the end do no harm. */
		(void)!ftruncate(file->fd, (off_t)(end + file->trailer_size));
		return err;
	}
	memset(header.features, 0, sizeof(header.features));
	err = write_at(file, 0, &header, sizeof(header)) ?: write_at(file, end, out->data, overlap);
	if (err)
		return err;
	header.data.size += added;
	memcpy(header.features, features->present, sizeof(header.features));
	err = write_at(file, 0, &header, sizeof(header));
	if (!err) {
		file->header = header;
		file->trailer_size = out->length - added;
	}
	return err;
}

static size_t whole_records_within(const struct outbuf *records, size_t limit)
{
	size_t size = 0;

	for (;;) {
		const struct record_header *next = (const void *)(records->data + size);

		if (size + next->size > limit)
			return size;
		size += next->size;
	}
}

int output_file_extend(struct output_file *file, struct outbuf *records,
		       const struct feature_set *features, struct error *error)
{
	size_t size = records->length;
	int err = try_extend(file, records, features);

	for (int retry = err; retry && size;) {
		size = whole_records_within(records, size * 3 / 4);
		records->length = size;
		retry = try_extend(file, records, features);
	}
	records->length = 0;
	if (!err)
		return 0;
	errno = -err;
	return error_errno(error, "cannot write %s", file->name);
}
