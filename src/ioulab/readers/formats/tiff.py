"""TIFF, GeoTIFF and stacks of pages: what their tags say of their pixels."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.readers.formats import geotiff
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.formats.orientation import ORIENTATION_TAG, is_turned, upright
from ioulab.readers.formats.tiff_pixels import has_lerc_holes, opened_tiff, stored_pixels
from ioulab.readers.raster import Raster, along
from ioulab.readers.sidecars import sidecar_ending
from ioulab.readers.source_file import SourceFile

_LOSSY = ("JPEG", "JP2000", "WEBP")
_MIN_IS_WHITE, _RGB, _PALETTE, _YCBCR = 0, 2, 3, 6
_ALPHA = ((1,), (2,))  # the extra samples of a page with transparency
_MASK_FILE, _AUXILIARY_FILE = ".msk", ".aux.xml"


def _open(file: SourceFile, source: Source) -> Raster:
    with opened_tiff(file) as tiff:
        number = _only_image(file, tiff)
        page, axes = tiff.series[number].keyframe, tiff.series[number].axes
        nodata = geotiff.nodata_of(page, sidecar_ending(file, _AUXILIARY_FILE))
        raster = stored_pixels(file, tiff, number, nodata)
        named = [axes.index(name) for name in "SC" if name in axes]
        raster = replace(
            raster,
            channel_axis=next((axis for axis in named if raster.shape[axis] > 1), None),
            is_colour=_is_colour(page),
            is_lossy=_is_lossy(page),
            is_volume="Z" in axes,
            nodata=(() if nodata is None else (nodata,)) + (np.nan,) * has_lerc_holes(page),
            scale=geotiff.scale_of(page),
            palette=_palette(page),
        )
        if page.photometric == _MIN_IS_WHITE:
            raster = _min_is_white(file, raster, page.bitspersample, source)
        row_axis = axes.index("Y") if "Y" in axes else len(axes) - 2
        if geotiff.is_georeferenced(page) and tuple(page.extrasamples) in _ALPHA:
            raster = raster if source.channels else _alpha_as_validity(raster)
        if (validity := _validity(file, tiff, page)) is not None:
            raster = _where_valid(raster, validity, row_axis)
        return _placed(raster, page, source, row_axis)


def _only_image(file: SourceFile, tiff: Any) -> int:
    """The number of a file's one image or stack, leaving out overviews and validity masks."""
    pages = enumerate(series.keyframe for series in tiff.series)
    found = [number for number, page in pages if not (page.is_reduced or page.is_mask)]
    if not found:
        raise ValueError("it holds no image")
    if len(found) > 1:
        raise input_error(
            file,
            f"holds {len(found)} separate images",
            "save each in a file of its own, or a volume as one stack.",
        )
    return found[0]


def _is_colour(page: Any) -> bool:
    if page.dtype.kind != "u":  # writers call any three planes RGB, even scores
        return False
    if page.photometric in (_RGB, _YCBCR):
        return page.samplesperpixel in (3, 4)
    return page.samplesperpixel == 2 and tuple(page.extrasamples) in _ALPHA


def _is_lossy(page: Any) -> bool:
    codec = getattr(page.compression, "name", "")
    return any(name in codec for name in _LOSSY) or geotiff.lerc_error_of(page) > 0.5


def _palette(page: Any) -> NDArray[np.uint8] | None:
    if page.photometric != _PALETTE or (colours := page.colormap) is None:
        return None
    # The standard has 16 bits a colour, but some writers fill only the lower 8.
    return (colours >> 8 if colours.max() > 255 else colours).T.astype(np.uint8)


def _min_is_white(file: SourceFile, raster: Raster, bits: int, source: Source) -> Raster:
    if source.white_is_zero is None:
        return raster.noting(
            "is a MinIsWhite TIFF, in which 0 is white. Its stored values are read, as GDAL and "
            "tifffile do, whereas Pillow and viewers invert them; declare 'white_is_zero: keep' "
            "or 'white_is_zero: invert'."
        )
    if source.white_is_zero == "keep":
        return raster
    if raster.dtype.kind not in "bu":
        cause = f"holds {raster.dtype} values, which have no black to invert from"
        raise input_error(file, cause, "declare 'white_is_zero: keep'.")
    black = raster.dtype.type(2**bits - 1)
    nodata = tuple(float(black) - value for value in raster.nodata)
    return raster.mapped(lambda window: window ^ black, nodata=nodata)


def _alpha_as_validity(raster: Raster) -> Raster:
    """In a map, as gdalwarp -dstalpha writes it, transparent pixels have no data."""
    if (axis := raster.channel_axis) is None:
        return raster
    bands = raster.shape[axis] - 1

    def split(window: NDArray[Any]) -> NDArray[Any]:
        values, alpha = window[along(axis, 0, bands)], window[along(axis, bands, bands + 1)]
        return np.ma.MaskedArray(values, np.broadcast_to(alpha == 0, values.shape))

    shape = (*raster.shape[:axis], bands, *raster.shape[axis + 1 :])
    return raster.mapped(split, shape=shape, is_colour=raster.is_colour and bands == 3)


def _validity(file: SourceFile, tiff: Any, page: Any) -> Raster | None:
    """GDAL's mask of the pixels that have data, from within the file or from beside it."""
    for number, series in enumerate(tiff.series):
        if series.keyframe.is_mask and not series.keyframe.is_reduced:
            return _checked_validity(stored_pixels(file, tiff, number), page)
    if (beside := sidecar_ending(file, _MASK_FILE)) is None:
        return None
    with opened_tiff(beside) as mask_tiff:
        return _checked_validity(stored_pixels(beside, mask_tiff, 0), page)


def _checked_validity(validity: Raster, page: Any) -> Raster:
    if validity.shape != (page.imagelength, page.imagewidth):
        raise ValueError("its validity mask has another shape than its pixels")
    return validity


def _where_valid(raster: Raster, validity: Raster, row_axis: int) -> Raster:
    def window(axis: int, start: int, stop: int) -> NDArray[Any]:
        values = raster.window(axis, start, stop)
        is_spatial = axis in (row_axis, row_axis + 1)
        span = (axis - row_axis, start, stop) if is_spatial else (0, 0, validity.shape[0])
        absent = validity.window(*span) == 0
        absent = absent.reshape(absent.shape + (1,) * (values.ndim - row_axis - 2))
        return np.ma.MaskedArray(values, np.broadcast_to(absent, values.shape).copy())

    return replace(raster, window=window)


def _placed(raster: Raster, page: Any, source: Source, row_axis: int) -> Raster:
    orientation = page.tags.valueof(ORIENTATION_TAG)
    if not (source.checks_geometry and geotiff.is_georeferenced(page)):
        return upright(raster, orientation, source, row_axis)
    if is_turned(orientation, source):
        raster = raster.noting(
            "has an Orientation tag, which is disregarded as in GDAL, since its georeferencing "
            "places the pixels as they are stored."
        )
    return geotiff.north_up(raster, page, row_axis)


TIFF = RasterFormat(
    "TIFF file",
    (".tif", ".tiff"),
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    _open,
    ("white_is_zero",),
    sidecars=tuple(
        extension + ending
        for extension in (".tif", ".tiff")
        for ending in (_MASK_FILE, _AUXILIARY_FILE)
    ),
)
