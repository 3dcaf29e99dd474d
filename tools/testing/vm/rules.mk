# SPDX-License-Identifier: GPL-2.0
# Emulated machines with branch hardware; see docs/emulation.md.

VM := tools/testing/vm
.PHONY: guest-programs vm test-soft-arm64 test-brbe test-brbe-upstream test-amd-lbr test-amd-lbr-upstream

# Each C file in $(VM)/ARCH is a program for that guest. programs.sh sets GUEST_ARCH.
GUEST_SOURCES := $(VM)/init.c $(if $(GUEST_ARCH),$(wildcard $(VM)/$(GUEST_ARCH)/*.c))
guest-programs: $(O)/perf $(GUEST_SOURCES:$(VM)/%.c=$(O)/vm/%)
ifeq ($(GUEST_ARCH),arm64)
guest-programs: $(O)/ground_truth $(O)/unit/soft_runner_test $(O)/unit/soft_handler_test \
	$(O)/unit/soft_arm64_instructions_test
endif

$(O)/vm/%: $(O)/$(VM)/%.o
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^

# The drivers' test program has a part for any architecture, and may have more of its own.
STACK_TEST_PARTS := $(wildcard $(VM)/stacks/*.c $(VM)/$(GUEST_ARCH)/stacks/*.c)
$(O)/vm/$(GUEST_ARCH)/stack_test: $(STACK_TEST_PARTS:%.c=$(O)/%.o)

# The cases' tables leave out the fields that most do not need.
$(O)/$(VM)/%.o: FILE_FLAGS = -Wno-missing-field-initializers

-include $(GUEST_SOURCES:%.c=$(O)/%.d) $(STACK_TEST_PARTS:%.c=$(O)/%.d)

# LINUX=oldest gives the guests the oldest 6.12 that Debian serves.
ifdef LINUX
export BRPERF_LINUX := $(LINUX)
endif

# RUN is the guest's shell text: make must not expand it, not even to export it.
unexport RUN
vm: export GUEST_COMMAND = $(value RUN)
vm:
	$(if $(and $(ARCH),$(value RUN)),,$(error usage: make vm ARCH=arm64|x86_64 RUN='COMMAND'))
	$(Q)$(VM)/vm.py --arch '$(ARCH)' --out '$(or $(OUT),$(O)/vm-files)' \
		$(if $(KERNEL),--kernel '$(KERNEL)') $(addprefix --file ,$(FILES)) \
		--machine '$(MACHINE)' --cpu '$(CPU)' --cpus '$(or $(CPUS),2)' --append '$(APPEND)' \
		--pmu '$(PMU)' -- "$$GUEST_COMMAND"

# Usage: $(call guest-tests,ARCH,FILE,EXPRESSION). TESTS narrows the choice, as for `make test`.
# SHORT=1 leaves out the tests that are marked long.
define guest-tests
	@$(SETUP)/install-packages.sh build test
	+@$(MAKE) all
	@tools/testing/qemu/build.sh $(1) >/dev/null
	@$(VM)/programs.sh $(1) >/dev/null
	@$(VM)/kernel.sh $(1) >/dev/null
	@$(PYTHON) -B -m pytest -n $(JOBS) --dist loadgroup $(VM)/$(2) \
		$(if $(SHORT),-m 'not long') -k '$(3)$(if $(TESTS), and ($(TESTS)))'
endef

test-soft-arm64: export BRPERF_FULL := $(FULL)
test-soft-arm64:
	@$(SETUP)/install-packages.sh optimisers || echo 'The test that needs those will skip.'
	$(call guest-tests,arm64,test_software.py,test)

test-brbe:
	$(call guest-tests,arm64,test_brbe.py,not driver_of_linux)

test-brbe-upstream:
	$(call guest-tests,arm64,test_brbe.py,driver_of_linux)

test-amd-lbr:
	$(call guest-tests,x86_64,test_amd_lbr.py,not driver_of_linux)

test-amd-lbr-upstream:
	$(call guest-tests,x86_64,test_amd_lbr.py,driver_of_linux)
