"""Every benchmark: `python -m benchmarks`."""

from benchmarks import quality, search, speed

for benchmark in (speed, search, quality):
    print(f"\n== {benchmark.__name__}", flush=True)
    benchmark.main([])
