"""Every benchmark: `python -m benchmarks`."""

from benchmarks import growth, merges, quality, recall, search, speed

for benchmark in (speed, growth, search, quality, recall, merges):
    print(f"\n== {benchmark.__name__}", flush=True)
    benchmark.main([])
