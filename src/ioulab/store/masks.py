"""The mask store: an index of samples at the root, and their runs in parts."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.runs import Runs
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.counting.tiles import tile_height
from ioulab.digests import digest_texts
from ioulab.errors import input_error
from ioulab.store.folder import write_file
from ioulab.store.group import DamagedStoreError, Variable, read_group, write_group
from ioulab.store.parts import PartReader, Tile
from ioulab.store.tables import ragged

if TYPE_CHECKING:
    import xarray

_KIND = "masks"
_ROW_BYTES = 16
_TEXTS = ("file", "stamp", "digest", "grid")


class StoredMask(NamedTuple):
    """What the index knows of one sample."""

    file: str
    stamp: str  # changes when the file, or the way to read it, may have
    digest: str  # of the pixels, whatever file held them
    grid: str
    shape: tuple[int, ...]
    tiles: tuple[Tile, ...]
    labels: bytes  # the histogram's, since an array apiece would be larger and slow to pickle
    notes: tuple[str, ...] = ()

    @property
    def histogram(self) -> NDArray[np.int64]:
        """A row (raw value, pixels) for each value."""
        return _as_histogram(self.labels)

    def read(self, parts: PartReader, start: int = 0, stop: int | None = None) -> Runs:
        """The rows `[start:stop]`, reading only the tiles that hold them."""
        stop = self.shape[0] if stop is None else stop
        height = tile_height(self.shape)
        first = start // height
        tiles = [
            parts.read(tile, (min(height, self.shape[0] - index * height), *self.shape[1:]))
            for index, tile in enumerate(self.tiles[first : -(-stop // height)], first)
        ]
        return Runs.stacked(tiles).rows(start - first * height, stop - first * height)


def _as_histogram(labels: bytes) -> NDArray[np.int64]:
    return np.frombuffer(labels, np.int64).reshape(-1, 2)


def histogram_rows(masks: Iterable[StoredMask]) -> NDArray[np.int64]:
    """The histograms of these masks, one after another."""
    return _as_histogram(b"".join(mask.labels for mask in masks))


@dataclass(frozen=True, eq=False)
class MaskStore:
    """One published state of a store. `is_complete` is False if some files were left out."""

    location: str
    masks: Mapping[str, StoredMask]
    is_complete: bool = True

    @classmethod
    def load(cls, location: str) -> "MaskStore":
        group = read_group(location, _KIND)
        columns = group.columns
        places = (columns[name].tolist() for name in ("tile_position", "tile_runs"))
        tiles = list(map(Tile, map(sys.intern, columns["tile_part"]), *places))
        histogram = np.stack([columns["label_value"], columns["label_pixels"]], axis=1)
        tile_at, label_at = (offsets_of(columns[name]).tolist() for name in ("tiles", "labels"))
        shapes = {text: tuple(map(int, text.split("x"))) for text in set(columns["shape"])}
        files, stamps, digests, grids = (columns[name] for name in _TEXTS)
        masks = {
            sample_id: StoredMask(
                files[index],
                stamps[index],
                digests[index],
                grids[index],
                shapes[columns["shape"][index]],
                tuple(tiles[tile_at[index] : tile_at[index + 1]]),
                histogram[label_at[index] : label_at[index + 1]].tobytes(),
            )
            for index, sample_id in enumerate(columns["sample"])
        }
        return cls(location, masks, group.attributes.get("complete") is True)

    def publish(self) -> None:
        masks = list(self.masks.values())
        tiles = [tile for mask in masks for tile in mask.tiles]
        labels = self.histograms
        variables = {
            "sample": Variable("sample", list(self.masks)),
            **{name: Variable("sample", [getattr(m, name) for m in masks]) for name in _TEXTS},
            "shape": Variable("sample", ["x".join(map(str, mask.shape)) for mask in masks]),
            "tiles": ragged(offsets_of([len(m.tiles) for m in masks]), per="sample", of="tile"),
            "tile_part": Variable("tile", [tile.part for tile in tiles]),
            "tile_position": Variable("tile", np.array([t.position for t in tiles], np.int64)),
            "tile_runs": Variable("tile", np.array([tile.runs for tile in tiles], np.int64)),
            "labels": ragged(labels.offsets, per="sample", of="label"),
            "label_value": Variable("label", labels["value"]),
            "label_pixels": Variable("label", labels["pixels"]),
        }
        plain_group = json.dumps({"zarr_format": 3, "node_type": "group"})
        write_file(f"{self.location}/parts/zarr.json", plain_group)
        write_group(self.location, _KIND, variables, {"complete": self.is_complete})

    @property
    def histograms(self) -> SampleTable:
        """Columns `value` and `pixels`: how much of each raw label each sample holds."""
        values, pixels = histogram_rows(self.masks.values()).T
        offsets = offsets_of([len(mask.labels) // _ROW_BYTES for mask in self.masks.values()])
        return SampleTable(offsets, {"value": values.astype(np.int32), "pixels": pixels})

    @cached_property
    def digest(self) -> str:
        return digest_texts(f"{id_}\0{mask.digest}" for id_, mask in self.masks.items())


def read_mask(store: str | os.PathLike[str], sample_id: str) -> "xarray.DataArray":
    """The dense raw labels of one sample in a `masks.zarr`."""
    import xarray

    location = os.fspath(store)
    try:
        mask = MaskStore.load(location).masks.get(sample_id)
        if mask is None:
            remedy = "choose an id from xarray.open_zarr(STORE).sample."
            raise input_error(location, f"has no sample {sample_id!r}", remedy)
        pixels = mask.read(PartReader(location)).dense()
    except DamagedStoreError as error:
        remedy = "run the evaluation that wrote it again."
        raise input_error(error.location, "is not an intact mask store", remedy) from None
    dimensions = ("y", "x") if pixels.ndim == 2 else None
    return xarray.DataArray(pixels, dims=dimensions, name=sample_id)
