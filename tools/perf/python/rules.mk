# SPDX-License-Identifier: GPL-2.0
# The assembler includes these, which neither the compiler's dependencies nor ccache's key show.
PYTHON_MODULES := $(wildcard tools/perf/python/modules/*.py)
$(O)/tools/perf/python/modules.o: $(PYTHON_MODULES)
$(O)/tools/perf/python/modules.o: export CCACHE_DISABLE := 1
