// SPDX-License-Identifier: GPL-2.0
#include "capture/libpfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#define lookup(library, function) ((typeof(function) *)dlsym(library, #function))

/* Relocating the library's tables takes longer than most commands do, so it is loaded on demand. */
bool libpfm_encode(const char *name, void *attr, size_t attr_size)
{
	void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_NODELETE);
	struct perf_event_attr encoded = { .size = sizeof(encoded) };
	pfm_perf_encode_arg_t request = { .attr = &encoded, .size = sizeof(request) };
	bool known;

	if (!library)
		return false;
	known = lookup(library, pfm_initialize)() == PFM_SUCCESS &&
		lookup(library, pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
							   PFM_OS_PERF_EVENT_EXT,
							   &request) == PFM_SUCCESS;
	dlclose(library);
	if (known)
		memcpy(attr, &encoded, min(attr_size, sizeof(encoded)));
	return known;
}
