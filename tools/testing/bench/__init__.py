# SPDX-License-Identifier: GPL-2.0
"""`make bench`: each figure is a ratio to a peer that ran in the same run.

Every module called bench_TOPIC.py here is a topic. Its `run(bench: Bench)` makes the
measurements with `bench.measure`, and states them with `bench.compare` and `bench.bound`.
"""
