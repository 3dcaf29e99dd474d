# SPDX-License-Identifier: GPL-2.0
# See docs/install.md.
.PHONY: install uninstall deb test-install

prefix ?= $(or $(PREFIX),/usr/local)

install: $(O)/perf
	$(Q)tools/install/install.sh '$(DESTDIR)' '$(prefix)' $(O)/perf

uninstall:
	$(Q)tools/install/uninstall.sh '$(DESTDIR)' '$(prefix)'

deb: $(O)/perf
	$(Q)$(SETUP)/install-packages.sh deb
	$(Q)tools/install/deb.sh $(O)/perf $(O)

test-install:
	$(Q)$(SETUP)/install-packages.sh build test deb
	$(Q)tools/testing/install/from-clone.sh
