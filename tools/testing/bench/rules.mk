# SPDX-License-Identifier: GPL-2.0
.PHONY: bench

# ONLY='PART...' selects the measurements that have any PART in their name.
bench:
	@$(SETUP)/install-packages.sh build reference test bench optimisers
	@$(MAKE) all
	@MAKEFLAGS= PYTHONPATH=tools/testing $(PYTHON) -m bench --perf $(O)/perf \
		--reference "$$($(SETUP)/reference-perf.sh)" $(ONLY)
