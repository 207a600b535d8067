"""PNG, BMP, JPEG and GIF, with their values as stored: a palette's indices, not its colours."""

import io
import logging
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.formats.orientation import ORIENTATION_TAG, upright
from ioulab.readers.metadata import is_grey, thresholds_shades
from ioulab.readers.raster import Raster, check_size
from ioulab.readers.source_file import SourceFile

# Pillow's plugins are called directly, since Image.open has a pixel limit, far below
# ours, that could only be lifted for the whole process.

# libpng remarks on colour profiles and the like, which have no bearing on labels.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())

_GREY, _PALETTE = 0, 3
_BLACK_AND_WHITE = np.array([[0] * 3, [255] * 3], np.uint8)


def has_exif(png: bytes) -> bool:
    """Whether a PNG file may have an Orientation tag, which must come before its pixels."""
    return png.find(b"eXIf", 0, png.find(b"IDAT")) >= 0


def _open_png(file: SourceFile, source: Source) -> Raster:
    import imagecodecs
    from PIL.PngImagePlugin import PngImageFile

    data = file.read_bytes()
    PngImageFile(io.BytesIO(data)).verify()  # decoding skips the pixels' checksums
    image = PngImageFile(io.BytesIO(data))
    _check_still(file, image)
    # libpng is faster than Pillow, keeps 16-bit colour, and refuses pixel data that ends early.
    depth, colour_type = data[24:26]
    if colour_type == _PALETTE and source.channels in ("colours", "alpha"):
        return _raster(imagecodecs.png_decode(data), image, source)
    # It would apply a palette or a transparent colour, so it gets the pixels without them.
    header = data[12:25] + bytes([_GREY if colour_type == _PALETTE else colour_type]) + data[26:29]
    checksum = zlib.crc32(header).to_bytes(4, "big")
    pixels = imagecodecs.png_decode(
        data[:12] + header + checksum + data[image.tile[0].offset - 8 :]
    )
    if depth < 8 and (colour_type == _PALETTE or not thresholds_shades(source)):
        pixels = pixels >> (8 - depth)  # undo its stretch to 0..255
    if depth == 1 and colour_type == _GREY:
        pixels = pixels != 0
    return _raster(pixels, image, source, palette=_palette(image))


def _open_bmp(file: SourceFile, source: Source) -> Raster:
    from PIL import Image
    from PIL.BmpImagePlugin import BmpImageFile

    data = file.read_bytes()
    image = BmpImageFile(io.BytesIO(data))
    _check_still(file, image)
    codec, _, _, arguments = image.tile[0]
    depth = int.from_bytes(data[24:26] if data[14] == 12 else data[28:30], "little")
    if image.mode in ("1", "L") and depth in (4, 8) and codec == "raw":
        # Pillow takes a grey palette to mean its usual depth, and would misread the rows.
        assert isinstance(arguments, tuple)
        layout = ("P" if depth == 8 else "P;4", *arguments[1:])
        stored = Image.frombytes("P", image.size, data[image.tile[0].offset :], "raw", *layout)
        palette = _BLACK_AND_WHITE if image.mode == "1" and thresholds_shades(source) else None
        return _raster(np.asarray(stored), image, source, palette=palette)
    return _raster(np.asarray(image), image, source, palette=_palette(image))


def _open_jpeg(file: SourceFile, source: Source) -> Raster:
    from PIL.JpegImagePlugin import JpegImageFile

    image = JpegImageFile(io.BytesIO(file.read_bytes()))
    _check_still(file, image)
    pixels = np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
    return _raster(pixels, image, source, is_lossy=True)


def _open_gif(file: SourceFile, source: Source) -> Raster:
    from PIL.GifImagePlugin import GifImageFile

    image = GifImageFile(io.BytesIO(file.read_bytes()))
    _check_still(file, image)
    pixels, palette = np.asarray(image), _palette(image)
    if palette is None:
        return Raster.of(pixels)
    used = np.flatnonzero(np.bincount(pixels.ravel()))
    # GIF has no grey mode, so a grey picture is always saved through a palette.
    if used[-1] < len(palette) and is_grey(palette[used]):
        return Raster.of(palette[:, 0][pixels])
    raster = Raster.of(pixels, palette=palette)
    if used[-1] >= len(used) or source.channels or source.threshold is not None:
        return raster  # an unused index shows that the palette was not packed
    return raster.noting(
        "is read by its palette's indices, which GIF writers renumber to drop unused colours; "
        "with a colour table as the classes, 'channels: colours' is safe."
    )


def _check_still(file: SourceFile, image: Any) -> None:
    check_size(file, image.size[::-1])
    if getattr(image, "is_animated", False):
        remedy = "save each frame as a file of its own; 'layout: slices' stacks such files."
        raise input_error(file, "is an animation", remedy)


def _palette(image: Any) -> NDArray[np.uint8] | None:
    if image.mode != "P" or image.palette is None:
        return None
    return np.frombuffer(bytes(image.palette.palette), np.uint8).reshape(-1, 3)


def _raster(pixels: NDArray[Any], image: Any, source: Source, **facts: Any) -> Raster:
    from PIL.Image import Exif

    if pixels.ndim == 3:
        facts |= {"is_colour": True, "channel_axis": 2}
    exif = Exif()
    exif.load(image.info.get("exif", b""))
    return upright(Raster.of(pixels, **facts), exif.get(ORIENTATION_TAG), source)


PNG = RasterFormat("PNG file", (".png",), (b"\x89PNG",), _open_png)
BMP = RasterFormat("BMP file", (".bmp",), (b"BM",), _open_bmp)
JPEG = RasterFormat("JPEG file", (".jpg", ".jpeg"), (b"\xff\xd8\xff",), _open_jpeg)
GIF = RasterFormat("GIF file", (".gif",), (b"GIF87a", b"GIF89a"), _open_gif)
