"""Finding label maps and reading them as runs, whole or a window at a time."""

from collections.abc import Collection
from dataclasses import replace
from operator import attrgetter
from typing import Any

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.readers.formats.pictures import PNG, has_exif
from ioulab.readers.formats.registry import FORMATS, MASK_EXTENSIONS, format_of, head_of
from ioulab.readers.grids import facts_of, with_facts
from ioulab.readers.layouts.assembled import Assembled, MaskListing
from ioulab.readers.layouts.listing import list_masks
from ioulab.readers.raster import Mask, Raster, check_size
from ioulab.readers.sidecars import sidecars_of
from ioulab.readers.source_file import FetchedFile, SourceFile, reading

__all__ = [
    "MASK_EXTENSIONS",
    "MaskListing",
    "array_mask",
    "find_masks",
    "list_masks",
    "name_of",
    "open_mask",
    "open_raster",
    "open_sample",
]

# A smaller file is fetched in one request, whatever its format.
_SMALL_FILE_BYTES = 2**24
_FORMAT_SETTINGS = sorted({setting for known in FORMATS for setting in known.settings})
_BEYOND_PLAIN_PNG = ("threshold", "channels", "channel", "channel_axis", *_FORMAT_SETTINGS)
_beyond_plain_png, _UNSET = attrgetter(*_BEYOND_PLAIN_PNG), (None,) * len(_BEYOND_PLAIN_PNG)


def find_masks(
    source: Source, *, instances: bool = False, encoding: str | None = None
) -> dict[str, SourceFile]:
    """The entries of `list_masks`, each examined."""
    entries = list_masks(source, instances=instances, encoding=encoding).entries
    return {sample_id: entry.examine() for sample_id, entry in entries.items()}


def open_mask(file: SourceFile, source: Source) -> Mask:
    """Open a file by its content, whatever its name says."""
    mask = file.mask(source, open_mask) if isinstance(file, Assembled) else _open_file(file, source)
    return _in_declared_order(mask, source, file)


def array_mask(array: Any, source: Source | None, name: str) -> Mask:
    """A NumPy, xarray, Dask, Zarr or torch array as a mask. A lazy one is read in windows."""
    from ioulab.readers.formats.arrays import open_array
    from ioulab.readers.windows import raster_mask

    source = source or Source(path=name)
    raster = open_array(array, source, name)
    raster = raster.noting(*_unused_settings(source, "an array", ()))
    return _in_declared_order(raster_mask(raster, source, name, "array"), source, name)


def name_of(content: Any, source: Source, sample_id: str) -> str:
    """What messages call a sample's file or array."""
    return str(content) if isinstance(content, SourceFile) else f"{source.path}[{sample_id}]"


def open_sample(content: Any, source: Source, name: str) -> Mask:
    """A file or an array as a mask."""
    if isinstance(content, SourceFile):
        return open_mask(content, source)
    return array_mask(content, source, name)


def open_raster(file: SourceFile, source: Source) -> tuple[Raster, str]:
    """A file's values as they are stored, and what kind of file it is."""
    known = format_of(file)
    with reading(file, known.name):
        raster = known.open(file, source)
    unused = _unused_settings(source, f"in the format of {known.name}s", known.settings)
    return raster.noting(*unused), known.name


def _open_file(file: SourceFile, source: Source) -> Mask:
    # Listing and pairing do without these, and what they import.
    from ioulab.readers.png import read_plain_png

    is_whole = not (file.is_store or sidecars_of(file))
    if is_whole and (file.size <= _SMALL_FILE_BYTES or head_of(file).startswith(PNG.signatures)):
        data = file.read_bytes()
        is_plain = _beyond_plain_png(source) == _UNSET
        if is_plain and (runs := read_plain_png(data)) is not None and not has_exif(data):
            return Mask(runs.shape, runs.rows)
        file = FetchedFile(file.name, str(file), len(data), file.modified, file.stamp, data=data)

    from ioulab.readers.windows import raster_mask

    raster, kind = open_raster(file, source)
    return raster_mask(raster, source, str(file), kind)


def _unused_settings(source: Source, what: str, used: Collection[str]) -> list[str]:
    return [
        f"is {what}, to which '{setting}' does not apply."
        for setting in _FORMAT_SETTINGS
        if setting not in used and getattr(source, setting) is not None
    ]


def _in_declared_order(mask: Mask, source: Source, subject: object) -> Mask:
    if source.transpose is None:
        return mask
    mask = replace(mask, grid=with_facts(mask.grid, order="declared"))
    if not source.transpose:
        return mask
    from ioulab.counting.encode import encode

    axes = tuple(range(len(mask.shape)))
    order = axes[::-1] if source.transpose is True else source.transpose
    if tuple(sorted(order)) != axes:
        cause = f"has the shape {mask.shape}, whose axes cannot take the order {list(order)}"
        raise input_error(subject, cause, "list each spatial axis once in 'transpose', from 0.")
    check_size(subject, mask.shape)
    runs = encode(mask.read(0, mask.shape[0]).dense().transpose(order))
    grid = mask.grid
    if len(spacing := facts_of(grid).get("spacing", ())) == len(order):
        grid = with_facts(grid, spacing=[spacing[axis] for axis in order])
    return Mask(runs.shape, runs.rows, grid, notes=mask.notes)
