"""The quality of folds over several seeds, as a protocol."""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.api.arguments import build_config
from ioulab.config.claim import Claim, SplitProtocol
from ioulab.config.cluster import Cluster
from ioulab.config.split import Method
from ioulab.errors import input_error
from ioulab.execution.runner import Runner
from ioulab.pipeline.run import single_job
from ioulab.pipeline.tasks import task_of
from ioulab.readers.class_counts import COUNT_TABLE_EXTENSIONS, read_class_counts
from ioulab.reproduce.measured import Measured
from ioulab.splits import measures, split

_MEASURES = {"pld": measures.pixel_label_distance, "lwd": measures.label_wasserstein_distance}


def measure_splits(claim: Claim, cluster: Cluster) -> Measured:
    """A ratio such as wdes/random is that of the means, with the spread of single runs' ratios."""
    protocol = claim.split
    assert protocol is not None
    tables = [_class_counts(source, protocol, cluster) for source in protocol.sources]
    if any(names != tables[0][0] for names, _ in tables):
        raise input_error("split.sources", "differ in their classes", "declare the classes.")
    counts = np.concatenate([table for _, table in tables])
    methods = list({method: None for name in claim.figures for method in name.split("/", 1)})
    trials: list[Any] = list(itertools.product(methods, range(protocol.seeds)))
    with Runner(cluster) as runner:
        calls = [functools.partial(_quality, counts, protocol.folds, trial) for trial in trials]
        rows = runner.map("split", calls)
    by_method = dict(
        zip(methods, np.reshape(rows, (len(methods), protocol.seeds, -1)), strict=True)
    )
    values, deviations = {}, {}
    for name in claim.figures:
        method, _, baseline = name.partition("/")
        runs, divisors = by_method[method], by_method.get(baseline, np.ones((1, 1)))
        with np.errstate(divide="ignore", invalid="ignore"):
            means, spreads = runs.mean(0) / divisors.mean(0), (runs / divisors).std(0, ddof=1)
        for measure, mean, spread in zip(_MEASURES, means, spreads, strict=True):
            is_defined = np.isfinite(mean + spread)
            values[name, measure] = float(mean) if is_defined else None
            deviations[name, measure] = float(spread) if is_defined else 0.0
    return Measured(values, deviations)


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
        found = task_of(job).truth_classes()
    return list(found.class_names), found.counts


def _quality(counts: NDArray[np.number], folds: int, trial: tuple[Method, int]) -> list[float]:
    method, seed = trial
    totals = measures.fold_totals(counts, split(counts, folds, method=method, seed=seed))
    return [float(measure(totals)) for measure in _MEASURES.values()]
