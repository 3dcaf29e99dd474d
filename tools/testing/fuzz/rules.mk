# SPDX-License-Identifier: GPL-2.0
.PHONY: fuzz fuzzers

FUZZERS := $(patsubst tools/testing/fuzz/%.c,$(O)/%,$(wildcard tools/testing/fuzz/*_fuzz.c))

fuzzers: $(FUZZERS)

$(O)/%_fuzz: $(O)/tools/testing/fuzz/%_fuzz.o $(ARCHIVE)
	$(Q)$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

# A short run from a fixed seed. MINUTES=N fuzzes for that long instead; ONLY=NAME picks one.
fuzz:
	@$(SETUP)/install-packages.sh build test fuzz
	@$(MAKE) fuzzers O=$(O)/fuzz CC=clang SANITIZE=address,undefined \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link'
	@PYTHONPATH=tools/testing $(PYTHON) tools/testing/fuzz/run.py $(O)/fuzz $(ONLY) \
		$(if $(MINUTES),--minutes $(MINUTES))
