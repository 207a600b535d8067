"""NRRD and MetaImage volumes, with attached or detached voxel data."""

import posixpath
import re
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.errors import input_error, missing_extra
from ioulab.labels.names import name_key
from ioulab.limits import MAX_FILE_BYTES
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.formats.volumes import volume_raster
from ioulab.readers.grids import describe_grid, facts_of, unplaced_grid, with_facts
from ioulab.readers.raster import Raster, check_size
from ioulab.readers.sidecars import sidecars_of
from ioulab.readers.source_file import SourceFile
from ioulab.units import metres_in

_NRRD_SIGNATURE = b"NRRD000"
_END_OF_HEADER = re.compile(rb"\n\r?\n|\Z")
_NRRD_DATA_FILE = re.compile(rb"^data ?file: *(.*?)\s*$", re.MULTILINE | re.IGNORECASE)
_META_DATA_FILE = re.compile(rb"^\s*ElementDataFile\s*[=:] *(.*?)\s*$", re.MULTILINE)
_META_DIMENSIONS = re.compile(rb"NDims[^=:]*[=:]\s*(\S*)")
_IS_DEFLATED = re.compile(rb"\n(encoding: *gz|\s*CompressedData\s*[=:]\s*[t1])", re.IGNORECASE)
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
_PIECE_BYTES = 2**16


def _open(file: SourceFile, source: Source) -> Raster:
    image, header = _read(file)
    channels = image.GetNumberOfComponentsPerPixel()
    pixels = _simple_itk(file).GetArrayFromImage(image)
    # ITK makes up a position and a spacing for an NRRD file that has none.
    is_placed = not header.startswith(_NRRD_SIGNATURE) or b"\nspace directions:" in header
    has_spacing = is_placed or b"\nspacings:" in header
    spacing = [step * _millimetres(header) for step in image.GetSpacing()[:3] if has_spacing]
    if image.GetDimension() == 2:
        grid = _plane(image) if source.checks_geometry else ""
        grid = with_facts(grid, **facts_of(unplaced_grid(pixels.shape, spacing[::-1])))
        return Raster.of(pixels, grid=grid, channel_axis=2 if channels > 1 else None)
    # ITK's arrays run z, y, x, after any further axis and before any components.
    volume = np.moveaxis(pixels.T, 0, -1) if channels > 1 else pixels.T
    affine = _affine(image, header) if is_placed and source.checks_geometry else None
    raster = volume_raster(volume, affine, spacing)
    if source.checks_geometry and channels == 1 and (segments := _slicer_segments(image)):
        return replace(raster, grid=with_facts(raster.grid, labels=segments))
    return raster


def _simple_itk(file: SourceFile) -> Any:
    try:
        import SimpleITK
    except ImportError:
        raise missing_extra(str(file), "medical") from None
    return SimpleITK


def _read(file: SourceFile) -> tuple[Any, bytes]:
    """ITK reads only from disk, so it gets a copy of the file and of the voxels that it names."""
    reader, data = _simple_itk(file).ImageFileReader(), file.read_bytes()
    is_nrrd = data.startswith(_NRRD_SIGNATURE)
    end = (_END_OF_HEADER if is_nrrd else _META_DATA_FILE).search(data)
    if end is None:
        raise ValueError("it has no ElementDataFile")
    header, body = data[: end.end()], data[end.end() :]
    if not is_nrrd and not re.fullmatch(rb"[1-5]", b"".join(_META_DIMENSIONS.findall(header))):
        raise ValueError("its NDims is not from 1 to 5")  # far more would crash ITK
    with tempfile.TemporaryDirectory() as folder:
        for named in (_NRRD_DATA_FILE if is_nrrd else _META_DATA_FILE).findall(header):
            if is_nrrd or named.upper() != b"LOCAL":
                voxels = _sidecar(file, named.decode(errors="replace"))
                body = voxels.read_bytes()
                Path(folder, posixpath.basename(voxels.name)).write_bytes(body)
        copy = Path(folder, "mask.nrrd" if is_nrrd else "mask.mha")
        copy.write_bytes(data)
        reader.SetFileName(str(copy))
        reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
        try:
            reader.ReadImageInformation()
            check_size(file, (*reader.GetSize(), reader.GetNumberOfComponents()))
            if _IS_DEFLATED.search(header):
                _verify_checksum(body.lstrip())
            return reader.Execute(), header
        except RuntimeError as error:  # its first lines name only ITK's source files
            raise ValueError(str(error).strip().splitlines()[-1].replace(folder, "")) from None


def _verify_checksum(deflated: bytes) -> None:
    """ITK returns wrong voxels from a damaged stream, and raises no error."""
    inflater, size = zlib.decompressobj(_ZLIB_OR_GZIP), 0
    for start in range(0, len(deflated), _PIECE_BYTES):
        size += len(inflater.decompress(deflated[start : start + _PIECE_BYTES]))
        if inflater.eof or size > MAX_FILE_BYTES:
            break
    if not inflater.eof:
        raise EOFError("its compressed voxels do not end where they should")


def _sidecar(file: SourceFile, name: str) -> SourceFile:
    for sidecar in sidecars_of(file):
        if posixpath.basename(sidecar.name) == name.removeprefix("./"):
            return sidecar
    raise input_error(
        file,
        f"keeps its voxels in {name}, which is not beside it under the header's own stem",
        "keep a.mhd with a.raw or a.zraw, and a.nhdr with a.raw or a.raw.gz; or save the volume "
        "as one .mha or .nrrd file.",
    )


def _steps(image: Any) -> NDArray[np.float64]:
    """A column for each axis, which leads from one voxel to the next."""
    return np.reshape(image.GetDirection(), (image.GetDimension(), -1)) * image.GetSpacing()


def _plane(image: Any) -> str:
    """A flat image is read as a picture is, by rows."""
    shape, steps = image.GetSize()[::-1], _steps(image).T[::-1]
    return describe_grid("plane", shape, np.array(image.GetOrigin()), steps)


def _millimetres(header: bytes) -> float:
    """The length of the header's unit, which is a millimetre unless it says otherwise."""
    unit = re.search(rb'\n(?:space )?units: *"([^"]*)"', header)
    metres = metres_in(unit[1].decode(errors="replace")) if unit else None
    return 1000 * metres if metres else 1


def _affine(image: Any, header: bytes) -> NDArray[np.float64]:
    affine = np.eye(4)
    affine[:3] = np.column_stack([_steps(image)[:3, :3], image.GetOrigin()[:3]])
    affine[:3] *= _millimetres(header)
    affine[:2] *= -1  # ITK's x and y run left and posterior
    return affine


def _slicer_segments(image: Any) -> dict[str, int]:
    """3D Slicer numbers the segments of each file in the order in which they were drawn."""
    fields: dict[str, str] = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    return {
        name_key(fields.get(f"{match[1]}_Name", match[1])): int(label)
        for key, label in fields.items()
        if (match := re.fullmatch(r"(Segment\d+)_LabelValue", key))
    }


NRRD = RasterFormat(
    "NRRD file", (".nrrd", ".nhdr"), (_NRRD_SIGNATURE,), _open, sidecars=(".raw", ".raw.gz")
)
META_IMAGE = RasterFormat("MetaImage file", (".mha", ".mhd"), (), _open, sidecars=(".raw", ".zraw"))
