// SPDX-License-Identifier: GPL-2.0
#include "symbol_text.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct binary kernel = {
		.kind = BINARY_KERNEL,
		.reference_symbol = size % 2 ? "_text" : NULL,
		.reference_address = 0xffffffff81000000,
	};
	const struct binary module = { .kind = BINARY_MODULE, .name = "[ext4]", .kernel = &kernel };
	struct image kernel_image, module_image;

	start_image(&kernel_image, &kernel, data, size);
	image_parse_kallsyms(&kernel_image, "kallsyms");
	start_image(&module_image, &module, NULL, 0);
	image_take_module_symbols(&module_image, &kernel_image, 0x1000);
	check_and_free_image(&module_image);
	check_and_free_image(&kernel_image);
	return 0;
}
