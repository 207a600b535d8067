"""A million pairs on four workers, and from that run's graph an estimate for large clusters.

The million pairs are thumbnails. Each stage's tasks are then stretched by how much longer that
stage takes for a pair of 2048×1024 masks, and the graph is replayed on imagined workers. The
client's time between rounds stays as measured, and the scheduler handles one task at a time.
"""

import heapq
from collections import Counter, defaultdict

from benchmarks.scaling import print_runs
from benchmarks.workers import CAMVID, measure
from benchmarks.workloads import streets, thumbnails

PAIRS, LARGE_PAIRS = 1_000_000, 10_000
WORKERS = 4
IMAGINED_WORKERS = (10, 100, 1000)
# The stages that touch pixels. The others see only counts, whatever the size of the masks.
STRETCHED = ("ingest_truth", "ingest_model", "count_pairs_model")
SCHEDULER_SECONDS_PER_TASK = 0.0014


def stage_of(task):
    return task.key[0].partition("-")[0]


def seconds_by_stage(run):
    seconds = Counter()
    for task in run.tasks:
        seconds[stage_of(task)] += task.stop - task.start
    return seconds


def rounds_of(run):
    """The tasks that the client submitted together. It waits for each round before the next."""
    rounds = defaultdict(list)
    for task in sorted(run.tasks, key=lambda task: task.start):
        rounds[task.key[0].partition("-")[2]].append(task)
    return list(rounds.values())


def replay(tasks, stretch, workers):
    """How long one round takes if each task, in its measured order, gets the first free worker."""
    free, finished = [0.0] * workers, {}
    for number, task in enumerate(tasks, 1):
        ready = max([number * SCHEDULER_SECONDS_PER_TASK, *(finished[key] for key in task.needs)])
        seconds = (task.stop - task.start) * stretch.get(stage_of(task), 1)
        finished[task.key] = max(ready, heapq.heappop(free)) + seconds
        heapq.heappush(free, finished[task.key])
    return max(finished.values())


def print_estimate(million, large):
    small_seconds, large_seconds = seconds_by_stage(million), seconds_by_stage(large)
    stretch = {s: large_seconds[s] / LARGE_PAIRS / (small_seconds[s] / PAIRS) for s in STRETCHED}
    rounds = rounds_of(million)
    in_rounds = sum(max(t.stop for t in tasks) - tasks[0].start for tasks in rounds)
    client = million.seconds - in_rounds
    replayed = client + sum(replay(tasks, {}, WORKERS) for tasks in rounds)
    print(f"Replayed as it was: {replayed:.0f} s, against {million.seconds:.0f} s")
    print(f"Estimate for 2048×1024 masks, of which {client:.0f} s is the client between rounds")
    alone = client + sum(replay(tasks, stretch, 1) for tasks in rounds)
    print(f"{1:6,} worker  {alone:6.0f} s")
    for workers in IMAGINED_WORKERS:
        seconds = Counter()
        for tasks in rounds:
            seconds[stage_of(tasks[0])] += replay(tasks, stretch, workers)
        total = client + seconds.total()
        longest = ", ".join(f"{stage} {took:.0f} s" for stage, took in seconds.most_common(5))
        print(f"{workers:6,} workers {total:6.0f} s  {alone / total:5.1f}×  ({longest})")


if __name__ == "__main__":
    run = measure(thumbnails(PAIRS), thumbnails(200), workers=WORKERS, **CAMVID)
    print_runs({PAIRS: run})
    print("Workers' seconds:", {name: round(took) for name, took in seconds_by_stage(run).items()})
    print_estimate(run, measure(streets(LARGE_PAIRS), streets(20), workers=WORKERS, **CAMVID))
