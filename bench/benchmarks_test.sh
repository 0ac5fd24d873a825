#!/usr/bin/env bash
# Runs each benchmark once, at its sizes under 100,000. A benchmark that goes wrong aborts.
exec bench/benchmarks --benchmark_min_time=0 --benchmark_filter='-/[0-9]{6}'
