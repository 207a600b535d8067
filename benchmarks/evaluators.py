"""ioulab beside a plain script, vernier and hotcoco, as whole processes on the same cores.

ioulab computes every default convention with intervals, and writes its stores and report. Each
peer computes one mIoU, which must equal ioulab's `mmseg`. Name sections to run only those.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import peers, workloads
from benchmarks.support import best_cpu_seconds, street_scenes
from benchmarks.workloads import LABELS

IOULAB = [sys.executable, "-m", "ioulab"]
RUST = ("vernier", "hotcoco")
REPEATS = 3
NO_VOID = 255


@dataclass
class Run:
    seconds: float
    megabytes: float
    miou: float | None = None

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(command, **environment):
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        run = Run(time.perf_counter() - start, usage.ru_maxrss / 1024)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        assert process.returncode == 0, errors.read().decode()
        return run, output.read()


def run_peer(peer, sides, classes=LABELS, ignore=NO_VOID):
    run, output = timed([sys.executable, peers.__file__, peer, *sides, classes, ignore])
    run.miou = float(output)
    return run


def run_ioulab(sides, out, classes=LABELS, ignore=NO_VOID, name="model", **environment):
    options = ["--classes", classes, "--ignore", ignore, "--out", out]
    run, _ = timed([*IOULAB, "evaluate", sides[0], f"{name}={sides[1]}", *options], **environment)
    run.miou = json.loads((out / "results.json").read_text())["models"][name]["scores"]["mmseg"]
    return run


def run_fresh(sides, **options):
    with tempfile.TemporaryDirectory() as out:
        return run_ioulab(sides, Path(out), **options)


def median(runs):
    return Run(
        statistics.median(run.seconds for run in runs),
        max(run.megabytes for run in runs),
        runs[0].miou,
    )


def show(case, ours, others):
    print(f"\n{case}\n  {'ioulab':13}{ours}")
    for name, run in others.items():
        assert abs(run.miou - ours.miou) < 1e-9, (name, run.miou, ours.miou)
        print(f"  {name:13}{run}: {run.seconds / ours.seconds:.2f}× ioulab's time")


def main_workload():
    many, few = workloads.streets(10_000), workloads.distinct_streets()
    rounds = []
    # The tools take turns, so that a slow minute of the machine falls on them all.
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder)
            rounds.append(
                {
                    "cold": run_ioulab(many, out),
                    "vernier": run_peer("vernier", many),
                    "more": run_ioulab(many, out, name="another"),
                    "rescored": run_ioulab(many, out, ignore=11),
                    "vernier ignoring": run_peer("vernier", many, ignore=11),
                    "few": run_fresh(few),
                    **{f"{peer} on few": run_peer(peer, few) for peer in RUST},
                }
            )
    runs = {key: median([by_case[key] for by_case in rounds]) for key in rounds[0]}
    vernier, ignoring = {"vernier": runs["vernier"]}, {"vernier": runs["vernier ignoring"]}
    show("10,000 pairs from PNG files, nothing stored yet", runs["cold"], vernier)
    show("One more model against stored truth", runs["more"], vernier)
    show("Same files, another ignore value", runs["rescored"], ignoring)
    show("2,000 pairs", runs["few"], {peer: runs[f"{peer} on few"] for peer in RUST})


def twenty_pairs():
    """Numba imports much of itself, and of SciPy, only when a first function is loaded."""
    libraries = (
        "import dask.threaded, filelock, fsspec, imagecodecs, numba, numpy, PIL.Image, pydantic, "
        "rich.console, rich.table, scipy.special, typer, yaml, zarr; "
        "numba.core.registry.cpu_target.target_context.refresh(); import os; os._exit(0)"
    )
    rounds = [
        (run_fresh(workloads.streets(20)), timed([sys.executable, "-c", libraries])[0])
        for _ in range(9)
    ]
    ours, imports = (median(runs).seconds for runs in zip(*rounds, strict=True))
    print(f"\n20 pairs: {ours:.2f} s, of which importing the libraries takes {imports:.2f} s")


def unfavourable():
    def compare(case, sides, repeats=REPEATS, **options):
        ours = median([run_fresh(sides, **options) for _ in range(repeats)])
        others = {
            peer: median(
                [run_peer(peer, sides, **options) for _ in range(repeats if peer in RUST else 1)]
            )
            for peer in peers.PEERS
        }
        show(case, ours, others)
        return others

    compare("DAVIS: 1,376 pairs of 854×480", workloads.davis(), classes=2)
    others = compare("20 pairs", workloads.streets(20))
    with tempfile.TemporaryDirectory() as no_kernels:
        first = run_fresh(workloads.streets(20), NUMBA_CACHE_DIR=no_kernels)
    show("20 pairs, the first run ever, compiling its kernels", first, others)
    compare("100 pairs of pure noise", workloads.noise(100), repeats=1)


def overheads():
    seconds = median([timed([*IOULAB, "--help"])[0] for _ in range(9)]).seconds
    print(f"\nioulab --help: {seconds:.2f} s")
    truth, model = sides = workloads.distinct_streets()
    dataset = {"truth": str(truth), "classes": LABELS, "models": {"model": str(model)}}
    extras = []
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.yaml")
        config.write_text(json.dumps({"datasets": {"streets": dataset}}))
        for _ in range(REPEATS):
            extras.append(timed([*IOULAB, "run", config])[0].seconds - run_fresh(sides).seconds)
            shutil.rmtree(Path(folder, "results"))
    extra = statistics.median(extras)
    print(f"Snakemake's route: {extra:.1f} s more")


def accumulator():
    from hotcoco.semantic import SemanticEval
    from vernier.semantic import Dataset, Evaluator, Predictions

    import ioulab

    os.environ["RAYON_NUM_THREADS"] = "1"
    pairs = list(street_scenes(232))[::4]

    def updated(counter):
        for pair in pairs:
            counter.update(*pair)
        return counter

    def by_vernier():
        truths, predictions = (dict(enumerate(side)) for side in zip(*pairs, strict=True))
        return Evaluator().evaluate(
            Dataset.from_arrays(truths, LABELS), Predictions.from_arrays(predictions)
        )

    tools = {
        "ioulab": (lambda: updated(ioulab.Accumulator(LABELS)), lambda r: r.scores()["mmseg"]),
        "hotcoco": (lambda: updated(SemanticEval(LABELS)), lambda r: r.report()["metrics"]["mIoU"]),
        "vernier": (by_vernier, lambda summary: summary.miou),
    }
    assert np.ptp([read(count()) for count, read in tools.values()]) < 1e-9
    times = {name: 1e3 * best_cpu_seconds(count) / len(pairs) for name, (count, _) in tools.items()}
    ratio = min(times[peer] for peer in RUST) / times["ioulab"]
    print("\nAccumulator.update on decoded uint8 arrays, processor time a pair")
    for name, milliseconds in times.items():
        print(f"  {name:13}{milliseconds:.2f} ms")
    print(f"  {ratio:.2f}× the faster peer")


# A child starts with its parent's peak memory, so the one section that holds arrays comes last.
SECTIONS = {
    f.__name__: f for f in (main_workload, twenty_pairs, unfavourable, overheads, accumulator)
}

if __name__ == "__main__":
    # An ordinary installation has its bytecode and, after one run, its kernels.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    run_fresh(workloads.streets(20))
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
