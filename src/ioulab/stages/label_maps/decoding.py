"""The workers' half of ingest: files in, parts written, only their places sent back."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ioulab.config.source import Source
from ioulab.counting.packing import pack
from ioulab.counting.tables import Rows
from ioulab.counting.tiles import add_rows, tile_spans
from ioulab.digests import digest_texts
from ioulab.errors import InputError, Problem, input_error
from ioulab.readers.masks import open_sample
from ioulab.store.masks import StoredMask
from ioulab.store.parts import PartWriter, Tile


class Request(NamedTuple):
    """A file or array to store: all of it, or a range of its tiles."""

    name: str
    stamp: str
    content: Any
    tiles: range | None = None


class Decoded(NamedTuple):
    """Some tiles of a mask. With none, the mask is large enough to share among tasks."""

    shape: tuple[int, ...]
    grid: str
    digests: Sequence[str] = ()
    histograms: Sequence[Rows] = ()
    tiles: Sequence[Tile] = ()
    notes: tuple[str, ...] = ()


Outcome = StoredMask | Decoded | list[Problem]


def decode_chunk(store: str, source: Source, requests: Sequence[Request]) -> list[Outcome]:
    """A request for a whole mask gives its index entry, unless the mask is to be shared."""
    writer = PartWriter(store)
    attempts: list[tuple[int, Decoded | list[Problem]]] = []
    for request in requests:
        first_tile = len(writer)
        try:
            attempts.append((first_tile, _decode(request, source, writer)))
        except InputError as error:
            attempts.append((first_tile, list(error.problems)))
    tiles = writer.finish()
    outcomes: list[Outcome] = []
    for request, (first, attempt) in zip(requests, attempts, strict=True):
        if isinstance(attempt, Decoded) and attempt.digests:
            placed = attempt._replace(tiles=tiles[first : first + len(attempt.digests)])
            outcomes.append(placed if request.tiles else assemble(request, [placed]))
        else:
            outcomes.append(attempt)
    return outcomes


def assemble(request: Request, pieces: Sequence[Decoded]) -> StoredMask:
    """The index entry of a mask, from its consecutive pieces."""
    histogram = add_rows([rows for piece in pieces for rows in piece.histograms], ["value"])
    return StoredMask(
        request.name,
        request.stamp,
        digest_texts(digest for piece in pieces for digest in piece.digests),
        pieces[0].grid,
        _shared(pieces[0].shape),
        tuple(tile for piece in pieces for tile in piece.tiles),
        np.array([histogram["value"], histogram["count"]], np.int64).T.tobytes(),
        pieces[0].notes,
    )


@functools.lru_cache
def _shared(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Masks of one shape hold one tuple between them."""
    return shape


def _decode(request: Request, source: Source, writer: PartWriter) -> Decoded:
    mask = open_sample(request.content, source, request.name)
    shape = tuple(mask.shape)
    if not shape or 0 in shape:
        raise input_error(request.name, f"has no pixels (shape {shape})", "replace or remove it.")
    spans = tile_spans(shape)
    if request.tiles is not None:
        spans = spans[request.tiles.start : request.tiles.stop]
    elif len(spans) > 1 and mask.windowed:
        return Decoded(shape, mask.grid)
    digests, histograms = [], []
    for start, stop in spans:
        tile = mask.read(start, stop)
        packed = pack(tile)
        digests.append(writer.add(tile.shape, packed))
        histograms.append(packed.histogram)
    return Decoded(shape, mask.grid, digests, histograms, notes=mask.notes)
