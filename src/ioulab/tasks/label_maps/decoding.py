"""Decodes masks on a worker into parts of the store, and returns only their index entries."""

import functools
import itertools
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ioulab.config.source import Source
from ioulab.counting.packing import pack
from ioulab.counting.tables import Rows
from ioulab.counting.tiles import add_rows, tile_spans
from ioulab.digests import digest_texts, versioned
from ioulab.errors import InputError, Problem, input_error
from ioulab.execution.sharing import Sharing
from ioulab.readers.masks import open_sample
from ioulab.readers.source_file import SourceFile
from ioulab.steps import Unfinished, then
from ioulab.store.masks import StoredMask
from ioulab.store.parts import PartWriter, Tile

# Raise this when the same file and settings would give other labels, another grid or other notes.
VERSION = 3
_TILES_PER_PIECE = 8
# Asks for a whole mask in one piece, however large it is.
EVERY_TILE = range(sys.maxsize)


class Decoding(NamedTuple):
    """A file or array to store: all of it, or a range of its tiles."""

    name: str
    stamp: str
    content: Any
    tiles: range | None = None


class Decoded(NamedTuple):
    """Some consecutive tiles of a mask."""

    shape: tuple[int, ...]
    grid: str
    notes: tuple[str, ...]
    digests: Sequence[str]
    histograms: Sequence[Rows]
    first_tile: int  # its position among all the tiles given to the same writer
    tiles: Sequence[Tile] = ()

    def placed_in(self, written: Sequence[Tile]) -> "Decoded":
        return self._replace(tiles=written[self.first_tile : self.first_tile + len(self.digests)])


class LargeMask(NamedTuple):
    """A mask that is read in windows, so that several tasks can share it."""

    pieces: Sequence[Decoding]


Outcome = StoredMask | list[Problem]
_Attempt = Outcome | Decoded | LargeMask


def stamps_of(contents: Mapping[str, Any], source: Source) -> dict[str, str]:
    """A cache key for each file's mask. An array gets the empty key, which matches nothing."""
    rule = versioned(source.reading_rule, VERSION)
    return {
        id_: digest_texts([str(file), file.stamp, rule]) if isinstance(file, SourceFile) else ""
        for id_, file in contents.items()
    }


def decode_all(
    store: str, source: Source, decodings: Sequence[Decoding], sharing: Sharing
) -> list[Outcome] | Unfinished[list[Outcome]]:
    """For each mask, its entry in the index or what is wrong with it."""
    attempts = sharing.run(functools.partial(_decode_some, store, source), decodings)
    return then(attempts, functools.partial(_decode_large, store, source, sharing))


def _decode_large(
    store: str, source: Source, sharing: Sharing, attempts: list[_Attempt]
) -> list[Outcome] | Unfinished[list[Outcome]]:
    large = [attempt for attempt in attempts if isinstance(attempt, LargeMask)]
    pieces = [piece for mask in large for piece in mask.pieces]
    decoded = sharing.run(functools.partial(_decode_some, store, source), pieces)
    return then(decoded, functools.partial(_with_large_joined, attempts))


def _with_large_joined(attempts: list[_Attempt], of_pieces: list[_Attempt]) -> list[Outcome]:
    remaining = iter(of_pieces)
    outcomes: list[Any] = list(attempts)
    for index, attempt in enumerate(attempts):
        if isinstance(attempt, LargeMask):
            pieces: list[Any] = list(itertools.islice(remaining, len(attempt.pieces)))
            faults = [piece for piece in pieces if not isinstance(piece, Decoded)]
            outcomes[index] = faults[0] if faults else assemble(attempt.pieces[0], pieces)
    return outcomes


def _decode_some(store: str, source: Source, decodings: Iterable[Decoding]) -> list[_Attempt]:
    writer = PartWriter(store)
    tried: list[tuple[Decoding, _Attempt]] = []
    for decoding in decodings:
        try:
            tried.append((decoding, decode(decoding, source, writer)))
        except InputError as error:
            tried.append((decoding, list(error.problems)))
    tiles = writer.finish()
    attempts: list[_Attempt] = []
    for decoding, attempt in tried:
        if isinstance(attempt, Decoded):
            placed = attempt.placed_in(tiles)
            attempts.append(placed if decoding.tiles else assemble(decoding, [placed]))
        else:
            attempts.append(attempt)
    return attempts


def assemble(decoding: Decoding, pieces: Sequence[Decoded]) -> StoredMask:
    """The index entry of a mask, from its consecutive pieces."""
    histogram = add_rows([rows for piece in pieces for rows in piece.histograms], ["value"])
    return StoredMask(
        decoding.name,
        decoding.stamp,
        digest_texts(digest for piece in pieces for digest in piece.digests),
        pieces[0].grid,
        pieces[0].shape,
        tuple(tile for piece in pieces for tile in piece.tiles),
        np.array([histogram["value"], histogram["count"]], np.int64).T.tobytes(),
        pieces[0].notes,
    )


def decode(decoding: Decoding, source: Source, writer: PartWriter) -> Decoded | LargeMask:
    mask = open_sample(decoding.content, source, decoding.name)
    shape = tuple(mask.shape)
    if not shape or 0 in shape:
        raise input_error(decoding.name, f"has no pixels (shape {shape})", "replace or remove it.")
    spans = tile_spans(shape)
    if decoding.tiles is not None:
        spans = spans[decoding.tiles.start : decoding.tiles.stop]
    elif len(spans) > _TILES_PER_PIECE and mask.windowed:
        starts = range(0, len(spans), _TILES_PER_PIECE)
        return LargeMask(
            [decoding._replace(tiles=range(at, at + _TILES_PER_PIECE)) for at in starts]
        )
    first_tile, digests, histograms = len(writer), [], []
    for start, stop in spans:
        tile = mask.read(start, stop)
        packed = pack(tile)
        digests.append(writer.add(tile.shape, packed))
        histograms.append(packed.histogram)
    return Decoded(shape, mask.grid, mask.notes, digests, histograms, first_tile)
