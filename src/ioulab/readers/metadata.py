"""What a file says of its stored values: no-data, scaling and palettes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.readers.raster import Raster

ZERO_NO_DATA = (
    "has the no-data value 0, which is scored as a class or as background unless it is ignored; "
    "declare 'nodata: void-even-zero' for this source if 0 means no data, or 'nodata: label' if it "
    "is a class."
)
# A lower threshold is meant for labels, and a higher one for shades from 0 to 255.
_LEAST_SHADE = 16


def with_metadata_applied(raster: Raster, source: Source, subject: str) -> Raster:
    """The values as the file means them, in masked arrays where there are no data."""
    return _coloured(_scaled(_masked(raster, source), source, subject), source)


def thresholds_shades(source: Source) -> bool:
    return source.threshold is not None and source.threshold >= _LEAST_SHADE


def _masked(raster: Raster, source: Source) -> Raster:
    if source.nodata == "label":
        return raster.mapped(np.ma.getdata)
    voids = [value for value in raster.nodata if value != 0 or source.nodata == "void-even-zero"]
    if len(voids) < len(raster.nodata):
        raster = raster.noting(ZERO_NO_DATA)
    return raster.mapped(partial(_mask_values, voids)) if voids else raster


def _mask_values(voids: list[float], window: NDArray[Any]) -> NDArray[Any]:
    values, absent = np.ma.getdata(window), np.ma.getmask(window)
    for void in voids:
        if np.isnan(void):
            absent = absent | np.isnan(values)
        elif values.dtype.kind == "f" and values.itemsize <= 4 and abs(void) > 1e38:
            # Tools print the lowest float32 with too few digits to match it exactly.
            absent = absent | (values * float(np.sign(void)) > np.float64(1e38))
        else:
            absent = absent | (values == void)
    return np.ma.MaskedArray(values, absent)


def _scaled(raster: Raster, source: Source, subject: str) -> Raster:
    slope, offset = raster.scale
    if (slope, offset) == (1, 0):
        return raster
    if source.threshold is not None and raster.dtype.kind in "iu":
        limits = np.iinfo(raster.dtype)
        if source.threshold >= (top := max(limits.min * slope, limits.max * slope) + offset):
            raise input_error(
                subject,
                f"scales its values to at most {top:g}, so a threshold of {source.threshold:g} "
                "keeps nothing",
                "give the threshold on the scale of the scaled values, such as 0.5.",
            )

    def scale(window: NDArray[Any]) -> NDArray[Any]:
        values = np.ma.getdata(window).astype(np.float64) * slope + offset
        absent = np.ma.getmask(window)
        # Labels saved from floats are stretched over an integer type, and come back slightly off.
        whole = np.rint(values)
        is_whole = ((np.abs(values - whole) <= min(0.6 * abs(slope), 0.4)) | absent).all()
        return np.ma.MaskedArray(whole if is_whole else values, absent)

    return raster.mapped(scale, dtype=np.dtype(np.float64), scale=(1, 0))


def _coloured(raster: Raster, source: Source) -> Raster:
    """A palette's indices are the labels, unless the settings can only mean its colours."""
    if (palette := raster.palette) is None or raster.dtype.kind not in "bu":
        return raster
    are_shades = thresholds_shades(source) and (
        is_grey(palette) or len(palette) - 1 <= (source.threshold or 0)
    )
    if not (are_shades or source.channels == "colours"):
        return raster

    def look_up(window: NDArray[Any]) -> NDArray[Any]:
        colours = np.take(palette, np.ma.getdata(window), axis=0)
        absent = np.broadcast_to(np.ma.getmaskarray(window)[..., None], colours.shape)
        return np.ma.MaskedArray(colours, absent)

    return replace(
        raster.mapped(look_up),
        shape=(*raster.shape, 3),
        dtype=palette.dtype,
        chunks=raster.chunks and (*raster.chunks, 3),
        channel_axis=len(raster.shape),
        is_colour=True,
        palette=None,
    )


def is_grey(colours: NDArray[np.uint8]) -> bool:
    return bool((colours == colours[:, :1]).all())
