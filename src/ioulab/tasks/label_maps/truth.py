"""How much of each class the true masks hold, for splits and checks."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ioulab.errors import InputError, refuse
from ioulab.job.job import Job
from ioulab.labels.space import describe_raw
from ioulab.readers.grids import as_map, facts_of
from ioulab.splits.census import Census, Footprint
from ioulab.splits.counts import tally
from ioulab.store.masks import StoredMask, histograms_of, values_in
from ioulab.tasks.census import census_of
from ioulab.tasks.label_maps.labels import label_space, undeclared_values
from ioulab.tasks.task import TruthClasses


def classes_of_masks(job: Job, by_id: Mapping[str, StoredMask]) -> TruthClasses:
    masks = list(by_id.values())
    space, histograms = label_space(job, values_in(masks)), histograms_of(masks)
    if not job.dataset.allow_strays:
        refuse(undeclared_values(masks, space.truth))
    counts = np.zeros((len(masks), len(space.names)), np.int64)
    if space.truth.overlaps:
        members = np.eye(len(space.names), dtype=bool)
        rows, classes = np.transpose(
            [space.truth.holds(histograms["value"], member) for member in members]
        ).nonzero()
    else:
        mapped = space.truth.classes(histograms["value"]).astype(np.int64)
        rows = np.flatnonzero(mapped >= 0)
        classes = mapped[rows]
    np.add.at(counts, (histograms.sample_of_row[rows], classes), histograms["pixels"][rows])
    return TruthClasses(list(by_id), space.names, counts, [mask.digest for mask in masks])


def census_of_masks(job: Job, masks: Mapping[str, StoredMask]) -> Census:
    try:
        truth = classes_of_masks(job, masks)
    except InputError as error:
        if job.dataset.classes or [problem.subject for problem in error.problems] != ["classes"]:
            raise
        truth = _values_as_classes(job, masks)
    # Masks of one value, such as empty ones, are identical by nature and show no leak.
    digests = {sample: mask.digest for sample, mask in masks.items() if len(mask.histogram) > 1}
    footprints = {sample: _footprint(mask.grid) for sample, mask in masks.items() if mask.grid}
    on_maps = {sample: place for sample, place in footprints.items() if place}
    return replace(census_of(job, truth), digests=digests, footprints=on_maps)


def _values_as_classes(job: Job, masks: Mapping[str, StoredMask]) -> TruthClasses:
    """Unlike a score, a split needs no names: each colour or grey can be a class of its own."""
    void = [value for value in job.dataset.ignore if isinstance(value, int)]
    values, counts = tally((tuple(mask.histogram.T) for mask in masks.values()), void)
    names = [describe_raw(value) for value in values.tolist()]
    digests = [mask.digest for mask in masks.values()]
    return TruthClasses(list(masks), names, counts.astype(np.int64), digests)


def _footprint(grid: str) -> Footprint | None:
    """Only of masks on a map: two patients at the same place in a scanner are no leak.

    An array's x and y may be positions under a microscope, so it must name a coordinate system.
    """
    facts = facts_of(grid)
    place = as_map(facts) if facts.get("space") == "map" or facts.get("system") else None
    if place is None or len(place["edges"]) != 2:
        return None
    (x, y), (across, up) = place["centre"], np.abs(place["edges"]).sum(0) / 2
    return place["system"] or "", x - across, y - up, x + across, y + up
