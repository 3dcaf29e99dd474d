# SPDX-License-Identifier: GPL-2.0
.PHONY: demo

demo:
	$(Q)$(SETUP)/install-packages.sh build
	$(Q)$(MAKE) all
	$(Q)CC='$(CC)' tools/demo/demo.sh $(O)/perf $(O)/demo
