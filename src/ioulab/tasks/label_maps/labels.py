"""From the raw values in the stores to classes."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ioulab.errors import Problem
from ioulab.job.job import Job
from ioulab.labels.space import LabelMap, LabelSpace, build_label_space, describe_raw
from ioulab.phrases import some_names
from ioulab.readers.classes import declared_table
from ioulab.store.masks import StoredMask, values_in


def label_space(
    job: Job, truth_values: ArrayLike, model: str | None = None, prediction_values: ArrayLike = ()
) -> LabelSpace:
    """The classes, with the maps to them from the truth's raw values and from one model's."""
    return build_label_space(
        job.dataset,
        table=declared_table(job.dataset),
        truth_values=np.asarray(truth_values, np.int64),
        prediction_values=np.asarray(prediction_values, np.int64),
        truth_overlaps=job.dataset.truth.overlaps,
        prediction_overlaps=model is not None and job.source(model).overlaps,
    )


def undeclared_values(masks: Collection[StoredMask], labels: LabelMap) -> Iterator[Problem]:
    values = values_in(masks)
    strays = values[labels.undeclared(values)]
    for mask in masks if len(strays) else ():
        if found := np.intersect1d(mask.histogram[:, 0], strays).tolist():
            yield Problem(
                mask.file,
                f"holds undeclared label values: {some_names(list(map(describe_raw, found)), 8)}",
                "declare them with --classes, --ignore or --binary (the keys of a config have the "
                "same names), or pass --allow-strays to score them by each convention's own rule.",
            )
