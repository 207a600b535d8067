"""What a split needs to know, from a job's truth, a store, or a table of counts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ioulab.errors import InputError, input_error
from ioulab.labels.space import describe_raw
from ioulab.ordering import natural_key
from ioulab.readers.class_counts import COUNT_TABLE_EXTENSIONS, read_class_counts
from ioulab.readers.naming import folded
from ioulab.readers.samples import describe_samples
from ioulab.splits.census import Census, Footprint
from ioulab.splits.counts import tally
from ioulab.stages.arguments import build_config
from ioulab.stages.job import TRUTH, Job, Side, remembered
from ioulab.stages.pipeline import single_job
from ioulab.stages.samples import sample_info
from ioulab.stages.tasks import TruthClasses, task_of
from ioulab.store.folder import read_file
from ioulab.store.group import DamagedStoreError
from ioulab.store.masks import MaskStore

# What a table of counts can make use of.
_TABLE_SETTINGS = {"group", "manifest", "ignore", "cluster", "encoding"}


@remembered
def take_census(job: Job) -> Census:
    if job.dataset.task == "semantic":
        return _census_of_masks(job)
    return replace(_census(job, task_of(job).truth_classes(job)), counts_objects=True)


def census_of_source(source: Any, settings: Mapping[str, Any]) -> Census:
    """`settings` are the keys of a dataset, as `ioulab.evaluate` takes them."""
    config, arrays = build_config(source, {}, settings)
    (dataset,) = config.datasets.values()
    path, is_semantic = dataset.truth.path, dataset.task == "semantic"
    if is_semantic and path.lower().endswith(COUNT_TABLE_EXTENSIONS):
        if unused := [k for k, v in settings.items() if v and k not in _TABLE_SETTINGS]:
            raise input_error(unused[0], "does not apply to a table of counts", "leave it out.")
        return _census_of_table(
            path, dataset.group, dataset.manifest, settings.get("ignore"), dataset.encoding
        )
    with single_job(config, arrays=arrays) as job:
        if store := is_semantic and not arrays and _mask_store_at(path):
            job = _JobOnStore(config, job.name, job.out, store, job.runner, is_ingested=True)
        return take_census(job)


@dataclass(frozen=True, eq=False)
class _JobOnStore(Job):
    """A job whose truth is the one store at `stores`."""

    def store(self, side: Side, table: str) -> str:
        return self.stores


def _mask_store_at(path: str) -> str | None:
    """The mask store that a path names, directly or as the output folder that holds it."""
    for location in (path, f"{path}/truth/masks.zarr", f"{path}/masks.zarr"):
        if read_file(f"{location}/parts/zarr.json") is None:
            continue
        try:
            if MaskStore.load(location).is_complete:
                return location
        except DamagedStoreError:
            pass
        raise input_error(location, "is damaged or incomplete", "split the masks themselves.")
    return None


def _census_of_masks(job: Job) -> Census:
    from ioulab.stages.label_maps import ingest, truth_classes

    try:
        truth = truth_classes(job)
    except InputError as error:
        if job.dataset.classes or [problem.subject for problem in error.problems] != ["classes"]:
            raise
        truth = _values_as_classes(ingest(job, TRUTH).store, job)
    masks = ingest(job, TRUTH).store.masks
    # Masks of one value, such as empty ones, are identical by nature and show no leak.
    digests = {sample: mask.digest for sample, mask in masks.items() if len(mask.histogram) > 1}
    footprints = {sample: _footprint(mask.grid) for sample, mask in masks.items() if mask.grid}
    on_maps = {sample: place for sample, place in footprints.items() if place}
    return replace(_census(job, truth), digests=digests, footprints=on_maps)


def _values_as_classes(store: MaskStore, job: Job) -> TruthClasses:
    """Unlike a score, a split needs no names: each colour or grey can be a class of its own."""
    masks = store.masks.values()
    void = [value for value in job.dataset.ignore if isinstance(value, int)]
    values, counts = tally((tuple(mask.histogram.T) for mask in masks), void)
    names = [describe_raw(value) for value in values.tolist()]
    return TruthClasses(
        list(store.masks), names, counts.astype(np.int64), [m.digest for m in masks]
    )


def _census(job: Job, truth: TruthClasses) -> Census:
    if not truth.sample_ids:
        raise input_error(job.dataset.truth.path, "has no sample to split", "add the truth.")
    info = sample_info(job, truth.sample_ids)
    return Census(
        truth.sample_ids,
        truth.class_names,
        truth.counts.astype(float),
        info.groups if info.groups_declared else None,
        dict(zip(truth.sample_ids, truth.digests, strict=True)),
    )


def _footprint(grid: str) -> Footprint | None:
    """Scans have grids too, but two patients at the same place in a scanner are no leak."""
    place = json.loads(grid)
    if place.get("space") != "map" or len(place["edges"]) != 2:
        return None
    (x, y), (across, up) = place["centre"], np.abs(place["edges"]).sum(0) / 2
    return place["system"] or "", x - across, y - up, x + across, y + up


def _census_of_table(
    path: str, group: str | None, manifest: str | None, ignore: Any, encoding: str | None
) -> Census:
    table = read_class_counts(path, None if manifest else group, encoding)
    groups = table.groups
    if manifest or (group and not table.is_grouped_by(group)):
        info = describe_samples(table.ids, group, manifest, encoding)
        groups = info.groups if info.groups_declared else groups
    names, counts = table.class_names, table.counts
    if ignore is not None:
        ignored = {folded(str(name)) for name in np.atleast_1d(ignore)}
        kept = [column for column, name in enumerate(names) if folded(name) not in ignored]
        if len(names) - len(kept) < len(ignored) or not kept:
            cause = f"must name some, but not all, of the columns of {path}"
            raise input_error("ignore", cause, f"choose among {', '.join(names[:30])}.")
        names, counts = [names[column] for column in kept], counts[:, kept]
    # Sorting makes the folds independent of the order of the rows.
    order = sorted(range(len(table.ids)), key=lambda row: natural_key(table.ids[row]))
    return Census(table.ids, names, counts, groups).take(order)
