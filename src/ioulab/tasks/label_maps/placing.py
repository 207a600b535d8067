"""Masks derived from stored ones: aligned predictions, and true tiles without their overlaps."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ioulab.array_types import Flags
from ioulab.config.source import Source
from ioulab.counting.runs import NO_PREDICTION, Runs
from ioulab.digests import digest_texts, versioned
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.job.job import TRUTH, Job, Side, side_name
from ioulab.ordering import in_natural_order
from ioulab.readers.grids import facts_of, with_facts
from ioulab.readers.layouts.assembled import Assembled, MaskListing, Opener
from ioulab.readers.maps.grid import (
    MapGrid,
    doubt_about_twins,
    grid_on_map,
    grids_meeting,
    later_neighbours,
    share_beyond,
)
from ioulab.readers.maps.mosaic import Placed, read_mosaic, read_uncovered, span_under
from ioulab.readers.pairing import pair_samples
from ioulab.readers.projections import need_geo_extra
from ioulab.readers.raster import Mask
from ioulab.readers.source_file import Entry, SourceFile, refused
from ioulab.store.manifests import Manifest
from ioulab.store.masks import StoredMask, read_all
from ioulab.store.parts import PartReader
from ioulab.tasks.label_maps.ingested import Ingested

# Raise this when the same masks would be placed otherwise.
VERSION = 1
_OR_BY_PLACE = " To pair the pieces of one map by place, declare 'layout: tiles' for the truth."
_LEAST_SHARE_MENTIONED = 0.001


@dataclass(frozen=True, slots=True, kw_only=True)
class PlacedMask(Assembled):
    """A mosaic of some stored tiles on a grid.

    If it `yields`, it is the first tile alone, void wherever one of the others has data.
    """

    store: str
    grid: str
    tiles: Mapping[str, StoredMask] = field(repr=False)  # by id, in their order
    spans: Sequence[range] = field(repr=False)  # for each tile, the grid's rows that it may cover
    yields: bool

    @classmethod
    def of(
        cls, name: str, store: str, grid: str, tiles: Mapping[str, StoredMask], yields: bool = False
    ) -> "PlacedMask":
        contents = (text for t in tiles.values() for text in (t.stamp, t.digest, t.grid))
        as_file = name, name, 0, 0.0, digest_texts([versioned(grid, VERSION), *contents])
        target = grid_on_map(name, grid)
        spans = [span_under(target, _place(tile))[0] for tile in tiles.values()]
        return cls(*as_file, store=store, grid=grid, tiles=tiles, spans=spans, yields=yields)

    def mask(self, source: Source, open_part: Opener) -> Mask:
        parts = _shared_reader(self.store)
        return self.assembled(lambda id_, start, stop: self.tiles[id_].read(parts, start, stop))

    def assembled(self, read_tile: Callable[[str, int, int], Runs]) -> Mask:
        """`read_tile` gives some rows of the tile of an id."""
        target = grid_on_map(self, self.grid)

        def read(start: int, stop: int) -> Runs:
            near = [
                Placed(_place(tile), functools.partial(read_tile, id_))
                for (id_, tile), span in zip(self.tiles.items(), self.spans, strict=True)
                if span.start < stop and start < span.stop
            ]
            if self.yields:
                return read_uncovered(near[0], near[1:], start, stop)
            return read_mosaic(target, near, start, stop)

        notes = dict.fromkeys(note for tile in self.tiles.values() for note in tile.notes)
        return Mask(target.shape, read, self.grid, windowed=True, notes=tuple(notes))


# Neighbouring samples need the same parts, which are named by their content.
_shared_reader = functools.lru_cache(maxsize=1)(PartReader)


def needs_placing(job: Job, side: Side) -> bool:
    if side is TRUTH:
        return job.dataset.truth.layout == "tiles"
    return isinstance(side, str) and job.dataset.align is not None


def refuse_unplaceable(job: Job, side: Side, listing: MaskListing) -> None:
    need_geo_extra("layout: tiles" if side is TRUTH else "--align truth")
    if any(isinstance(entry, StoredMask) for entry in listing.entries.values()):
        cause = "arrives in batches, which cannot be aligned"
        raise input_error(side_name(side), cause, "give files, or a mapping of xarray arrays.")


def without_overlaps(files: Ingested) -> MaskListing:
    """Each tile of the truth, void wherever a later one has data."""
    tiles = _every_tile(files)
    places = _places(tiles)
    later = later_neighbours(places)
    entries: dict[str, Entry] = {
        id_: PlacedMask.of(
            *(tile.file, files.store.location, with_facts(tile.grid, is_tile=True)),
            {tile_id: tiles[tile_id] for tile_id in (id_, *later[id_])},
            yields=True,
        )
        for id_, tile in tiles.items()
    }
    note = "The truth's tiles overlap. Shared ground is scored once, in the last tile by name."
    note += doubt_about_twins(places.values(), "give each a prediction of its own name.")
    return MaskListing(entries, [note] * any(later.values()))


def aligned(job: Job, model: Side, files: Ingested, truth: Ingested) -> MaskListing:
    """The prediction for each truth, on its grid. They pair by name, and tiles by place."""
    refuse(problem for problems in truth.unreadable.values() for problem in problems)
    truths, source = read_all(truth.store), job.source(model)
    pairing = pair_samples(truths, files.sample_ids)
    has_tiles = any(facts_of(mask.grid).get("is_tile") for mask in truths.values())
    if source.layout == "tiles" or has_tiles or (len(truths) == 1 and not pairing.matches):
        return _by_place(source, files, truths)
    refuse(
        Problem(f"{source.path}: {p.subject}", p.cause, p.remedy + _OR_BY_PLACE)
        for p in pairing.problems
    )
    predictions, entries = read_all(files.store), dict[str, Entry]()
    for true_id, id_ in pairing.matches.items():
        try:
            refuse(files.unreadable.get(id_, ()))
            entries[id_] = _by_name(files.store.location, id_, predictions[id_], truths[true_id])
        except InputError as error:
            fault = error.problems[0]
            entries[id_] = refused(SourceFile(id_, fault.subject, 0, 0.0, ""), fault)
    pairs = [
        (predictions[id_], [truths[true_id]])
        for true_id, id_ in pairing.matches.items()
        if isinstance(entries[id_], PlacedMask)
    ]
    return MaskListing(entries, [*pairing.warnings, *_beyond_truth(pairs)])


def has_data(store: Manifest) -> Flags:
    """Whether each of a store's masks, in its order, has any pixel with data."""
    masks = read_all(store).values()
    return np.array([(mask.histogram[:, 0] != NO_PREDICTION).any() for mask in masks], bool)


def _by_name(store: str, sample_id: str, prediction: StoredMask, truth: StoredMask) -> Entry:
    target, place = _place(truth), _place(prediction)
    _check_systems(prediction.file, [target, place])
    if not grids_meeting([target], [place])[0]:
        raise _elsewhere(prediction.file, truth.file)
    return PlacedMask.of(prediction.file, store, _grid_for(truth), {sample_id: prediction})


def _by_place(source: Source, files: Ingested, truths: Mapping[str, StoredMask]) -> MaskListing:
    tiles = _every_tile(files)
    ids, places, targets = list(tiles), _places(tiles), list(_places(truths).values())
    _check_systems(source.path, [*targets, *places.values()])
    met = grids_meeting(targets, list(places.values()))
    if not any(met):
        raise _elsewhere(source.path, "the truth")
    name = next(iter(tiles.values())).file if len(tiles) == 1 else source.path
    entries: dict[str, Entry] = {
        id_: PlacedMask.of(
            name,
            files.store.location,
            _grid_for(truth),
            {ids[at]: tiles[ids[at]] for at in meeting},
        )
        for (id_, truth), meeting in zip(truths.items(), met, strict=True)
    }
    note = "The predicted tiles overlap. The last by name that has data there gives each pixel."
    note += doubt_about_twins(places.values(), "give each as a model of its own.")
    under: list[list[StoredMask]] = [[] for _ in tiles]
    for truth, meeting in zip(truths.values(), met, strict=True):
        for at in meeting:
            under[at].append(truth)
    beyond = _beyond_truth(list(zip(tiles.values(), under, strict=True)))
    return MaskListing(entries, [*[note] * any(later_neighbours(places).values()), *beyond])


def _beyond_truth(pairs: Sequence[tuple[StoredMask, Sequence[StoredMask]]]) -> Iterator[str]:
    """Warn of predicted ground without truth. Each prediction comes with the truths it meets."""
    pixels = [math.prod(prediction.shape) for prediction, _ in pairs]
    shares = [share_beyond(_place(mask), list(map(_place, truths))) for mask, truths in pairs]
    if pairs and (share := np.average(shares, weights=pixels)) >= _LEAST_SHARE_MENTIONED:
        yield f"{share:.1%} of the prediction's extent lies beyond the truth's, and is left out."


def _grid_for(truth: StoredMask) -> str:
    return with_facts(truth.grid, is_aligned=True)


def _every_tile(files: Ingested) -> dict[str, StoredMask]:
    """In natural order. An unreadable tile is an error, since its place on the map is unknown."""
    refuse(problem for problems in files.unreadable.values() for problem in problems)
    tiles = read_all(files.store)
    return {id_: tiles[id_] for id_ in in_natural_order(tiles)}


def _place(mask: StoredMask) -> MapGrid:
    return grid_on_map(mask.file, mask.grid, mask.shape)


def _places(masks: Mapping[str, StoredMask]) -> dict[str, MapGrid]:
    return {id_: _place(mask) for id_, mask in masks.items()}


def _check_systems(subject: str, places: Sequence[MapGrid]) -> None:
    if len({place.system is None for place in places}) > 1:
        raise input_error(
            subject,
            "cannot be aligned, since only some of it and its truth name their coordinate system",
            "give every file its system, as with gdal_edit -a_srs.",
        )


def _elsewhere(prediction: str, truth: str) -> InputError:
    remedy = "check that both name their coordinate systems rightly."
    return input_error(prediction, f"shares no ground with {truth}", remedy)
