"""NIfTI-1 and NIfTI-2 volumes."""

import gzip
import io
import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.formats.volumes import volume_raster
from ioulab.readers.raster import Raster, check_size
from ioulab.readers.source_file import SourceFile

_GZIP = b"\x1f\x8b"
# A header starts with its own length, 348 or 540, in either byte order.
_HEADER_LENGTHS = (b"\x5c\1\0\0", b"\0\0\1\x5c", b"\x1c\2\0\0", b"\0\0\2\x1c")
_LONGEST_EXTENSIONS = 2**28
_LONGEST_PADDING = 2**16
_SLAB_BYTES = 2**24
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # by unit code; any other is taken for millimetres


def _open(file: SourceFile, source: Source) -> Raster:
    data = file.read_bytes()
    with gzip.open(io.BytesIO(data)) if data.startswith(_GZIP) else io.BytesIO(data) as stream:
        header = _header(stream)
        shape = header.get_data_shape()
        check_size(file, shape)
        stream.seek(header.get_data_offset())
        volume = _voxels(stream, (*shape, 1, 1)[: max(3, len(shape))], header.get_data_dtype())
        # Only reaching the end checks gzip's checksum.
        if len(stream.read(_LONGEST_PADDING + 1)) > _LONGEST_PADDING:
            raise ValueError("it is far longer than its header says")
    volume = volume.reshape(volume.shape[:3] + tuple(n for n in shape[3:] if n > 1))
    slope, offset = header.get_slope_inter()
    affine, notes = _position(file, header, source) if source.checks_geometry else (None, ())
    spacing = header["pixdim"][1:4].astype(np.float64) * _millimetres(header)
    return volume_raster(volume, affine, spacing, scale=(slope or 1, offset or 0), notes=notes)


def _voxels(stream: Any, shape: tuple[int, ...], stored: np.dtype[Any]) -> NDArray[Any]:
    """The file runs fastest along x, and runs are made along z, so slabs are turned as they come.

    Labels that fit are held as bytes, whatever their type. nibabel would hold the whole volume in
    its stored type, and three times over while it is inflated.
    """
    width, height, *others = shape
    slices = math.prod(others)
    may_be_labels = len(shape) == 3 and stored.kind in "iuf"
    volume = np.empty((width, height, slices), np.uint8 if may_be_labels else stored)
    step = max(1, _SLAB_BYTES // max(1, width * height * stored.itemsize))
    for first in range(0, slices if volume.size else 0, step):
        count = min(step, slices - first)
        data = stream.read(size := count * height * width * stored.itemsize)
        if len(data) < size:
            raise EOFError("it is shorter than its header says")
        slab = np.frombuffer(data, stored).reshape(count, height, width)
        if volume.dtype != stored:
            with np.errstate(invalid="ignore"):
                narrow = slab.astype(np.uint8)
            if np.array_equal(narrow, slab):
                slab = narrow
            else:
                volume = volume.astype(stored)
        # One row of every slice at a time, so that the turning stays within the cache.
        for row in range(height):
            volume[:, row, first : first + count] = slab[:, row].copy().T
    by_file_order = volume.reshape(width, height, *others[::-1])
    return by_file_order.transpose(0, 1, *range(len(shape) - 1, 1, -1))


def _header(stream: Any) -> Any:
    """nibabel's image classes would alter a faulty affine, and print a message about it."""
    from nibabel import Nifti1Header, Nifti2Header

    block = stream.read(Nifti2Header.sizeof_hdr)
    for kind in (Nifti1Header, Nifti2Header):
        if kind.may_contain_header(block):
            header = kind(block[: kind.sizeof_hdr], check=False)
            if header["magic"] != kind.single_magic:
                break
            if header["pixdim"][0] not in (-1, 1):  # the standard reads 0 as 1
                header["pixdim"][0] = 1
            header.set_data_offset(max(header.get_data_offset(), kind.single_vox_offset))
            if min(header.get_data_shape()) < 0 or header.get_data_offset() > _LONGEST_EXTENSIONS:
                raise ValueError("its header is damaged")
            return header
    raise ValueError("it has no NIfTI header")


def _position(
    file: SourceFile, header: Any, source: Source
) -> tuple[NDArray[np.float64] | None, tuple[str, ...]]:
    """The affine in millimetres, and a note if the header holds two that disagree."""
    stated = [form for form in ("sform", "qform") if header[f"{form}_code"]]
    if source.affine and source.affine not in stated:
        raise input_error(file, f"has no {source.affine}", "remove this source's 'affine'.")
    if not stated:
        return None, ()
    affine = header.get_qform() if (source.affine or stated[0]) == "qform" else header.get_sform()
    notes: tuple[str, ...] = ()
    if source.affine is None and len(stated) == 2 and not _qform_agrees(header):
        notes = (
            "has a qform and an sform that disagree. The sform is followed, as nibabel does, but "
            "ITK may follow the qform; declare 'affine: sform' or 'affine: qform'.",
        )
    return affine * _millimetres(header), notes


def _millimetres(header: Any) -> float:
    return _MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0)


def _qform_agrees(header: Any) -> bool:
    """Whether both forms put every corner of the volume within half a voxel."""
    from nibabel.affines import apply_affine, voxel_sizes
    from nibabel.spatialimages import HeaderDataError

    try:
        qform, sform = header.get_qform(), header.get_sform()
    except (HeaderDataError, ValueError):  # a qform that is no rotation
        return False
    sizes = (*header.get_data_shape(), 1, 1)[:3]
    corners = list(itertools.product(*((0, size - 1) for size in sizes)))
    apart = np.linalg.norm(apply_affine(qform, corners) - apply_affine(sform, corners), axis=1)
    return bool(apart.max() <= voxel_sizes(qform).min() / 2)


NIFTI = RasterFormat(
    "NIfTI file", (".nii", ".nii.gz"), (_GZIP, *_HEADER_LENGTHS), _open, ("affine",)
)
