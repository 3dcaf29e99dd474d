// SPDX-License-Identifier: GPL-2.0
#include "cli/whole_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/output.h"

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_standard_output(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

bool is_same_file(const char *path, const char *other)
{
	struct stat a, b;

	return !stat(path, &a) && !stat(other, &b) && is_same_inode(&a, &b);
}

static int write_and_close(int fd, const char *path, struct outbuf *contents, struct error *error)
{
	int err;

	if (fd < 0)
		return error_errno(error, "cannot write %s", path);
	err = outbuf_flush(contents, fd, path, error);
	if (close(fd) && !err)
		err = error_errno(error, "cannot write %s", path);
	return err;
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

int whole_files_stage(whole_files *files, const char *path, struct outbuf *contents,
		      struct error *error)
{
	struct staged_file file;
	struct stat status;
	bool exists = !stat(path, &status);
	int fd, err;

	if (is_standard_output(path))
		return output_emit(NULL, contents, error);
	if (exists && !S_ISREG(status.st_mode))
		return write_and_close(open(path, O_WRONLY | O_CLOEXEC), path, contents, error);

	/* A symbolic link stays, and its target is replaced. */
	file.path = realpath(path, NULL) ?: xstrdup(path);
	file.temporary =
		xasprintf("%.*s.perf-XXXXXX", (int)(base_name(file.path) - file.path), file.path);
	fd = mkostemp(file.temporary, O_CLOEXEC);
	if (fd >= 0)
		fchmod(fd, exists ? status.st_mode & 0777 : default_mode());
	err = write_and_close(fd, path, contents, error);
	if (fd < 0)
		file.temporary[0] = 0;
	vec_push(files, file);
	return err;
}

int whole_files_commit(whole_files *files, struct error *error)
{
	vec_for_each(file, files) {
		if (rename(file->temporary, file->path))
			return error_errno(error, "cannot write %s", file->path);
		file->temporary[0] = 0;
	}
	return 0;
}

void whole_files_deinit(whole_files *files)
{
	vec_for_each(file, files) {
		if (file->temporary[0])
			unlink(file->temporary);
		free(file->temporary);
		free(file->path);
	}
	vec_free(files);
}
