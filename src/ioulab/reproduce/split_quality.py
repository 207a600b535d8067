"""The quality of folds over several seeds, as a protocol."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.api.arguments import build_config
from ioulab.array_types import Floats
from ioulab.config.claim import Claim, SplitProtocol
from ioulab.config.cluster import Cluster
from ioulab.config.split import Method
from ioulab.errors import input_error
from ioulab.execution.runner import Runner
from ioulab.pipeline.run import single_job
from ioulab.pipeline.tasks import task_of
from ioulab.readers.class_counts import COUNT_TABLE_EXTENSIONS, read_class_counts
from ioulab.reproduce.measured import Measured, Workspace
from ioulab.splits import measures, split

_MEASURES = {"pld": measures.pixel_label_distance, "lwd": measures.label_wasserstein_distance}


def measure_splits(claim: Claim, workspace: Workspace) -> Measured:
    """Each figure is the mean over the seeds, and its deviation that of a single run.

    For a ratio such as wdes/random, the figure is the ratio of the two means, and the deviation
    is that of the ratios of single runs.
    """
    assert claim.split is not None
    methods = list(dict.fromkeys(method for name in claim.figures for method in name.split("/", 1)))
    runs_of = _run_methods(methods, claim.split, workspace.cluster)
    values, deviations = {}, {}
    for name in claim.figures:
        method, _, baseline = name.partition("/")
        runs = runs_of[method]
        divisors = runs_of[baseline] if baseline else np.ones_like(runs)
        with np.errstate(divide="ignore", invalid="ignore"):
            means, spreads = runs.mean(0) / divisors.mean(0), (runs / divisors).std(0, ddof=1)
        for measure, mean, spread in zip(_MEASURES, means, spreads, strict=True):
            is_defined = np.isfinite(mean + spread)
            values[name, measure] = float(mean) if is_defined else None
            deviations[name, measure] = float(spread) if is_defined else 0.0
    return Measured(values, deviations)


def _run_methods(
    methods: Sequence[Any], protocol: SplitProtocol, cluster: Cluster
) -> dict[str, Floats]:
    """For each method, the quality of its folds by seed and measure."""
    names, tables = zip(
        *(_class_counts(s, protocol, cluster) for s in protocol.sources), strict=True
    )
    if any(classes != names[0] for classes in names):
        raise input_error("split.sources", "differ in their classes", "declare the classes.")
    counts = np.concatenate(tables)
    calls = [
        functools.partial(_quality, counts, protocol.folds, method, seed)
        for method, seed in itertools.product(methods, range(protocol.seeds))
    ]
    with Runner(cluster) as runner:
        qualities = np.reshape(runner.map("split", calls), (len(methods), protocol.seeds, -1))
    return dict(zip(methods, qualities, strict=True))


def _class_counts(
    source: str, protocol: SplitProtocol, cluster: Cluster
) -> tuple[list[str], NDArray[np.number]]:
    if source.lower().endswith(COUNT_TABLE_EXTENSIONS):
        table = read_class_counts(source)
        return table.class_names, table.counts
    settings = protocol.model_dump(
        exclude={"sources", "suffix", "folds", "seeds"}, exclude_unset=True
    )
    truth = {"path": source, "suffix": protocol.suffix}
    config, _ = build_config(truth, {}, {**settings, "cluster": cluster})
    with single_job(config) as job:
        census = task_of(job).truth_classes()
    return list(census.class_names), census.counts


def _quality(counts: NDArray[np.number], folds: int, method: Method, seed: int) -> list[float]:
    totals = measures.fold_totals(counts, split(counts, folds, method=method, seed=seed))
    return [float(measure(totals)) for measure in _MEASURES.values()]
