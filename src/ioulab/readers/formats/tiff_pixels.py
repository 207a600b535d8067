"""The stored pixels of a TIFF file. A window decodes only the strips or tiles that it meets."""

import logging
import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.readers.raster import Raster, along, check_size, uncompressed_window
from ioulab.readers.source_file import SourceFile

# Damage is reported once, as an error that names the file.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_LERC = 34887


@contextmanager
def opened_tiff(file: SourceFile) -> Iterator[Any]:
    from tifffile import TiffFile

    # An OME header may name further files, which are no part of this sample.
    options: dict[str, Any] = {"name": "mask.tif", "offset": 0, "_multifile": False}
    with file.open() as stream:
        tiff = TiffFile(stream, **options)
        _check_page_list(tiff)
        if tiff.is_shaped and len(tiff.series) > 1:  # a stack that was written a page at a time
            tiff = TiffFile(stream, is_shaped=False, **options)
        with tiff:
            yield tiff


def stored_pixels(file: SourceFile, tiff: Any, number: int, fill: float | None = None) -> Raster:
    """One series of an open file. `fill` stands for what a sparse or LERC file leaves out."""
    series = tiff.series[number]
    page, shape = series.keyframe, tuple(series.shape)
    if page.dtype is None or not page.size or math.prod(shape) % page.size:
        raise ValueError("its pixels are of an unknown type or arrangement")
    if series.dataoffset is not None and page.is_final:
        dtype = page.dtype.newbyteorder(tiff.byteorder)
        window = uncompressed_window(file, series.dataoffset, shape, dtype)
        return Raster(shape, page.dtype, window, (1,) * len(shape))
    check_size(file, page.chunks, "strips or tiles of ")
    _check_segments(series, tiff.filehandle.size)
    rows = page.tilelength if page.is_tiled else min(page.rowsperstrip, page.imagelength)
    chunks = tuple(
        max(1, rows) if name == "Y" else size if name in "XS" else 1
        for name, size in zip(series.axes, shape, strict=True)
    )
    # Rows cannot be singled out where the pages' shape is not the end of the stack's.
    if "Y" not in series.axes and page.imagelength > 1:
        chunks = shape
    return Raster(shape, page.dtype, partial(_window, file, number, fill), chunks)


def has_lerc_holes(page: Any) -> bool:
    """LERC stores no NaN, but a mask of the pixels that had one."""
    return page.compression == _LERC and page.dtype.kind == "f"


def _window(
    file: SourceFile, number: int, fill: float | None, axis: int, start: int, stop: int
) -> NDArray[Any]:
    with opened_tiff(file) as tiff:
        series = tiff.series[number]
        page = series.keyframe
        # tifffile drops a no-data value that it cannot cast exactly, such as float32's lowest.
        page.nodata = _as_stored(fill, page.dtype)
        if has_lerc_holes(page):
            page.decode = partial(_decode_lerc, page.decode)
        shape = tuple(series.shape)
        if stop - start == shape[axis]:
            return series.asarray(maxworkers=1).reshape(shape)
        window_shape = (*shape[:axis], stop - start, *shape[axis + 1 :])
        _, depth, height, width, samples = page.shaped
        step = math.prod(shape[axis + 1 :])
        if step % page.size == 0:  # the axis runs across pages
            numbers = np.arange(len(series)).reshape(*shape[: axis + 1], -1)
            chosen = numbers[along(axis, start, stop)].ravel().tolist()
            return np.reshape([series[n].asarray(maxworkers=1) for n in chosen], window_shape)
        if (depth, height, width * samples) == (1, shape[axis], step):
            rows = [_rows(stack_page, start, stop) for stack_page in series]
            return np.reshape(rows[0] if len(rows) == 1 else rows, window_shape)
        import zarr

        # The store cuts along any axis, but takes a long time over each strip or tile.
        with series.aszarr(level=0, maxworkers=1, read_only=True) as store:
            return np.asarray(zarr.open_array(store, mode="r")[along(axis, start, stop)])


def _rows(page: Any, start: int, stop: int) -> NDArray[Any]:
    """Some rows of a flat page, as planes × rows × columns × samples."""
    layout = page.keyframe
    planes, _, height, width, samples = layout.shaped
    tall = layout.tilelength if layout.is_tiled else min(layout.rowsperstrip, height)
    numbers = np.arange(math.prod(layout.chunked)).reshape(planes, math.ceil(height / tall), -1)
    chosen = numbers[:, start // tall : math.ceil(stop / tall)].ravel().tolist()
    offsets, sizes = (
        [per_segment[n] for n in chosen] for per_segment in (page.dataoffsets, page.databytecounts)
    )
    decode = partial(layout.decode, jpegtables=page.jpegtables, jpegheader=layout.jpegheader)
    rows = np.empty((planes, stop - start, width, samples), layout.dtype)
    for data, index in page.parent.filehandle.read_segments(offsets, sizes):
        pixels, (plane, _, top, left, _), (_, down, across, _) = decode(data, chosen[index])
        first, last = max(top, start), min(top + down, stop)
        rows[plane, first - start : last - start, left : left + across] = (
            layout.nodata if pixels is None else pixels[0, first - top : last - top, : width - left]
        )
    return rows


def _as_stored(value: float | None, dtype: np.dtype[Any]) -> float:
    if value is None:
        return 0
    if dtype.kind == "f":
        return float(np.clip(value, np.finfo(dtype).min, np.finfo(dtype).max, dtype=np.float64))
    fits = dtype.kind in "iu" and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
    return int(value) if fits else 0


def _decode_lerc(
    decode: Callable[..., Any], data: bytes | None, *others: Any, **options: Any
) -> Any:
    """tifffile's decoder, which reads a hole as 0, with the NaN put back."""
    import imagecodecs

    pixels, *place = decode(data, *others, **options)
    if data is not None and (valid := imagecodecs.lerc_decode(data, masks=True)[1]) is not None:
        holes = ~np.moveaxis(valid.reshape(-1, *valid.shape[-2:]), 0, -1)
        pixels = pixels.copy()
        np.copyto(pixels[0, : holes.shape[0], : holes.shape[1]], np.nan, where=holes)
    return pixels, *place


def _check_page_list(tiff: Any) -> None:
    """tifffile stops quietly where the list of pages breaks off, and never where it loops."""
    handle, layout = tiff.filehandle, tiff.tiff
    seen, offset = set(), tiff.pages.first.offset
    while offset:
        if offset in seen or offset >= handle.size:
            raise EOFError("its list of pages is broken")
        seen.add(offset)
        handle.seek(offset)
        (tags,) = struct.unpack(layout.tagnoformat, handle.read(layout.tagnosize))
        handle.seek(offset + layout.tagnosize + tags * layout.tagsize)
        (offset,) = struct.unpack(layout.offsetformat, handle.read(layout.offsetsize))


def _check_segments(series: Any, file_size: int) -> None:
    """tifffile reads missing pages, strips and tiles as zeros."""
    pages, first = list(series), series.keyframe
    if len(pages) * first.size != math.prod(series.shape) or any(page is None for page in pages):
        raise EOFError("some of its pages are missing")
    for page in pages:
        offsets, sizes = np.array(page.dataoffsets), np.array(page.databytecounts)
        if len(offsets) != len(sizes) or len(offsets) < math.prod(first.chunked):
            raise EOFError("some of its strips or tiles are missing")
        # A sparse file gives a tile that it leaves out neither an offset nor a size.
        if ((offsets == 0) != (sizes == 0)).any() or (offsets + sizes > file_size).any():
            raise EOFError("it is shorter than its header says")
