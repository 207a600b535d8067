"""What a split outside a workflow needs to know: from masks, a store, or a table of counts."""

import contextlib
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ioulab.api.arguments import build_config
from ioulab.config.project import Dataset
from ioulab.config.split import Split
from ioulab.errors import input_error
from ioulab.ordering import natural_key
from ioulab.pipeline.run import single_job
from ioulab.pipeline.split_inputs import census_for_split
from ioulab.readers.class_counts import COUNT_TABLE_EXTENSIONS, read_class_counts
from ioulab.readers.manifest_columns import describing_columns
from ioulab.readers.naming import folded
from ioulab.readers.samples import describe_samples
from ioulab.splits.census import Census
from ioulab.store.folder import exists
from ioulab.store.manifests import Manifest
from ioulab.store.masks import KIND, StoredMask, read_all
from ioulab.store.parts import PARTS_FOLDER
from ioulab.store.variables import DamagedStoreError
from ioulab.tasks.label_maps.truth import census_of_masks
from ioulab.tasks.registry import reads_label_maps, task_for

# What a table of counts can make use of.
_TABLE_SETTINGS = {"group", "manifest", "ignore", "cluster", "encoding"}


def census_of_source(source: Any, settings: Mapping[str, Any], split: Split) -> Census:
    """`settings` are the keys of a dataset, as `ioulab.evaluate` takes them."""
    config, arrays = build_config(source, {}, settings)
    ((name, dataset),) = config.datasets.items()
    path, is_semantic = dataset.truth.path, reads_label_maps(dataset)
    if is_semantic and path.lower().endswith(COUNT_TABLE_EXTENSIONS):
        if unused := [k for k, v in settings.items() if v and k not in _TABLE_SETTINGS]:
            raise input_error(unused[0], "does not apply to a table of counts", "leave it out.")
        return _census_of_table(dataset, settings.get("ignore"), split)
    if not is_semantic and dataset.detection.subset is None:
        # An evaluation takes a YOLO dataset's `val`, but a new split is of all its images.
        detection = dataset.detection.model_copy(update={"subset": "all"})
        datasets = {name: dataset.model_copy(update={"detection": detection})}
        config = config.model_copy(update={"datasets": datasets})
    with single_job(config, arrays=arrays) as job:
        masks = _stored_masks_at(path) if is_semantic and not arrays else None
        census = census_of_masks(job, masks) if masks else task_for(job).census()
    return census_for_split(census, split, dataset.manifest, dataset.encoding)


def _stored_masks_at(path: str) -> dict[str, StoredMask] | None:
    """The masks of the store at `path`, or of the truth's store in that output folder."""
    for location in (path, f"{path}/truth/masks.zarr", f"{path}/masks.zarr"):
        store = Manifest.read(location, KIND)
        if store is None and not exists(f"{location}/{PARTS_FOLDER}"):
            continue
        with contextlib.suppress(DamagedStoreError):
            if store and store.facts.get("complete"):
                return read_all(store)
        if store or location.endswith(".zarr"):
            raise input_error(location, "is damaged or incomplete", "split the masks themselves.")
    return None


def _census_of_table(dataset: Dataset, ignore: Any, split: Split) -> Census:
    """Without a manifest, the table's own columns may hold the groups, places and balance."""
    path, encoding = dataset.truth.path, dataset.encoding
    group, manifest = dataset.group, dataset.manifest
    table = read_class_counts(
        path, None if manifest else group, encoding, partial(describing_columns, settings=split)
    )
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
    census = Census(table.ids, names, counts, groups).take(order)
    is_its_manifest = table.describes_samples or split.balance or split.coordinates
    return census_for_split(
        census, split, manifest or (path if is_its_manifest else None), encoding
    )
