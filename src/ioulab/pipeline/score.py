"""Score: every model's counts to the results document."""

import importlib.metadata
import logging
import platform
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ioulab.config.project import Model
from ioulab.conventions.presets import with_custom
from ioulab.conventions.roster import Partition
from ioulab.conventions.summary import Entrant, Evaluation, merge_warnings, summarise
from ioulab.document import Document
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.job.job import Job
from ioulab.job.samples import roster_of
from ioulab.ordering import in_natural_order
from ioulab.pipeline.inspection import inspected
from ioulab.pipeline.split import make_splits
from ioulab.pipeline.tasks import task_of
from ioulab.splits.hints import suggested_groups
from ioulab.tasks.counted import Counted
from ioulab.version import __version__

logger = logging.getLogger(__name__)

_LIBRARIES = ("numpy", "numba", "dask", "zarr", "imagecodecs", "pillow")


def count_all(job: Job) -> dict[str, Counted]:
    """Count every model. If the files of any are at fault, raise the faults of all at once."""
    if not job.dataset.models:
        raise input_error(job.name, "has no models", "list their predictions under 'models'.")
    with_custom(job.config.conventions)  # refuses a bad one before any pixel is read
    counted = {}
    problems: list[Problem] = []
    for model in job.dataset.models:
        try:
            counted[model] = task_of(job).count(model)
        except InputError as error:
            problems += error.problems
    refuse(dict.fromkeys(problems))
    return counted


def score(
    job: Job, counted: Mapping[str, Counted], failed: Mapping[str, str] | None = None
) -> Document:
    """The results of the counted models. `failed` says why each other one is absent."""
    roster, sample_warnings = roster_of(job, _all_sample_ids(list(counted.values())))
    logger.info("Scoring %d models on %d samples", len(counted), len(roster.ids))
    splits = make_splits(job)
    folds = {
        name: Partition.of([fold_of.get(sample_id) for sample_id in roster.ids])
        for name, fold_of in splits.folds.items()
    }
    entrants = {model: _entrant(counted[model], job.dataset.models[model]) for model in counted}
    first = next(iter(counted.values()), None)
    input_warnings = merge_warnings({model: counted[model].warnings for model in counted})
    evaluation = Evaluation(
        job.dataset.task,
        first.class_names if first else (),
        first.class_colours if first else (),
        job.config.uncertainty,
        [*job.dataset.warnings, *input_warnings, *sample_warnings, *splits.warnings],
        {
            "name": job.name,
            "failed_models": dict(failed or {}),
            "splits": splits.quality,
            "provenance": _provenance(job, counted),
        },
        suggested_groups=None if roster.groups_declared else suggested_groups(roster.ids),
        headline=job.dataset.headline,
        ranking=job.dataset.ranking,
        region_names=first.scorer.region_names if first else (),
    )
    return inspected(summarise(entrants, replace(roster, folds=folds), evaluation), counted)


def _entrant(counted: Counted, model: Model) -> Entrant:
    blocks = counted.inspector.blocks() if counted.inspector else None
    return Entrant(
        counted.scorer, counted.missing, counted.resized, model.split, counted.missing_as, blocks
    )


def _all_sample_ids(counted: Sequence[Counted]) -> Sequence[str]:
    """In natural order. Usually every model has the same list, which is in that order already."""
    lists = [counts.scorer.sample_ids for counts in counted]
    if counted and counted[0].is_in_natural_order and all(ids == lists[0] for ids in lists):
        return lists[0]
    return in_natural_order({sample_id for ids in lists for sample_id in ids})


def _provenance(job: Job, counted: Mapping[str, Counted]) -> dict[str, Any]:
    """Cluster settings are left out: they cannot change a result, and may hold secrets."""
    first = next(iter(counted.values()), None)
    return {
        "inputs": {
            "truth": first.truth_digest if first else None,
            "models": {model: counted[model].prediction_digest for model in counted},
        },
        "config": job.dataset.model_dump(mode="json", exclude_unset=True),
        "conventions": {
            name: convention.model_dump(mode="json", exclude_unset=True)
            for name, convention in job.config.conventions.items()
        },
        "stores": None if job.stores == str(job.out) else job.stores,
        "versions": {
            "ioulab": __version__,
            "python": platform.python_version(),
            **{name: importlib.metadata.version(name) for name in _LIBRARIES},
        },
    }
