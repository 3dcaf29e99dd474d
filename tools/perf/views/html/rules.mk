# SPDX-License-Identifier: GPL-2.0
$(O)/tools/perf/views/html/page.o: $(addprefix tools/perf/views/html/,page.html page.css page.js)
