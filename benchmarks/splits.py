"""Ten-fold splits: balance, other splitters, speed, scale, and the spread of scores between folds.

Run all of it with `python -m benchmarks.splits`, or name some of: published, balance, peers, wdes,
scale, places, spread.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from benchmarks.split_data import (
    camvid,
    camvid_confusions,
    coco_objects,
    davis_confusions,
    davis_videos,
    kitti_objects,
    long_tailed_objects,
    voc,
)
from ioulab.splits import measures, split
from ioulab.splits._anneal import anneal
from ioulab.splits._features import share_features
from ioulab.splits._units import Units
from tests.splits import plain

FOLDS = 10
CACHE = Path(tempfile.gettempdir()) / "ioulab-benchmarks"
PAPER_PLD = {"random": 955e-5, "wdes": 456e-5}
SPREAD_SEEDS = 100


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def figures(counts, folds):
    """PLD, LWD and coverage."""
    totals = measures.fold_totals(counts, folds)
    taken = (measures.pixel_label_distance, measures.label_wasserstein_distance, measures.coverage)
    return np.array([measure(totals) for measure in taken])


def over_seeds(counts, seeds, **options):
    return np.array(
        [figures(counts, split(counts, FOLDS, seed=s, **options)) for s in range(seeds)]
    )


def least_pld(counts):
    """No split does better: a class with h < K holders has odds of 0 in K - h folds."""
    share = counts.sum(0) / counts.sum()
    absences = np.maximum(FOLDS - (counts > 0).sum(0), 0)
    return (absences * share / (1 - share)).mean() / FOLDS


def published():
    counts = voc()
    for name, seeds, options in [
        ("random", 100, {"method": "random"}),
        ("wdes", 10, {"method": "wdes"}),
        ("wdes on LWD", 10, {"method": "wdes", "objective": "lwd"}),
        ("ips", 30, {"method": "ips"}),
        ("anneal", 3, {}),
    ]:
        pld, lwd, _ = over_seeds(counts, seeds, **options).mean(0)
        line = f"VOC, {name}, {seeds} seeds: PLD {pld * 1e5:.1f}e-5, LWD {lwd * 1e5:.0f}e-5"
        if paper := PAPER_PLD.get(name):
            line += f"; the paper's PLD is {paper * 1e5:.0f}e-5"
        print(line)


def balance():
    tables = {
        "VOC": voc,
        "CamVid": camvid,
        "DAVIS": lambda: davis_confusions().sum(2),
        "KITTI objects": kitti_objects,
        "COCO objects": coco_objects,
        "generated, like LVIS": long_tailed_objects,
        "generated, skewed, small": lambda: plain.skewed_counts(500, 12),
        "generated, skewed, medium": lambda: plain.skewed_counts(3000, 40),
        "generated, skewed, large": lambda: plain.skewed_counts(20_000, 150),
    }
    split(np.eye(4), 2)  # compiles
    for name, load in tables.items():
        counts = load()
        if name.startswith("generated"):  # numbered by frequency, they would flatter our LWD
            counts = np.random.default_rng(0).permutation(counts, axis=1)
        chance = over_seeds(counts, 30, method="random")
        rivals = np.vstack([chance, *(over_seeds(counts, 1, method=m) for m in ("ips", "wdes"))])
        runs = [timed(split, counts, FOLDS, seed=seed) for seed in range(3)]
        ours = np.array([figures(counts, folds) for folds, _ in runs])
        pld, lwd = chance.mean(0)[:2] / ours.mean(0)[:2]
        seconds = max(seconds for _, seconds in runs)
        unevenness = max(np.ptp(np.bincount(folds)) for folds, _ in runs)
        covered, best_rival = ours[:, 2].min(), rivals[:, 2].max()
        print(
            f"{name}, {counts.shape[0]:,} x {counts.shape[1]:,}:\n"
            f"  PLD {pld:.1f}x and LWD {lwd:.1f}x lower in {seconds:.1f} s\n"
            f"  sizes differ by {unevenness}; coverage {covered:.3f}, others' {best_rival:.3f}"
        )
        if floor := least_pld(counts):
            print(f"  rare classes limit any split's PLD to {chance[:, 0].mean() / floor:.1f}x")


def folds_of(splitter, *arguments):
    folds = np.empty(len(arguments[0]), int)
    for fold, (_, test) in enumerate(splitter.split(*arguments)):
        folds[test] = fold
    return folds


def peers():
    """Each peer gets the labels that it can take: which classes are present, or one a sample."""
    from iterstrat.ml_stratifiers import MultilabelStratifiedKFold
    from sklearn.model_selection import StratifiedGroupKFold

    def iterative(counts, groups, seed):
        splitter = MultilabelStratifiedKFold(FOLDS, shuffle=True, random_state=seed)
        return folds_of(splitter, counts, counts > 0)

    def grouped(counts, groups, seed):
        # A sample's label is the class of which it holds the greatest part.
        labels = (counts / counts.sum(0)).argmax(1)
        splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore"):  # that some labels are rarer than folds
            return folds_of(splitter, counts, labels, groups)

    def ours(method):
        return lambda counts, groups, seed: split(
            counts, FOLDS, groups=groups, method=method, seed=seed
        )

    streets, seeds = camvid(), 10
    split(np.eye(4), 2)  # compiles
    for name, counts, groups in [
        ("VOC", voc(), None),
        ("CamVid", streets, None),
        ("COCO objects", coco_objects(), None),
        ("CamVid in runs of ten frames", streets, np.arange(len(streets)) // 10),
        ("DAVIS by video", davis_confusions().sum(2), davis_videos()),
    ]:
        print(f"{name}, mean of {seeds} seeds: PLD and LWD in 1e-5, coverage, SD of sizes, seconds")
        methods = {"random": ours("random")}
        if groups is None:
            methods["iterative-stratification"] = iterative
        else:
            methods["StratifiedGroupKFold"] = grouped
        for method, make in (methods | {"anneal": ours("anneal")}).items():
            runs = [timed(make, counts, groups, seed) for seed in range(seeds)]
            pld, lwd, coverage = np.mean([figures(counts, folds) for folds, _ in runs], 0)
            sizes = [np.bincount(folds, minlength=FOLDS) for folds, _ in runs]
            deviation = measures.size_deviation(sizes, 1 / FOLDS).mean()
            seconds = np.median([seconds for _, seconds in runs])
            print(
                f"  {method}: {pld * 1e5:,.1f}, {lwd * 1e5:,.0f}, {coverage:.3f}, "
                f"{deviation:.1f}, {seconds:.2f}"
            )


def wdes():
    counts = camvid()
    split(np.eye(4), 2, method="wdes")  # compiles
    ours, our_seconds = timed(split, counts, FOLDS, method="wdes")
    theirs, their_seconds = timed(plain.wdes, counts, FOLDS, seed=0)
    fitness = [plain.count_distance(counts, folds, FOLDS) for folds in (ours, theirs)]
    ratio = their_seconds / our_seconds
    print(
        f"WDES on CamVid: {our_seconds:.2f} s against {their_seconds:.1f} s with SciPy, "
        f"{ratio:.0f}x; fitness {fitness[0]:.0f} and {fitness[1]:.0f}"
    )


def scale():
    """The whole command, from reading the table to writing the folds and their quality."""
    for name in ("sparse", "dense"):
        table = CACHE / f"counts-100000x150-{name}.csv"
        if not table.exists():
            rng = np.random.default_rng(0)
            counts = (
                plain.skewed_counts(100_000, 150)
                if name == "sparse"
                else rng.integers(1, 10**5, (100_000, 150))
            )
            header = ",".join(["id", *(f"c{label}" for label in range(150))])
            CACHE.mkdir(exist_ok=True)
            rows = np.column_stack([np.arange(len(counts)), counts])
            np.savetxt(table.with_suffix(".part"), rows, "%d", ",", header=header, comments="")
            table.with_suffix(".part").rename(table)
        command = [sys.executable, "-m", "ioulab", "split", table, "--folds", str(FOLDS), "--json"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            found = json.load(process.stdout)["repeats"][0]["measures"]
            usage = os.wait4(process.pid, 0)[2]
        seconds, gigabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
        pld, lwd = (found[key]["random"]["mean"] / found[key]["value"] for key in ("pld", "lwd"))
        print(
            f"100,000 x 150, {name}: {seconds:.0f} s, "
            f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, "
            f"{gigabytes:.2f} GB; "
            f"PLD {pld:.0f}x and LWD {lwd:.0f}x below random"
        )


def places():
    """Tiles of 100 m that span two zones of UTM, in blocks of 1.5 km with a buffer of 200 m."""
    from rasterio.warp import transform

    split(np.eye(4), 2)  # compiles
    for side in (100, 316):
        corners = np.reshape(np.mgrid[:side, :side].T, (-1, 2)) * 100.0 + (710_000, 5_500_000)
        is_east = corners[:, 0] > 715_000
        corners[is_east] = np.transpose(transform("EPSG:32632", "EPSG:32633", *corners[is_east].T))
        options = {"blocks": "1.5km", "buffer": "200m", "validation": 0.1, "lists": True}
        counts = np.random.default_rng(0).integers(0, 100, (len(corners), 10))
        boxes, systems = np.hstack([corners, corners + 100]), 32632 + is_east
        rounds, seconds = timed(split, counts, FOLDS, coordinates=boxes, crs=systems, **options)
        unused = np.mean([1 - sum(map(len, lists.values())) / side**2 for lists in rounds.values()])
        print(f"{side**2:,} tiles: {seconds:.1f} s; the buffer drops {unused:.0%} in each fold")


def spread_of_miou(confusions, folds):
    totals = np.array([confusions[folds == fold].sum(0) for fold in range(FOLDS)])
    classes = np.arange(totals.shape[1])
    right = totals[:, classes, classes]
    with np.errstate(invalid="ignore"):
        ious = right / (totals.sum(2) + totals.sum(1)[:, classes] - right)
    return np.nanmean(ious, 1).std(ddof=1)


def annealed_with(extra):
    """Annealing that also balances the sum over a fold of `extra(counts)`."""

    def method(counts, seed):
        units = Units.of(counts, dict.fromkeys(map(str, range(FOLDS)), 1 / FOLDS))
        columns = extra(counts).astype(float)
        columns = columns[:, columns.std(0) > 0]
        columns = 0.3 * (columns - columns.mean(0)) / columns.std(0)
        return anneal(
            units, np.hstack([share_features(units), columns]), np.random.default_rng(seed)
        )

    return method


def spread():
    """No method sees a prediction. DAVIS played no part in the design of `similarity`."""

    def built_in(**options):
        return lambda counts, seed: split(counts, FOLDS, seed=seed, **options)

    methods = {
        "random": built_in(method="random"),
        "ips": built_in(method="ips"),
        "wdes": built_in(method="wdes"),
        "wdes on LWD": built_in(method="wdes", objective="lwd"),
        "anneal": built_in(),
        "anneal, and class presence": annealed_with(lambda counts: counts > 0),
        "anneal, and region sizes": annealed_with(lambda c: np.hstack([c**0.5, c**2])),
        "anneal on similarity": built_in(objective="similarity"),
    }
    for dataset, confusions, seeds, names in [
        ("CamVid", camvid_confusions(), SPREAD_SEEDS, methods),
        ("DAVIS, OSVOS", davis_confusions(), 20, ("random", "anneal", "anneal on similarity")),
    ]:
        print(f"{dataset}: SD of mIoU between folds in points, mean of {seeds} seeds ± its error")
        counts = confusions.sum(2).astype(float)
        for name in names:
            values = [
                100 * spread_of_miou(confusions, methods[name](counts, s)) for s in range(seeds)
            ]
            print(f"  {name}: {np.mean(values):.2f} ± {np.std(values, ddof=1) / seeds**0.5:.2f}")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for part in (published, balance, peers, wdes, scale, places, spread):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
