"""What one more pair of CamVid's size costs the client, the scheduler and the workers."""

from benchmarks.workers import CAMVID, measure
from benchmarks.workloads import camvid

SIZES = (10_000, 100_000)


def print_runs(runs):
    print("    pairs  seconds  tasks  longest task  client MB  scheduler MB  worker MB")
    for size, run in runs.items():
        longest = max(task.stop - task.start for task in run.tasks)
        print(
            f"{size:9,} {run.seconds:8.1f} {len(run.tasks):6,} {longest:11.1f} s"
            f" {run.client_memory:10.0f} {run.scheduler_memory:13.0f} {run.worker_memory:10.0f}"
        )


def print_further_pair(small, large):
    def further(figure):
        return (getattr(large, figure) - getattr(small, figure)) / (SIZES[1] - SIZES[0]) * 1e6

    client, scheduler, workers = map(further, ("client_cpu", "scheduler_cpu", "workers_cpu"))
    share, memory = (client + scheduler) / workers, further("client_memory")
    print(f"A further pair, in µs: client {client:.0f}, scheduler {scheduler:.0f}, ", end="")
    print(f"workers {workers:.0f}")
    print(f"  {share:.1%} of the workers' time, and {memory:.0f} bytes in the client")


if __name__ == "__main__":
    measured = {size: measure(camvid(size), camvid(200), workers=2, **CAMVID) for size in SIZES}
    print_runs(measured)
    print_further_pair(*measured.values())
