// SPDX-License-Identifier: GPL-2.0
#include "base/io.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* What Linux maps at one fault, by default. */
#define FAULT_AROUND_BYTES (64 * KIB)

static bool should_retry(int fd, short events)
{
	struct pollfd ready = { .fd = fd, .events = events };

	if (errno == EAGAIN && poll(&ready, 1, -1) >= 0)
		return true;
	return errno == EINTR;
}

int write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written >= 0)
			done += written;
		else if (!should_retry(fd, POLLOUT))
			return -errno;
	}
	return 0;
}

ssize_t read_some(int fd, void *data, size_t size)
{
	for (;;) {
		ssize_t got = read(fd, data, size);

		if (got >= 0)
			return got;
		if (!should_retry(fd, POLLIN))
			return -errno;
	}
}

int open_regular_file(const char *path, struct error *error)
{
	struct stat status;
	int fd;

	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return error_set(error, EINVAL, "%s is not a regular file", path);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return fd < 0 ? error_errno(error, "cannot open %s", path) : fd;
}

int read_file(const char *path, struct outbuf *out, struct error *error)
{
	int fd = open_regular_file(path, error);
	ssize_t got;

	if (fd < 0)
		return fd;
	do {
		size_t room = max(out->length, 4 * KIB);

		got = read(fd, outbuf_reserve(out, room), room);
		out->length += max(got, 0);
	} while (got > 0 || (got < 0 && errno == EINTR));
	if (got < 0)
		got = error_errno(error, "cannot read %s", path);
	close(fd);
	return (int)got;
}

void make_parent_folders(char *path, size_t existing)
{
	for (char *slash = path + existing; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

void page_range_fault_in(struct page_range range)
{
	for (size_t at = 0; at < range.size; at += FAULT_AROUND_BYTES)
		(void)((const volatile u8 *)range.start)[at];
}

void page_range_drop(struct page_range range)
{
	if (range.size)
		madvise((void *)range.start, range.size, MADV_DONTNEED);
}
