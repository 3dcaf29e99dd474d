// SPDX-License-Identifier: GPL-2.0
#include "capture/soft/channel.h"

#include <sys/socket.h>

#include "capture/soft/clock.h"

#define SEND_INTERVAL (50 * MILLISECOND)
#define SEND_BYTES (64 * KIB)
#define PENDING_BYTES_MAX (16 * MIB)

static int append_record(struct sink *sink, const struct perf_event_header *record,
			 struct error *error)
{
	struct channel *channel = container_of(sink, struct channel, sink);
	size_t before = channel->pending.length;

	outbuf_put(&channel->pending, record, record->size);
	if (!before)
		channel->due = clock_now() + SEND_INTERVAL;
	if (before < SEND_BYTES && channel->pending.length >= SEND_BYTES)
		channel->due = 0;
	return 0;
}

void channel_init(struct channel *channel, int fd)
{
	*channel = (struct channel){ .sink.write = append_record, .fd = fd, .due = NEVER };
}

bool channel_is_clogged(const struct channel *channel)
{
	return channel->pending.length > PENDING_BYTES_MAX;
}

static ssize_t send_pending(struct channel *channel, int flags)
{
	struct outbuf *pending = &channel->pending;
	ssize_t sent = send(channel->fd, pending->data, pending->length, flags | MSG_NOSIGNAL);

	if (sent > 0) {
		pending->length -= sent;
		memmove(pending->data, pending->data + sent, pending->length);
	}
	return sent;
}

void channel_send(struct channel *channel, u64 now)
{
	if (now < channel->due)
		return;
	channel->due =
		now + (send_pending(channel, MSG_DONTWAIT) > 0 ? MILLISECOND : SEND_INTERVAL);
	if (!channel->pending.length)
		channel->due = NEVER;
}

void channel_report(struct channel *channel, struct tracer_report *report)
{
	report->header = (struct perf_event_header){ .type = REPORT_TYPE, .size = sizeof(*report) };
	outbuf_put(&channel->pending, report, sizeof(*report));
	while (channel->pending.length && send_pending(channel, 0) > 0)
		continue;
	channel->due = NEVER;
}
