"""GDAL's virtual rasters, such as the mosaics that gdalbuildvrt makes."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.config.source import Source
from ioulab.errors import InputError, input_error
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.formats.geotiff import on_map
from ioulab.readers.projections import need_geo_extra, system_of
from ioulab.readers.raster import Raster
from ioulab.readers.sidecars import joined_with
from ioulab.readers.source_file import Entry, LocalEntry, SourceFile, reading, refused

_KIND = "VRT file"
_ROWS_AT_ONCE = 256
_TILES_REMEDY = "give the folder of tiles in its place, with --align truth."


@dataclass(frozen=True, slots=True)
class VrtEntry:
    """An `Entry` whose stamp also changes when any raster that it names does."""

    file: Entry
    is_store: bool = False

    @property
    def name(self) -> str:
        return self.file.name

    def __str__(self) -> str:
        return str(self.file)

    def examine(self) -> SourceFile:
        file = self.file.examine()
        try:
            with reading(file, _KIND):
                paths = sorted(set(_named_files(Path(file.location), file)))
        except InputError as error:
            return refused(file, error.problems[0])
        return joined_with(file, [LocalEntry("", str(path)) for path in paths]).examine()


def _named_files(vrt: Path, subject: SourceFile) -> Iterator[Path]:
    """GDAL would fetch an address, and may read a lost tile as zeros, so both are refused."""
    if not vrt.is_file():
        raise input_error(subject, "is a VRT, but not a file on disk", _TILES_REMEDY)
    for element in ElementTree.parse(vrt).iter():
        if element.tag in ("SourceFilename", "SourceDataset"):
            is_relative = element.get("relativeToVRT") == "1"
            path = Path(vrt.parent if is_relative else "", element.text or "")
            if not path.is_file():
                cause = f"names {element.text}, which is not a file on disk"
                raise input_error(subject, cause, f"build the VRT again, or {_TILES_REMEDY}")
            yield path
            if path.suffix.lower() == ".vrt":
                yield from _named_files(path, subject)


def _open(file: SourceFile, source: Source) -> Raster:
    need_geo_extra(file)
    import rasterio

    covered = _covered_rectangles(ElementTree.fromstring(file.read_bytes()))
    with rasterio.open(file.location, driver="VRT") as vrt:
        roles = [role.name for role in vrt.colorinterp]
        bands = [band for band, role in zip(vrt.indexes, roles, strict=True) if role != "alpha"]
        # A no-data value is left to the source's `nodata`, as a GeoTIFF's is.
        has_mask = "per_dataset" in [flag.name for flag in vrt.mask_flag_enums[0]]
        shape = (len(bands), *vrt.shape)
        raster = Raster(
            shape,
            np.dtype(vrt.dtypes[0]),
            functools.partial(_window, file.location, bands, has_mask, covered),
            (len(bands), _ROWS_AT_ONCE, vrt.width),
            channel_axis=0,
            is_colour=roles[:3] == ["red", "green", "blue"],
            is_lossy=_has_lossy_tiles(vrt),
            nodata=() if vrt.nodata is None else (vrt.nodata,),
            scale=(vrt.scales[0], vrt.offsets[0]),
        )
        if roles[0] == "palette":
            colours = np.array(list(vrt.colormap(1).values()), np.uint8)
            raster = replace(raster, palette=colours[:, :3])
        if vrt.transform.is_identity or not source.checks_geometry:
            return raster
        steps = np.array(vrt.transform.column_vectors[1::-1])
        return on_map(raster, vrt.shape, np.array(vrt.xy(0, 0)), steps, system_of(vrt.crs), 1)


def _has_lossy_tiles(vrt: Any) -> bool:
    """Judged by the first tile, since a mosaic may have thousands that were all written alike."""
    import rasterio

    for path in vrt.files[1:2]:
        with rasterio.open(path) as tile:
            codec = tile.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", tile.driver)
            return "JPEG" in codec or "WEBP" in codec
    return False


def _covered_rectangles(root: ElementTree.Element) -> Indices | None:
    """The top, left, bottom and right of each tile of a mosaic. None if they cover everything."""
    tiles = root.findall("VRTRasterBand/*[SourceFilename]")
    places = [place for tile in tiles if (place := tile.find("DstRect")) is not None]
    if not places or len(places) < len(tiles):
        return None
    rectangles = []
    for place in places:
        top, left, height, width = (
            float(place.attrib[key]) for key in ("yOff", "xOff", "ySize", "xSize")
        )
        edges = top, left, top + height, left + width
        rectangles.append([max(0, math.ceil(edge - 0.5)) for edge in edges])
    return np.array(rectangles)


def _window(
    path: str,
    bands: list[int],
    has_mask: bool,
    covered: Indices | None,
    axis: int,
    start: int,
    stop: int,
) -> NDArray[Any]:
    import rasterio

    with rasterio.open(path, driver="VRT") as vrt:
        spans = [(0, len(bands)), (0, vrt.height), (0, vrt.width)]
        spans[axis] = start, stop
        values = vrt.read(bands[slice(*spans[0])], window=tuple(spans[1:]))
        is_absent = np.zeros(values.shape[1:], bool)
        if covered is not None:  # GDAL fills the gaps between tiles with 0, which is a label
            is_absent[:] = True
            here = np.maximum(covered - [spans[1][0], spans[2][0]] * 2, 0)
            for top, left, bottom, right in here[(here[:, 2] > 0) & (here[:, 0] < len(is_absent))]:
                is_absent[top:bottom, left:right] = False
        if has_mask:
            is_absent |= vrt.read_masks(1, window=tuple(spans[1:])) == 0
    return np.ma.MaskedArray(values, np.broadcast_to(is_absent, values.shape))


VRT = RasterFormat(_KIND, (".vrt",), (), _open, is_general=True)
