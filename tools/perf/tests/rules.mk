# SPDX-License-Identifier: GPL-2.0

# A workload's branches are those of its source, whatever the build's flags.
$(O)/tools/perf/tests/workloads/%.o: FILE_FLAGS = -O0 -U_FORTIFY_SOURCE -fno-lto -fno-sanitize=all \
	-fno-omit-frame-pointer -fno-stack-protector

$(O)/tools/perf/tests/runner.o: $(wildcard tools/perf/tests/shell/*.sh)
