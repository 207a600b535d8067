"""The photographs that pictures are drawn over. No score depends on them."""

import io
import math
import re
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.readers.files import describe_contents, list_entries, split_extension
from ioulab.readers.masks import MASK_EXTENSIONS, open_raster
from ioulab.readers.pairing import pair_samples
from ioulab.readers.raster import check_size
from ioulab.readers.source_file import Entry, SourceFile, reading

_PLAIN = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".ppm", ".pgm", ".gif")
# How nnU-Net and others mark an image's first channel, or the image itself.
_IMAGE_SUFFIX = re.compile(r"(_0000|[_.-](image|img|rgb|sat))$", re.IGNORECASE)
_PROPORTION_TOLERANCE = 0.02
_STRETCH_PERCENTILES = (1, 99)


def find_photographs(location: str, sample_ids: Sequence[str]) -> dict[str, Entry]:
    """The photograph of each sample that has one, paired by name as predictions are."""
    entries = list_entries(location, {*_PLAIN, *MASK_EXTENSIONS})
    if not entries:
        cause = f"has no photographs; {describe_contents(location)}"
        raise input_error(location, cause, "give --images the folder of the images.")
    # Of a.jpg and a.png in one folder, the PNG is likelier to be the mask.
    entries.sort(key=lambda entry: entry.name.lower().endswith((".jpg", ".jpeg")))
    by_id = {split_extension(entry.name)[0]: entry for entry in entries}
    if len(entries) == len(sample_ids) == 1:
        return {sample_ids[0]: entries[0]}
    names = pair_samples(sample_ids, by_id).matches
    if not names:
        by_id = {_IMAGE_SUFFIX.sub("", name): entry for name, entry in by_id.items()}
        names = pair_samples(sample_ids, by_id).matches
    return {sample_id: by_id[name] for sample_id, name in names.items()}


def photograph_shape(file: SourceFile) -> tuple[int, int]:
    """Its height and width, as it is displayed."""
    return _plane(file, None, (), False).size[::-1]


def read_photograph(
    file: SourceFile,
    shape: Sequence[int],
    spans: Sequence[range],
    size: tuple[int, int],
    *,
    as_stored: bool = False,
) -> Image.Image:
    """The part that lies under those spans of a mask of that shape, in RGB at that size.

    A photograph may be larger or smaller than its mask, if it has the same proportions. A scan is
    turned as its header says, like its mask, unless both are taken `as_stored`.
    """
    plane = _plane(file, shape, spans, as_stored)
    axes = sorted(np.argsort(shape, kind="stable")[-2:].tolist())
    if len(axes) < 2 or not _is_in_proportion(plane, [shape[axis] for axis in axes]):
        raise _misfit(file, plane.size[::-1], shape)
    (top, bottom), (left, right) = (
        [end * length / shape[axis] for end in (spans[axis].start, spans[axis].stop)]
        for axis, length in zip(axes, plane.size[::-1], strict=True)
    )
    return plane.resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom))


def _plane(
    file: SourceFile, shape: Sequence[int] | None, spans: Sequence[range], as_stored: bool
) -> Image.Image:
    if not file.name.lower().endswith(_PLAIN):
        source = Source(path=str(file), geometry="ignore" if as_stored else "check")
        return _raster_plane(file, source, shape, spans)
    with reading(file, "photograph"):
        stored = Image.open(io.BytesIO(file.read_bytes()))
        upright = ImageOps.exif_transpose(stored)
        # Some labelling tools turn a photograph as its camera says, and others do not.
        fits = shape is None or _is_in_proportion(upright, shape)
        image = upright if fits and not as_stored else stored
        is_deep = image.mode.startswith(("I", "F"))
        return _stretched(np.asarray(image)) if is_deep else image.convert("RGB")


def _raster_plane(
    file: SourceFile, source: Source, shape: Sequence[int] | None, spans: Sequence[range]
) -> Image.Image:
    """A scan or a satellite image: one slice, of its first three bands or else its first."""
    raster, kind = open_raster(file, source)
    channel_axis, spatial = raster.channel_axis, len(shape or (0, 0))
    if channel_axis is None and len(raster.shape) == spatial + 1:
        channel_axis = 0 if raster.shape[0] < raster.shape[-1] else spatial
    axes = [axis for axis in range(len(raster.shape)) if axis != channel_axis]
    lengths = [raster.shape[axis] for axis in axes]
    if len(axes) != spatial or (shape and spatial > 2 and lengths != list(shape)):
        raise _misfit(file, lengths, shape or ())
    depths = np.argsort(lengths, kind="stable")[:-2].tolist()
    axis, start, stop = axes[0], 0, lengths[0]
    if depths:
        axis, start = axes[depths[0]], spans[depths[0]].start
        start = raster.shape[axis] - 1 - start if axis in raster.flipped else start
        stop = start + 1
    check_size(file, (math.prod(raster.shape) // raster.shape[axis], stop - start))
    with reading(file, kind):
        values = np.flip(np.ma.getdata(raster.window(axis, start, stop)), raster.flipped)
    bands = values[..., None] if channel_axis is None else np.moveaxis(values, channel_axis, -1)
    for depth in sorted(depths, reverse=True):
        bands = bands.take(0 if depth == depths[0] else spans[depth].start, depth)
    return _stretched(bands[..., :3] if bands.shape[-1] >= 3 else bands[..., 0])


def _stretched(values: np.ndarray) -> Image.Image:
    """Values of more than 8 bits are spread over the greys, less their extremes."""
    if values.dtype != np.uint8:
        values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
        low, high = np.percentile(values, _STRETCH_PERCENTILES)
        values = (np.clip((values - low) / (high - low or 1), 0, 1) * 255).astype(np.uint8)
    return Image.fromarray(np.ascontiguousarray(values)).convert("RGB")


def _is_in_proportion(image: Image.Image, shape: Sequence[int]) -> bool:
    ratio = image.width * shape[0] / (image.height * shape[-1])
    return abs(ratio - 1) <= _PROPORTION_TOLERANCE


def _misfit(file: SourceFile, found: Sequence[int], shape: Sequence[int]) -> Exception:
    sizes = [" × ".join(map(str, lengths)) for lengths in (found, shape)]
    cause = f"has the size {sizes[0]}, which does not fit its sample's {sizes[1]}"
    return input_error(file, cause, "give the images that the truth was drawn on.")
