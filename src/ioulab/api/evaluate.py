"""`ioulab.evaluate`."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from ioulab.api.arguments import IN_BATCHES, build_config, implied_task, name_models
from ioulab.api.batches import Batches
from ioulab.config.cluster import Cluster
from ioulab.config.validation import validate
from ioulab.job.job import INSTANCES, TRUTH, Side
from ioulab.pipeline.run import run_pipeline
from ioulab.readers.arrays_in_memory import first_sample
from ioulab.readers.swapped import warn_if_swapped
from ioulab.results import Results


def evaluate(
    truth: Any,
    prediction: Any = None,
    *,
    classes: Any = None,
    ignore: Any = None,
    out: str | os.PathLike[str] | None = None,
    folds: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    batched: bool | None = None,
    performance_report: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Results:
    """Score predictions against the truth under every convention that applies.

    Args:
        truth: A path; an array (NumPy, PyTorch, or lazy xarray or Dask); a list of arrays; or a
            mapping from sample id to array. For objects, a dictionary of `boxes` or `masks`,
            `labels` and `scores` may stand for each array.
            Or a generator of batches in any of these forms, of which only one is held at a time.
        prediction: The same, or for several models a list of paths or a mapping from name.
            Without it, `truth` is an iterable of `(truth, prediction)` or `(truth, prediction,
            ids)`, such as a generator over a DataLoader.
        classes: Their number, a preset, a table file, or a list of names.
        ignore: The void value, or several.
        out: A folder that keeps the stores, results and report. A second call reuses it.
        folds: A fold file; scores are then also given for each fold.
        workers: How many threads to use. The default is one for each core.
        scheduler: The address of a Dask scheduler to use in place of threads.
        batched: Whether the first axis of an array counts samples. By default it does from three
            axes up, so pass False for a single volume.
        performance_report: An HTML file for Dask's report of every task. Only a cluster makes one,
            so local processes are used in place of threads.
        settings: Any key of a dataset in the config file, such as `binary`, `group` or `task`;
            `cluster`, `conventions`, `stores` or `uncertainty`; or `truth_options` and
            `prediction_options`, which say how to read a side, as in `{"threshold": 0.5}`.

    Raises:
        InputError: Listing every file or setting that is at fault.

    >>> import ioulab
    >>> results = ioulab.evaluate([[0, 0, 1, 1]], [[0, 1, 1, 1]], classes=2)
    >>> scores = results.scores["prediction"]
    >>> round(scores["dataset"], 4), round(scores["foreground-dataset"], 4)
    (0.5833, 0.6667)
    """
    if (workers, scheduler, performance_report) != (None, None, None):
        settings["cluster"] = _cluster_settings(
            settings.get("cluster"), workers, scheduler, performance_report
        )
    if folds is not None:
        settings["splits"] = {"folds": {"file": folds}, **settings.get("splits", {})}
    settings = {"output": out, **settings, "classes": classes, "ignore": ignore}
    sides: dict[Side, Any] = {TRUTH: truth, INSTANCES: settings.get("instances")}
    if prediction is None:
        batches: Batches | None = Batches.of_pairs(truth, batched)
    else:
        sides.update(name_models(truth, prediction).items())
        iterators = {side: value for side, value in sides.items() if isinstance(value, Iterator)}
        batches = Batches.of_sides(iterators, batched) if iterators else None
    sides |= batches.first if batches else {}
    settings.setdefault("task", implied_task(sides.values()))
    _warn_if_sides_swapped(sides, settings.get("truth_options") or {})
    sides |= dict.fromkeys(batches.sides if batches else (), IN_BATCHES)
    models = {side: value for side, value in sides.items() if isinstance(side, str)}
    settings["instances"] = sides[INSTANCES]
    config, arrays = build_config(sides[TRUTH], models, settings, batched)
    return run_pipeline(config, batches, arrays=arrays)


def _warn_if_sides_swapped(sides: Mapping[Side, Any], truth_options: Mapping[str, Any]) -> None:
    predictions = (first_sample(value) for side, value in sides.items() if isinstance(side, str))
    warn_if_swapped(first_sample(sides[TRUTH]), next(predictions, None), truth_options)


def _cluster_settings(
    cluster: Any, workers: int | None, scheduler: str | None, report: Any
) -> dict[str, Any]:
    """A cluster in any of its forms, with the arguments that override it."""
    given = validate(Cluster, cluster or {}, lambda keys: ".".join(map(str, ("cluster", *keys))))
    settings = given.model_dump(exclude_unset=True)
    if workers is not None:
        settings["workers"] = workers
    if scheduler is not None:
        settings |= {"kind": "scheduler", "address": scheduler}
    if report is not None:
        settings["performance_report"] = report
        if settings.get("kind", "threads") == "threads":
            settings["kind"] = "local"
    return settings
