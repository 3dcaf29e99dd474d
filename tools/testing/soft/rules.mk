# SPDX-License-Identifier: GPL-2.0
.PHONY: test-soft

# The interpreter is for x86-64 only.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
unit-tests: $(O)/ground_truth
endif

$(O)/ground_truth: $(O)/tools/testing/soft/ground_truth.o $(ARCHIVE)
	$(Q)$(LINK) -o $@ $^ $(LIBS)

-include $(O)/tools/testing/soft/ground_truth.d

# The suite's two checks of the interpreter, at full size.
test-soft:
	@$(SETUP)/install-packages.sh build test
	@$(MAKE) all $(O)/ground_truth $(O)/unit/soft_instructions_test
	@$(O)/unit/soft_instructions_test 300000
	@BRPERF_BUILD=$(abspath $(O)) BRPERF_TRUE_STACKS=5000 $(PYTHON) -m pytest -s \
		tools/testing/suite/test_software_source.py -k single_steps
