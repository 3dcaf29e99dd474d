# SPDX-License-Identifier: GPL-2.0
"""`make bench-pgo`: how much faster real programs become with profiles from the software source."""
