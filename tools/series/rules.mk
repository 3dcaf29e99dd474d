# SPDX-License-Identifier: GPL-2.0
# The drivers as a series for Linux 6.12.

.PHONY: kernel-apply kernel-series lint-drivers

kernel-apply:
	$(if $(KDIR),,$(error usage: make kernel-apply KDIR=LINUX-6.12-TREE))
	$(Q)tools/series/series.py apply '$(KDIR)'

kernel-series:
	$(Q)rm -f $(O)/series/*.patch
	$(Q)tools/series/series.py export $(O)/series

lint-drivers:
	$(Q)tools/series/lint-drivers.sh
