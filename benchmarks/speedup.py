"""Two workers against one, as threads and as the processes of a cluster. Needs two idle cores."""

import concurrent.futures
import statistics
import sys

from benchmarks.workers import CAMVID, measure, timed_evaluation
from benchmarks.workloads import camvid

PAIRS = 30_000
ROUNDS = 3


def threads(workers):
    timed_evaluation(camvid(200), CAMVID)
    return timed_evaluation(camvid(PAIRS), CAMVID | {"workers": workers})[:2]


def processes(workers):
    run = measure(camvid(PAIRS), camvid(200), workers, **CAMVID)
    return run.scores, run.seconds


def unshared(copies):
    """What the machine allows: whole evaluations side by side, and the time for each."""
    with concurrent.futures.ProcessPoolExecutor(copies) as pool:
        scores, seconds = zip(*pool.map(threads, [1] * copies), strict=True)
    return scores[0], statistics.mean(seconds) / copies


WAYS = {way.__name__: way for way in (processes, threads, unshared)}

if __name__ == "__main__":
    print(f"{PAIRS:,} pairs of CamVid, from listing to the report; medians of {ROUNDS} rounds")
    for name in sys.argv[1:] or WAYS:
        runs = [WAYS[name](workers) for _ in range(ROUNDS) for workers in (1, 2)]
        assert all(scores == runs[0][0] for scores, _ in runs)
        ones, twos = ([seconds for _, seconds in runs[first::2]] for first in (0, 1))
        # A round's two runs meet the same load, so their ratio is steadier than either.
        ratios = [one / two for one, two in zip(ones, twos, strict=True)]
        one, two, ratio = map(statistics.median, (ones, twos, ratios))
        print(
            f"{name:9}  one {one:5.1f} s  two {two:5.1f} s  {ratio:.2f}×, from {min(ratios):.2f} "
            f"to {max(ratios):.2f}"
        )
