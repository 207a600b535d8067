"""`ioulab.open_masks` and `ioulab.read_mask`: stored masks as xarray."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from ioulab.counting.runs import NO_PREDICTION
from ioulab.counting.tiles import tile_height
from ioulab.errors import input_error
from ioulab.store.manifests import Manifest, read_shard
from ioulab.store.masks import KIND, StoredMask, find_stored, parse_shapes, read_masks
from ioulab.store.parts import PartReader, TileReader
from ioulab.store.variables import DamagedStoreError, columns_of

_DIMENSIONS = {1: ("x",), 2: ("y", "x"), 3: ("z", "y", "x")}


def read_mask(store: str | os.PathLike[str], sample_id: str) -> xarray.DataArray:
    """The raw labels of one sample in a `masks.zarr`, decoded into memory.

    Args:
        store: A `masks.zarr` in an output folder: `truth/masks.zarr` or `models/NAME/masks.zarr`.
        sample_id: The sample's id, as in `samples.csv`.

    Raises:
        InputError: If the store is absent or damaged, or has no such sample.

    >>> import tempfile
    >>> import ioulab
    >>> truth = {"a": [[0, 0, 1], [0, 1, 1]], "b": [[1, 1, 1], [1, 1, 0]]}
    >>> with tempfile.TemporaryDirectory() as out:
    ...     _ = ioulab.evaluate(truth, truth, classes=2, out=out)
    ...     mask = ioulab.read_mask(f"{out}/truth/masks.zarr", "a")
    >>> mask.dims, mask.values.tolist()
    (('y', 'x'), [[0, 0, 1], [0, 1, 1]])
    """
    location = os.fspath(store)
    with _damage_as_input_error():
        mask = find_stored(_manifest(location), [sample_id]).get(sample_id)
        if mask is None:
            remedy = "choose an id from xarray.open_zarr(STORE).sample."
            raise input_error(location, f"has no sample {sample_id!r}", remedy)
        pixels = mask.read(TileReader(location)).dense()
    dimensions = ("y", "x") if pixels.ndim == 2 else None
    return xarray.DataArray(pixels, dims=dimensions, name=sample_id)


def open_masks(store: str | os.PathLike[str]) -> xarray.DataArray:
    """The raw labels in a `masks.zarr`, as a Dask-backed array that decodes only what is used.

    Its dimensions are `sample`, labelled by id, and then `y` and `x`, after `z` for volumes.
    Smaller masks are padded at the end with the attribute `fill_value`, and the coordinates
    `y_size`, `x_size` and so on give each one's real size. It shows the store as it is now,
    whatever later runs write. If `ioulab prune` then removes its data, reading it fails.

    Args:
        store: A `masks.zarr` in an output folder: `truth/masks.zarr` or `models/NAME/masks.zarr`.

    Raises:
        InputError: If the store is absent or damaged.

    >>> import tempfile
    >>> import ioulab
    >>> truth = {"a": [[0, 0, 1], [0, 1, 1]], "b": [[1, 1, 1], [1, 1, 0]]}
    >>> with tempfile.TemporaryDirectory() as out:
    ...     _ = ioulab.evaluate(truth, truth, classes=2, out=out)
    ...     masks = ioulab.open_masks(f"{out}/truth/masks.zarr")
    ...     areas = (masks == 1).sum(["y", "x"]).compute()
    >>> areas.to_series().to_dict()
    {'a': 3, 'b': 5}
    """
    location = os.path.abspath(store) if "://" not in str(store) else str(store)  # noqa: PTH100
    ids, shape_texts, shard_names = [], [], []
    with _damage_as_input_error():
        for shard in _manifest(location).shards:
            columns = columns_of(read_shard(location, shard.name, ["sample", "shape"]))
            ids += columns["sample"]
            shape_texts += columns["shape"]
            shard_names += [shard.name] * len(columns["sample"])
        # A store of format 1 has an index that the next run replaces, so it is read now.
        index = read_masks(location, "") if "" in shard_names else None
    shapes = parse_shapes(shape_texts)
    axes = max(map(len, shapes.values()), default=2)
    padded = {text: (1,) * (axes - len(shape)) + shape for text, shape in shapes.items()}
    sizes = np.array([padded[text] for text in shape_texts], np.int64).reshape(len(ids), axes)
    extent = tuple(sizes.max(0, initial=1).tolist())
    names = _DIMENSIONS.get(axes) or tuple(f"dim_{axis}" for axis in range(axes))
    masks = _StoredPixels(location, ids, shard_names, extent, index)
    pixels = xarray.Variable(("sample", *names), indexing.LazilyIndexedArray(masks))
    coordinates = {f"{name}_size": ("sample", sizes[:, axis]) for axis, name in enumerate(names)}
    array = xarray.DataArray(
        pixels, {"sample": ids, **coordinates}, name="masks", attrs={"fill_value": NO_PREDICTION}
    )
    chunks = {"sample": max(1, 2**22 // math.prod(extent)), names[0]: tile_height(extent)}
    return array.chunk(
        chunks, token=" ".join([location, *dict.fromkeys(shard_names), str(id(index))])
    )


class _StoredPixels(BackendArray):
    """Decodes the samples and rows that xarray asks for."""

    dtype = np.dtype(np.int32)

    def __init__(
        self,
        store: str,
        ids: Sequence[str],
        shards: Sequence[str],
        extent: tuple[int, ...],
        index: dict[str, StoredMask] | None,
    ) -> None:
        self._store, self._ids, self._shards, self._index = store, ids, shards, index
        self.shape = (len(ids), *extent)

    def __getitem__(self, key: Any) -> Any:
        basic = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, basic, self._read)

    def _read(self, key: tuple[int | slice, ...]) -> NDArray[np.int32]:
        samples, rows = (np.arange(self.shape[axis])[key[axis]] for axis in (0, 1))
        start, stop = int(rows.min(initial=self.shape[1])), int(rows.max(initial=0)) + 1
        block = np.full((samples.size, max(0, stop - start), *self.shape[2:]), NO_PREDICTION, "i4")
        with _damage_as_input_error():
            for pixels, sample in zip(block, samples.ravel().tolist(), strict=True):
                self._fill(pixels, sample, start)
        chosen = block.take(rows - start, axis=1)[(..., *key[2:])]
        return chosen if samples.ndim else chosen[0]

    def _fill(self, pixels: NDArray[np.int32], sample: int, start: int) -> None:
        index = self._index or _cached_index(self._store, self._shards[sample])
        mask, parts = index[self._ids[sample]], _cached_parts(self._store)
        if len(mask.shape) < pixels.ndim:  # such as an image among volumes: a single slice
            dense = mask.read(parts).dense()[(None,) * (pixels.ndim - len(mask.shape))]
            dense = dense[start : start + len(pixels)]
        elif start < (stop := min(start + len(pixels), mask.shape[0])):
            dense = mask.read(parts, start, stop).dense()
        else:
            return
        pixels[tuple(map(slice, dense.shape))] = dense


# Shards and parts are named by their content, so what is cached cannot go out of date.
_cached_index = functools.lru_cache(maxsize=4)(read_masks)
_cached_parts = functools.lru_cache(maxsize=2)(PartReader)


def _manifest(location: str) -> Manifest:
    if (manifest := Manifest.read(location, KIND)) is None:
        raise DamagedStoreError(location)
    return manifest


@contextlib.contextmanager
def _damage_as_input_error() -> Iterator[None]:
    try:
        yield
    except DamagedStoreError as error:
        remedy = "run the evaluation that wrote it again, and then open it again."
        raise input_error(error.location, "is not an intact mask store", remedy) from None
