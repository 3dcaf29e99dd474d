/* SPDX-License-Identifier: GPL-2.0 */
/* Building up a struct recording from its header, or from a pipe's opening records. */
#ifndef BRPERF_PERFDATA_METADATA_H
#define BRPERF_PERFDATA_METADATA_H

#include "perfdata/recording.h"

struct id_entry {
	u64 id;
	struct event *event;
};

/* Adds an event from @attr, whose size field may be less than all of it, and its @ids. */
int metadata_add_event(struct recording *recording, struct cursor attr, struct cursor ids,
		       struct error *error);

/* Copies a feature's bytes. */
void metadata_keep_feature(struct recording *recording, unsigned int bit, const void *data,
			   size_t size);

/* Takes in what a tool's record says. With @events_known, workers may be reading the events. */
int metadata_absorb(struct recording *recording, const struct record *record, bool events_known,
		    struct error *error);

/* Applies the features: architecture, event names, groups and build-ids. */
int metadata_finish(struct recording *recording, struct error *error);

#endif
