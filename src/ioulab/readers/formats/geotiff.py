"""What GeoTIFF's and GDAL's tags say of a TIFF page: its place, no-data value and scaling."""

import functools
import io
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ioulab.array_types import Floats
from ioulab.readers.grids import describe_grid, with_facts
from ioulab.readers.projections import UNCHECKED_PROJECTION, can_compare_projections
from ioulab.readers.raster import Raster
from ioulab.readers.source_file import SourceFile

_PIXEL_SCALE, _TIE_POINT, _TRANSFORMATION = 33550, 33922, 34264
_GEO_KEYS, _GEO_NUMBERS, _GEO_TEXTS = 34735, 34736, 34737
_GDAL_METADATA, _NO_DATA = 42112, 42113
_MODEL, _RASTER_TYPE, _GEOGRAPHIC_SYSTEM, _PROJECTED_SYSTEM = 1024, 1025, 2048, 3072
_PROJECTED, _PIXEL_IS_POINT, _USER_DEFINED = 1, 2, 32767


def is_georeferenced(page: Any) -> bool:
    return _TRANSFORMATION in page.tags or (_PIXEL_SCALE in page.tags and _TIE_POINT in page.tags)


def nodata_of(page: Any, auxiliary: SourceFile | None = None) -> float | None:
    """As in GDAL, an .aux.xml file beside the raster overrules its tag."""
    text = page.tags.valueof(_NO_DATA)
    if auxiliary is not None:
        bands = ElementTree.fromstring(auxiliary.read_bytes())
        text = bands.findtext("PAMRasterBand/NoDataValue", text)
    return float(text.replace(",", ".")) if text and text.strip() else None


def scale_of(page: Any) -> tuple[float, float]:
    slopes, offsets = _gdal_numbers(page, "SCALE") or {1.0}, _gdal_numbers(page, "OFFSET") or {0.0}
    if len(slopes) > 1 or len(offsets) > 1:
        raise ValueError("each band has its own scale; apply them with gdal_translate -unscale")
    return slopes.pop(), offsets.pop()


def lerc_error_of(page: Any) -> float:
    """How far LERC was allowed to move each value."""
    return max(_gdal_numbers(page, "MAX_Z_ERROR"), default=0)


def _gdal_numbers(page: Any, name: str) -> set[float]:
    if name not in (text := page.tags.valueof(_GDAL_METADATA, "")):
        return set()
    items = ElementTree.fromstring(text).iterfind(f"Item[@name='{name}']")
    # Users may write items of the same names, which have neither a role nor a domain.
    return {float(item.text or "") for item in items if {"role", "domain"} & item.attrib.keys()}


def north_up(raster: Raster, page: Any, row_axis: int) -> Raster:
    """A georeferenced raster on its grid, flipped so that north is up and east is right."""
    matrix, scale, tie = map(page.tags.valueof, (_TRANSFORMATION, _PIXEL_SCALE, _TIE_POINT))
    if matrix is not None:
        matrix = np.reshape(matrix, (4, 4))
        steps, corner = matrix[:2, 1::-1].T, matrix[:2, 3]
    else:
        tie = np.ravel(tie)
        steps = np.array([[0.0, -scale[1]], [scale[0], 0.0]])
        corner = tie[3:5] - tie[1::-1] @ steps
    entries = np.reshape(page.tags.valueof(_GEO_KEYS, ()), (-1, 4))[1:].tolist()
    keys = {key: value for key, elsewhere, _, value in entries if not elsewhere}
    centre = corner + (0 if keys.get(_RASTER_TYPE) == _PIXEL_IS_POINT else steps.sum(axis=0) / 2)
    system, notes = _system(page, keys)
    shape = page.imagelength, page.imagewidth
    return on_map(raster, shape, centre, steps, system, row_axis).noting(*notes)


def on_map(
    raster: Raster,
    shape: tuple[int, int],
    centre: Floats,
    steps: Floats,
    system: str | None,
    row_axis: int,
) -> Raster:
    """Like `north_up`, from the first stored pixel's `centre` and the `steps` down and right."""
    steps, flipped = steps.copy(), []
    for axis, is_reversed in enumerate((steps[0, 1] > 0, steps[1, 0] < 0)):
        if is_reversed:
            centre = centre + (shape[axis] - 1) * steps[axis]
            steps[axis] *= -1
            flipped.append(row_axis + axis)
    grid = describe_grid("map", shape, centre, steps, reoriented=bool(flipped), system=system)
    if 1 in shape:  # a grid leaves out such an axis, which the last tile of a row may have
        grid = with_facts(grid, thin={"shape": shape, "edges": (steps.T * shape).T.tolist()})
    return replace(raster, grid=grid, flipped=tuple(flipped))


def _system(page: Any, keys: dict[int, int]) -> tuple[str | None, tuple[str, ...]]:
    is_projected = keys.get(_MODEL) == _PROJECTED or _PROJECTED_SYSTEM in keys
    code = keys.get(_PROJECTED_SYSTEM if is_projected else _GEOGRAPHIC_SYSTEM)
    if code and code != _USER_DEFINED:
        return f"EPSG:{code}", ()
    if not keys.keys() - {_RASTER_TYPE}:
        return None, ()
    if not can_compare_projections():
        return None, (UNCHECKED_PROJECTION,)
    numbers = tuple(np.ravel(page.tags.valueof(_GEO_NUMBERS, 0.0)).tolist())
    return _as_wkt(page.tags.valueof(_GEO_KEYS), numbers, page.tags.valueof(_GEO_TEXTS, "")), ()


@functools.lru_cache
def _as_wkt(keys: tuple[int, ...], numbers: tuple[float, ...], texts: str) -> str | None:
    """GDAL reads the keys from a file of one pixel, since the real one may be remote or vast."""
    import rasterio
    import tifffile

    tags: list[Any] = [
        (_PIXEL_SCALE, "d", 3, (2, 2, 0)),
        (_TIE_POINT, "d", 6, (0,) * 6),
        (_GEO_KEYS, "H", len(keys), keys),
        (_GEO_NUMBERS, "d", len(numbers), numbers),
        (_GEO_TEXTS, "s", 0, texts.encode()),
    ]
    stream = io.BytesIO()
    tifffile.imwrite(stream, np.zeros((1, 1), np.uint8), extratags=tags)
    with rasterio.Env(), rasterio.MemoryFile(stream.getvalue()) as memory, memory.open() as dataset:
        crs = dataset.crs
        return crs.to_wkt() if crs and (crs.is_projected or crs.is_geographic) else None
