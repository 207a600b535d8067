"""A truth of polygons as a listing of masks, each on the grid of a raster."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ioulab.config.source import POLYGON_SETTINGS, Burn, Source
from ioulab.counting.runs import NO_PREDICTION, Runs
from ioulab.digests import digest_texts, versioned
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.job.job import TRUTH, Job
from ioulab.job.locks import exclusive
from ioulab.labels.names import name_key
from ioulab.ordering import in_natural_order
from ioulab.phrases import some_names
from ioulab.readers.grids import with_facts
from ioulab.readers.layouts.assembled import Assembled, MaskListing, Opener
from ioulab.readers.layouts.numbering import declared_labels
from ioulab.readers.maps.grid import MapGrid, doubt_about_twins, grid_on_map, later_neighbours
from ioulab.readers.maps.layers import Labelling
from ioulab.readers.maps.mosaic import Placed, read_uncovered
from ioulab.readers.masks import name_of, open_raster, open_sample
from ioulab.readers.pairing import pair_samples
from ioulab.readers.projections import need_geo_extra
from ioulab.readers.raster import Mask
from ioulab.readers.source_file import Entry, SourceFile, reading, refused
from ioulab.store.manifests import Manifest
from ioulab.store.masks import StoredMask
from ioulab.store.polygons import KIND
from ioulab.tasks.label_maps.labels import label_space
from ioulab.tasks.label_maps.layers import VERSION, LayerOrder, StoredLayer, TakenIn, take_in


@dataclass(frozen=True, slots=True, kw_only=True)
class _Burned(Assembled):
    layer: StoredLayer = field(repr=False)
    grid: str
    covers: Sequence[MapGrid]  # later tiles, which take the ground that they share with this one
    rule: Burn
    fill: int

    def mask(self, source: Source, open_part: Opener) -> Mask:
        grid = grid_on_map(self, self.grid)
        tile = Placed(grid, functools.partial(self._burn, grid))
        read = functools.partial(read_uncovered, tile, list(map(Placed.footprint, self.covers)))
        return Mask(grid.shape, read, self.grid, True, tuple(self.layer.shard.facts["notes"]))

    def _burn(self, grid: MapGrid, start: int, stop: int) -> Runs:
        with reading(self, "layer for this grid"):
            return self.layer.burn(grid, self.rule, self.fill, start, stop)


def burned(job: Job, vectors: MaskListing, source: Source, rasters: MaskListing) -> MaskListing:
    """The vector files as masks on the grids of `rasters`, which are read as `source` says.

    Each vector file takes the grid of the raster of its name. A single file whose name matches no
    raster is burned on all of them, as the tiles of one map.
    """
    truth = job.dataset.truth
    need_geo_extra(truth.path)
    samples, is_one_map = _samples(job, list(vectors.entries), source, rasters.entries)
    grids = _locate(job, source, {s: rasters.entries[id_] for s, (_, id_) in samples.items()})
    places = {sample: grid_on_map(sample, grid) for sample, grid in grids.items()}
    are_tiles = truth.layout == "tiles" or (is_one_map and not truth.layout and len(samples) > 1)
    covers = later_neighbours(places) if are_tiles else {}
    grids_of: dict[str, list[MapGrid]] = {}
    for sample, (vector, _) in samples.items():
        grids_of.setdefault(vector, []).append(places[sample])
    taken = _take_in_all(job, vectors.entries, grids_of)
    rule, fill = truth.burn or "centre", NO_PREDICTION if truth.fill == "void" else truth.fill or 0
    entries: dict[str, Entry] = {}
    for sample, (vector, _) in samples.items():
        file, layer, outside = taken[vector]
        if isinstance(layer, StoredLayer) and 0 < layer.polygons == outside:
            layer = _lies_elsewhere(file, source)
        if isinstance(layer, Problem):
            entries[sample] = refused(file, layer)
            continue
        grid = with_facts(grids[sample], burn=rule, is_tile=are_tiles)
        later = [places[other] for other in covers.get(sample, ())]
        stamp = digest_texts([layer.shard.inputs, grid, repr((later, fill))])
        location = str(file) if sample == vector else f"{file} on {sample}"
        as_file = file.name, location, file.size, file.modified, stamp
        entries[sample] = _Burned(
            *as_file, layer=layer, grid=grid, covers=later, rule=rule, fill=fill
        )
    gridless = [vector for vector in vectors.entries if vector not in grids_of]
    if job.dataset.missing != "skip":
        entries |= {id_: _without_grid(vectors.entries[id_], source) for id_ in gridless}
    notes = _notes(truth, list(taken.values()), gridless, places if any(covers.values()) else {})
    return MaskListing(entries, [*vectors.notes, *notes])


def burning_stamp(job: Job, rasters: Sequence[SourceFile]) -> str:
    """A digest of everything besides the vector files that the burned masks depend on."""
    settings = job.dataset.truth.model_dump_json(include=set(POLYGON_SETTINGS))
    stamps = (f"{file} {file.stamp}" for file in rasters)
    rule = versioned(repr(_labelling(job)), VERSION)
    return digest_texts([settings, rule, job.dataset.missing, *stamps])


def _samples(
    job: Job, vectors: Sequence[str], source: Source, rasters: Mapping[str, Any]
) -> tuple[dict[str, tuple[str, str]], bool]:
    """The vector file and the raster of each sample, and whether one file serves every raster."""
    pairing = pair_samples(vectors, rasters)
    if len(vectors) > 1 or (pairing.matches and len(rasters) > 1):
        refuse(Problem(f"{source.path}: {p.subject}", p.cause, p.remedy) for p in pairing.problems)
        return {vector: (vector, raster) for vector, raster in pairing.matches.items()}, False
    ids = in_natural_order(rasters)
    # One file pairs with one file whatever their names, so the id need not be a model's.
    is_one_file = name_of(rasters[ids[0]], source, "") == source.path
    return {vectors[0] if is_one_file else id_: (vectors[0], id_) for id_ in ids}, True


def _locate(job: Job, source: Source, rasters: Mapping[str, Any]) -> dict[str, str]:
    chunks = job.runner.chunks(list(rasters.items()))
    calls = [functools.partial(_grids_of, source, chunk) for chunk in chunks]
    grids = [grid for chunk in job.runner.map("locate", calls, reads=source.path) for grid in chunk]
    refuse(grid for grid in grids if isinstance(grid, Problem))
    return dict(zip(rasters, map(str, grids), strict=True))


def _grids_of(source: Source, rasters: Sequence[tuple[str, Any]]) -> list[str | Problem]:
    grids: list[str | Problem] = []
    for sample_id, raster in rasters:
        raster = raster.examine() if hasattr(type(raster), "examine") else raster
        name = name_of(raster, source, sample_id)
        try:
            if isinstance(raster, StoredMask):
                grid = raster.grid
            elif isinstance(raster, SourceFile) and not isinstance(raster, Assembled):
                grid = open_raster(raster, source)[0].grid  # it may be a photograph, and no mask
            else:
                grid = open_sample(raster, source, name).grid
            grid_on_map(name, grid)
            grids.append(grid)
        except InputError as error:
            grids.append(error.problems[0])
    return grids


def _take_in_all(
    job: Job, files: Mapping[str, Entry], grids_of: Mapping[str, Sequence[MapGrid]]
) -> dict[str, TakenIn]:
    store, labelling = job.store(TRUTH, KIND), _labelling(job)
    with exclusive(job.out, job.folder(TRUTH)):
        before = Manifest.read(store, KIND) or Manifest(store, KIND)
        earlier = {shard.first: shard for shard in before.shards}
        orders = [
            LayerOrder(id_, files[id_], labelling, grids, earlier.get(id_))
            for id_, grids in grids_of.items()
        ]
        calls = [functools.partial(take_in, store, chunk) for chunk in job.runner.chunks(orders)]
        outcomes = job.runner.map(
            "read polygons", calls, reads=job.source(TRUTH).path, writes=store
        )
        taken = [file for of_chunk in outcomes for file in of_chunk]
        shards = [file.layer.shard for file in taken if isinstance(file.layer, StoredLayer)]
        Manifest(store, KIND, shards).publish_alone()
    return dict(zip(grids_of, taken, strict=True))


def _labelling(job: Job) -> Labelling:
    """How polygons' class names become labels: by the truth's `labels`, or else by `classes`."""
    dataset, labels, classes = job.dataset, {}, 2
    if dataset.classes is not None or dataset.binary:
        index = label_space(job, ()).index
        classes = len(index.names)
        if not (dataset.truth_map or isinstance(dataset.classes, int)):
            labels = {name_key(name): index.ids[c] for c, name in enumerate(index.names)}
    truth = dataset.truth
    return Labelling(truth.key, truth.class_field, labels | declared_labels(truth), classes > 2)


def _lies_elsewhere(file: SourceFile, source: Source) -> Problem:
    return Problem(
        str(file),
        f"has no polygon on the ground that {source.path} covers",
        "check that both name their coordinate systems rightly, and that x comes before y.",
    )


def _without_grid(entry: Entry, source: Source) -> SourceFile:
    error = input_error(
        entry,
        f"has no raster of its name in {source.path} to give it a grid",
        "add it, name rasters for every sample in the truth's 'grid', or choose --missing skip.",
    )
    return refused(entry.examine(), error.problems[0])


def _notes(
    truth: Source,
    taken: Sequence[TakenIn],
    gridless: Sequence[str],
    overlapping: Mapping[str, MapGrid],
) -> Iterator[str]:
    if outside := sum(file.outside for file in taken):
        total = sum(file.layer.polygons for file in taken if isinstance(file.layer, StoredLayer))
        yield (
            f"{outside:,} of the {total:,} polygons of {truth.path} lie outside the rasters, and "
            "are left out."
        )
    if gridless:
        yield (
            f"{len(gridless):,} files of {truth.path} have no raster to give them a grid, and are "
            f"left out: {some_names(gridless)}."
        )
    if overlapping:
        remedy = "declare 'layout: file-per-sample' for the truth."
        yield (
            f"The tiles on which {truth.path} is burned overlap. Shared ground is scored once, in "
            f"the last tile by name.{doubt_about_twins(overlapping.values(), remedy)}"
        )
