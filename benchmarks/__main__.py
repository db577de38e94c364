"""Every benchmark: `python -m benchmarks`."""

from benchmarks import catch_up, check, growth, merges, quality, recall, search, speed, sync

for benchmark in (speed, growth, catch_up, search, quality, recall, check, merges, sync):
    print(f"\n== {benchmark.__name__}", flush=True)
    benchmark.main([])
