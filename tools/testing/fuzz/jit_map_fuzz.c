// SPDX-License-Identifier: GPL-2.0
#include "symbol_text.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct binary binary = { .kind = BINARY_JIT };
	struct image image;

	start_image(&image, &binary, data, size);
	image_parse_jit_map(&image, "map");
	check_and_free_image(&image);
	return 0;
}
