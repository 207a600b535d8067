"""Finding label maps and reading them as runs, whole or a window at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ioulab.config.source import Source
from ioulab.errors import InputError, input_error
from ioulab.readers.files import SourceFile, describe_contents, list_entries
from ioulab.readers.grids import GRID_REMEDY, grids_disagree
from ioulab.readers.naming import files_by_id
from ioulab.readers.raster import Mask, Raster
from ioulab.readers.source_file import Entry, FetchedFile, reading

__all__ = [
    "GRID_REMEDY",
    "MASK_EXTENSIONS",
    "Mask",
    "array_mask",
    "find_masks",
    "grids_disagree",
    "list_masks",
    "name_of",
    "open_mask",
    "open_raster",
    "open_sample",
    "size_remedy",
]

MASK_EXTENSIONS = (
    *(".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff"),
    *(".nii", ".nii.gz", ".npy", ".npz", ".zarr"),
)
_PNG = b"\x89PNG"
_NIFTI = (b"\x1f\x8b", b"\x5c\1\0\0", b"\0\0\1\x5c", b"\x1c\2\0\0", b"\0\0\2\x1c")
# How a file starts, what messages call it, and the module and function that open it. A module is
# imported only when a file needs it.
_FORMATS = (
    ((_PNG,), "PNG file", "pictures", "open_png"),
    ((b"\xff\xd8\xff",), "JPEG file", "pictures", "open_jpeg"),
    ((b"BM",), "BMP file", "pictures", "open_bmp"),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "TIFF file", "tiff", "open_tiff"),
    ((b"\x93NUMPY",), ".npy file", "numpy_files", "open_npy"),
    ((b"PK",), ".npz file", "numpy_files", "open_npz"),
    (_NIFTI, "NIfTI file", "nifti", "open_nifti"),
)
# A smaller file is fetched in one request, whatever its format.
_SMALL_FILE_BYTES = 2**24


@dataclass(frozen=True)
class MaskListing:
    entries: dict[str, Entry]  # by sample id
    notes: Sequence[str] = ()  # warnings about the source as a whole


def find_masks(source: Source, *, instances: bool = False) -> dict[str, SourceFile]:
    """The entries of `list_masks`, each examined."""
    entries = list_masks(source, instances=instances).entries
    return {sample_id: entry.examine() for sample_id, entry in entries.items()}


def list_masks(source: Source, *, instances: bool = False) -> MaskListing:
    """A source's files by sample id. With `instances`, a Cityscapes folder gives instance ids."""
    files = list_entries(source.path, MASK_EXTENSIONS)
    if not files:
        raise input_error(
            source.path,
            f"holds no masks; {describe_contents(source.path)}",
            f"give a folder or archive of {', '.join(MASK_EXTENSIONS)} files; for boxes or COCO "
            "files, choose another task.",
        )
    return MaskListing(files_by_id(files, source, instances))


def open_mask(file: SourceFile, source: Source) -> Mask:
    """Open a file by its content, whatever its name says."""
    # Listing and pairing do without these, and what they import.
    from ioulab.readers.png import read_plain_png

    if not file.is_store and (file.size <= _SMALL_FILE_BYTES or _head(file).startswith(_PNG)):
        data = file.read_bytes()
        is_plain = source.threshold is None and source.channels is None
        if is_plain and (runs := read_plain_png(data)) is not None:
            return Mask(runs.shape, runs.rows)
        file = FetchedFile(file.name, str(file), len(data), file.modified, file.stamp, data=data)

    from ioulab.readers.windows import raster_mask

    raster, kind = open_raster(file, source)
    return raster_mask(raster, source, str(file), kind)


def array_mask(array: Any, source: Source | None, name: str) -> Mask:
    """A NumPy, xarray, Dask, Zarr or torch array as a mask. A lazy one is read in windows."""
    from ioulab.readers.formats.arrays import open_array
    from ioulab.readers.windows import raster_mask

    source = source or Source(path=name)
    return raster_mask(open_array(array, source, name), source, name, "array")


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
    kind, module, function = _format_of(file)
    open_format = getattr(import_module(f"ioulab.readers.formats.{module}"), function)
    with reading(file, kind):
        return open_format(file, source), kind


def _head(file: SourceFile) -> bytes:
    if file.is_store:
        return b""
    with file.open() as stream, reading(file):
        return stream.read(64)


def _format_of(file: SourceFile) -> tuple[str, str, str]:
    if file.is_store:
        return "Zarr store", "zarr_stores", "open_zarr"
    head = _head(file)
    for signatures, kind, module, function in _FORMATS:
        if head.startswith(signatures):
            return kind, module, function
    raise _unknown_format(file, head)


def _unknown_format(file: SourceFile, head: bytes) -> InputError:
    if not head:
        return input_error(file, "is empty", "write or copy it again.")
    if head.startswith(b"version https://git-lfs"):
        return input_error(file, "is a Git LFS pointer, not the mask", "run git lfs pull.")
    return input_error(
        file,
        "is not a PNG, BMP, JPEG, TIFF, NIfTI, .npy or .npz file, judging by its content",
        "save the mask in one of these formats, or remove the file.",
    )


def size_remedy(truth: tuple[int, ...], prediction: tuple[int, ...]) -> str:
    """What to do about a truth and a prediction of different shapes."""
    smaller, larger = sorted((truth, prediction), key=lambda shape: (len(shape), math.prod(shape)))
    # One row of colours, (1, W, 3), has lost its first axis by now.
    if len(smaller) < len(larger) or (smaller[0] == 1 and larger == (smaller[-1], 3)):
        side = "truth" if larger == truth else "prediction"
        return (
            f"say what the {side}'s extra axis holds: 'channels: colours' for RGB (with a colour "
            "table as the classes, unless the three are equal), 'channels: argmax' for scores or "
            "one-hot classes, or 'channels: overlapping'; 'channel_axis' says which axis it is. "
            "A volume with one score for each voxel needs a 'threshold'."
        )
    resize = "declare 'resize: nearest' (--resize nearest) to resize predictions to the truth"
    if sorted(truth) == sorted(prediction):
        return f"the axes look swapped, so save the prediction transposed; or else {resize}."
    return f"save predictions at the size of their truth, or {resize}."
