# SPDX-License-Identifier: GPL-2.0
.PHONY: bench-pgo

# ONLY='lua sqlite bzip2' selects programs. STEP=build or STEP=time does only that half.
bench-pgo:
	@$(SETUP)/install-packages.sh build reference optimisers pgo
	@$(MAKE) all
	@PYTHONPATH=tools/testing $(PYTHON) -m pgo --perf $(O)/perf \
		--reference "$$($(SETUP)/reference-perf.sh)" $(if $(STEP),--step $(STEP)) $(ONLY)
