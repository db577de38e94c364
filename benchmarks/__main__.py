"""Every benchmark: `python -m benchmarks`."""

from benchmarks import growth, quality, search, speed

for benchmark in (speed, growth, search, quality):
    print(f"\n== {benchmark.__name__}", flush=True)
    benchmark.main([])
