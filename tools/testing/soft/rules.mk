# SPDX-License-Identifier: GPL-2.0
.PHONY: test-soft

# The interpreter is for x86-64 only.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
unit-tests: $(O)/ground_truth
endif

$(O)/ground_truth: $(O)/tools/testing/soft/ground_truth.o $(ARCHIVE)
	$(Q)$(LINK) -o $@ $^ $(LIBS)

-include $(O)/tools/testing/soft/ground_truth.d
