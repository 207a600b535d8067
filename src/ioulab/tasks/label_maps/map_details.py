"""What is said of maps besides their scores: areas, what was left out, and spatial blocks."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ioulab.array_types import Flags
from ioulab.config.spacing import Length
from ioulab.conventions.label_maps import LabelMapScorer
from ioulab.counting.runs import NO_PREDICTION, VOID
from ioulab.counting.tables import Rows, SampleTable, offsets_of
from ioulab.counting.tiles import add_rows, summed_by
from ioulab.errors import input_error, refuse
from ioulab.job.job import TRUTH, Job, remembered
from ioulab.job.locks import exclusive
from ioulab.labels.space import LabelSpace
from ioulab.measures import LabelPairs
from ioulab.readers.grids import facts_of
from ioulab.readers.maps.areas import pixel_areas
from ioulab.readers.maps.grid import MapGrid, map_grid
from ioulab.store.masks import StoredMask, read_all, read_masks
from ioulab.store.tables import read_rows
from ioulab.tasks.label_maps.ground import AREA_UNITS_IN_A_SQUARE_METRE, Ground
from ioulab.tasks.label_maps.ingest import ingest
from ioulab.tasks.label_maps.pairing import pair_with_truth
from ioulab.tasks.label_maps.tables import update_table

# Fewer blocks give a noisy interval. Smaller ones resemble their neighbours, and give a narrow one.
_USUAL_BLOCKS, _FEWEST_BLOCKS, _MOST_BLOCKS = 64, 16, 2**16
_SHORTEST_USUAL_SIDE = 64
_COLUMNS = (*Ground.merge_keys, "count", "area")
_POOLING_KEYS = (*Ground.merge_keys, "has_area")


class _Map(NamedTuple):
    mask: StoredMask
    grid: MapGrid


def are_maps(job: Job) -> bool:
    """Whether every true mask is georeferenced. This reads the whole index."""
    return all(map(_as_map, read_all(ingest(job, TRUTH).store).values()))


def map_details(job: Job, model: str, space: LabelSpace) -> dict[str, Any]:
    """The `map` entry of a model's details. Empty unless the truth is georeferenced."""
    if (first := _first_map(job)) is None:
        return {}
    rows = _ground_counts(job, model)
    is_labelled, is_scored = _labelled_and_scored(rows, space)
    has_areas = bool(rows["has_area"].all())
    square_metres = rows["area"] / AREA_UNITS_IN_A_SQUARE_METRE
    details = {
        "burn": facts_of(first.mask.grid).get("burn"),
        "block_pixels": _block_side(job) or None,
        "areas": _class_areas(rows, is_scored, space) if has_areas else None,
        "left_out": None,
    }
    if job.dataset.align:
        is_left_out = is_labelled & ~is_scored
        pixels = int(rows["count"][is_left_out].sum())
        with_uncovered = pair_with_truth(job, model, True)
        details["left_out"] = {
            "pixels": pixels,
            "share": pixels / max(1, int(rows["count"][is_labelled].sum())),
            "area": math.fsum(square_metres[is_left_out]) if has_areas else None,
            "samples": len(with_uncovered.sample_ids) - len(pair_with_truth(job, model).sample_ids),
        }
    return {"map": details}


def map_warnings(job: Job) -> Iterator[str]:
    if job.dataset.block_size and not _block_side(job):
        yield "block_size is not used, since the truth is not a single georeferenced scene."
    if job.dataset.error_raster and job.is_scratch:
        yield "No error raster is written, since there is no output folder; give one with --out."


def block_scorer(job: Job, model: str, space: LabelSpace) -> LabelMapScorer | None:
    """For a single scene, a scorer whose samples are its blocks, with the scores that pool them."""
    if not _block_side(job):
        return None
    rows = _ground_counts(job, model)
    _, is_scored = _labelled_and_scored(rows, space)
    blocks, sizes = np.unique(rows["block"][is_scored], return_counts=True)
    if not len(blocks):
        return None
    pairs = {name: rows[name][is_scored] for name in ("truth", "prediction", "count")}
    return LabelMapScorer(
        list(map(str, blocks.tolist())),
        ["scene"] * len(blocks),
        space,
        {LabelPairs.name: SampleTable(offsets_of(sizes), pairs)},
        job.config.conventions,
        pooled=True,
        headline=job.dataset.headline,
    )


@remembered
def _first_map(job: Job) -> _Map | None:
    store = ingest(job, TRUTH).store
    return _as_map(next(iter(read_masks(store.location, store.shards[0].name).values())))


def _as_map(mask: StoredMask) -> _Map | None:
    grid = map_grid(mask.grid)
    return _Map(mask, grid) if grid and grid.shape == mask.shape else None


def _block_side(job: Job) -> int:
    """In pixels. 0 unless the truth is one scene that is large enough to be cut."""
    first, asked = _first_map(job), job.dataset.block_size
    if first is None or len(ingest(job, TRUTH).stored_ids) > 1 or asked == 0:
        return 0
    if asked is None:
        values, pixels = first.mask.histogram.T
        with_data = int(pixels[values != NO_PREDICTION].sum())
        side = max(_SHORTEST_USUAL_SIDE, math.ceil(math.sqrt(with_data / _USUAL_BLOCKS)))
        return side if with_data >= _FEWEST_BLOCKS * _SHORTEST_USUAL_SIDE**2 else 0
    side = _in_pixels(asked, first.grid) if isinstance(asked, Length) else asked
    if (blocks := math.prod(-(-size // side) for size in first.grid.shape)) > _MOST_BLOCKS:
        cause = f"gives {blocks:,} blocks, over the limit of {_MOST_BLOCKS:,}"
        raise input_error("block_size", cause, "choose larger blocks.")
    return side


def _in_pixels(length: Length, grid: MapGrid) -> int:
    if (areas := pixel_areas(grid)) is None:
        cause = f"is {length}, but the size of the truth's pixels on the ground is not known"
        raise input_error("block_size", cause, "give it in pixels, or install the 'geo' extra.")
    return max(1, round((length.converted_to("m") or 0) / math.sqrt(areas.nodes.mean())))


@remembered
def _ground_counts(job: Job, model: str) -> Rows:
    """The `Ground` counts of all samples together, sorted by block."""
    paired = pair_with_truth(job, model, True)
    with exclusive(job.out, job.folder(model)):
        updated = update_table(job, model, Ground(width=_block_side(job)), paired)
        refuse(problem for shard in updated.outcomes for problem in shard.problems)
        table = updated.publish(job)
    calls = [functools.partial(_pooled, table.location, shard.name) for shard in table.shards]
    return add_rows(job.runner.map(f"pool areas {model}", calls), _POOLING_KEYS)


def _pooled(store: str, shard: str) -> Rows:
    rows = read_rows(store, shard, _COLUMNS).columns
    return summed_by({**rows, "has_area": rows["area"] > 0}, _POOLING_KEYS)


def _labelled_and_scored(rows: Rows, space: LabelSpace) -> tuple[Flags, Flags]:
    is_labelled = space.truth.classes(rows["truth"]) != VOID
    return is_labelled, is_labelled & (rows["left_out"] == 0)


def _class_areas(rows: Rows, is_scored: Flags, space: LabelSpace) -> dict[str, list[float]]:
    """For each class, the square metres that are true, predicted, and both."""
    area, classes = rows["area"][is_scored], np.arange(len(space.names))
    sides = (
        (space.truth, rows["truth"][is_scored]),
        (space.prediction, rows["prediction"][is_scored]),
    )
    seen = np.concatenate([labels.classes(raw) for labels, raw in sides])
    totals = np.zeros((3, len(classes)))
    for label in classes if space.overlaps else np.intersect1d(classes, seen):
        true, predicted = (labels.holds(raw, classes == label) for labels, raw in sides)
        totals[:, label] = [area[chosen].sum() for chosen in (true, predicted, true & predicted)]
    square_metres = (totals / AREA_UNITS_IN_A_SQUARE_METRE).tolist()
    return dict(zip(("truth", "predicted", "both"), square_metres, strict=True))
