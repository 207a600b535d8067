"""Which axes of a raster are space, which is channels, and what those channels hold."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.limits import MAX_OVERLAPPING_CHANNELS
from ioulab.readers.raster import Raster, along
from ioulab.readers.values import Reading, first_fraction

_PROBE_BYTES = 2**25
# An axis no longer than this is taken not to be an image's height or width.
_FEW_CHANNELS = 32
# An axis this short holds colours, or instance ids and classes, far more often than slices.
VERY_FEW_CHANNELS = 4
# A smaller binary volume may be one-hot by chance.
LEAST_ONE_HOT_PIXELS = 8
_ALLOWED_COUNTS = {
    "argmax": range(2, 2**30),
    "overlapping": range(1, MAX_OVERLAPPING_CHANNELS + 1),
    "colours": range(1, 5),
    "alpha": range(2, 5, 2),
}
_DECLARE_CHANNELS = (
    "declare what it holds for this source: 'channels: argmax' for scores or one-hot classes, "
    "'channels: overlapping' for one mask per class, 'channels: colours' for RGB, 'channel: 0' to "
    "read only the first (such as ids beside types), or 'channels: depth' for a volume's slices."
)


class ChannelReading(NamedTuple):
    how: Reading
    axis: int | None = None  # the channel axis, if the reading uses one
    notes: tuple[str, ...] = ()


def one_channel(raster: Raster, source: Source, subject: str) -> Raster:
    """The raster cut down to the source's `channel`, if it declares one."""
    if (channel := source.channel) is None:
        return raster
    axis = _channel_axis(raster, source, subject)
    _check_count(f"channel: {channel}", _count(raster, axis), range(channel + 1, 2**30), subject)
    if axis is None:
        return raster
    cut = raster.mapped(lambda window: window[along(axis, channel, channel + 1)])
    shape = (*raster.shape[:axis], 1, *raster.shape[axis + 1 :])
    return replace(cut, shape=shape, channel_axis=axis, is_colour=False)


def choose_reading(raster: Raster, source: Source, subject: str) -> ChannelReading:
    if source.channels == "depth":
        return ChannelReading("labels")
    if source.channels:
        axis = _channel_axis(raster, source, subject)
        if axis is None and source.channels == "colours":
            # Optimisers save a picture of only black and white as grey.
            return ChannelReading("labels")
        allowed = _ALLOWED_COUNTS[source.channels]
        _check_count(f"channels: {source.channels}", _count(raster, axis), allowed, subject)
        return ChannelReading(source.channels, axis)
    if raster.is_colour:
        return ChannelReading("picture", raster.channel_axis)
    named = raster.channel_axis if source.channel_axis is None else source.channel_axis
    if named is None and (raster.is_volume or sum(size > 1 for size in raster.shape) < 3):
        return ChannelReading("labels")
    # Guessing is safe here: a wrong guess gives the two sides different shapes, which is refused.
    has_scores = source.threshold is None and starts_with_fractions(raster)
    if named is None and not has_scores:
        return ChannelReading("labels", notes=_doubts_about_depth(raster, subject))
    axis = _channel_axis(raster, source, subject)
    if _count(raster, axis) == 1:
        return ChannelReading("labels")
    if has_scores:
        return ChannelReading("argmax", axis)
    raise input_error(
        subject, f"has {_count(raster, axis)} channels on one axis", _DECLARE_CHANNELS
    )


def first_values(raster: Raster) -> NDArray[Any]:
    """The values of a raster's first block, less any no-data."""
    # Probe along an axis that cannot be the channels, and that formats can read in part.
    long = [axis for axis, size in enumerate(raster.shape) if size > 1] or [0]
    axis = max(long[:-1] or long, key=lambda axis: raster.shape[axis])
    return np.ma.compressed(_first_block(raster, axis))


def _first_block(raster: Raster, axis: int) -> NDArray[Any]:
    row_bytes = math.prod(raster.shape) // raster.shape[axis] * raster.dtype.itemsize
    return raster.window(axis, 0, min(raster.shape[axis], max(1, _PROBE_BYTES // row_bytes)))


def starts_with_fractions(raster: Raster) -> bool:
    return raster.dtype.kind == "f" and first_fraction(first_values(raster)) is not None


def _doubts_about_depth(raster: Raster, subject: str) -> tuple[str, ...]:
    """Refuse an unnamed axis that is nearly surely channels, and note one that may be.

    If both sides have such an axis their shapes agree, so nothing later would notice.
    """
    shape = raster.shape
    first, *middle, last = (axis for axis, size in enumerate(shape) if size > 1)
    notes = []
    for axis, other_end, place in ((last, first, "last"), (first, last, "first")):
        size, sides = shape[axis], [shape[other] for other in (other_end, *middle)]
        if size > _FEW_CHANNELS:
            continue
        is_short, is_very_few = 2 * size <= min(sides), size <= VERY_FEW_CHANNELS
        start = f"has the shape {shape}, whose {place} axis of {size}"
        if is_one_hot(_first_block(raster, middle[0]), axis):
            remedy = (
                f"declare 'channels: argmax' and 'channel_axis: {axis}' for this source, or "
                "'channels: depth' if it is a volume."
            )
            raise input_error(subject, f"{start} holds one-hot channels", remedy)
        if axis == last and ends_in_channels((*sides, size)):
            raise input_error(subject, f"{start} looks like channels", _DECLARE_CHANNELS)
        if (is_short or (is_very_few and size < max(sides))) and (axis == last or is_very_few):
            notes.append(
                f"has a short {place} axis, which is read as the depth of a volume; if it is "
                "channels, declare 'channels' or 'channel', and if not, 'channels: depth'."
            )
    return tuple(notes[:1])


def is_one_hot(block: NDArray[Any], axis: int) -> bool:
    values = np.moveaxis(np.ma.getdata(block), axis, -1)
    count = values.shape[-1]
    if not 1 < count <= _FEW_CHANNELS or values.size < count * LEAST_ONE_HOT_PIXELS:
        return False
    if np.count_nonzero(values[(0,) * (values.ndim - 1)]) != 1:  # most arrays end here, unread
        return False
    is_set = values != 0
    return bool((is_set.sum(-1) == 1).all() and (values[is_set] == values.max()).all())


def ends_in_channels(shape: tuple[int, ...]) -> bool:
    return 1 < shape[-1] <= VERY_FEW_CHANNELS and 2 * shape[-1] <= min(shape[:-1])


def _channel_axis(raster: Raster, source: Source, subject: str) -> int | None:
    shape, declared = raster.shape, source.channel_axis
    if declared is not None:
        if len(shape) < 2 or not -len(shape) <= declared < len(shape):
            raise input_error(
                subject,
                f"has the shape {shape}, in which axis {declared} cannot be the channels",
                "correct this source's 'channel_axis'.",
            )
        return declared % len(shape)
    if raster.channel_axis is not None:
        return raster.channel_axis
    if len(shape) < 3 or raster.is_volume:
        return None
    if source.channels in ("colours", "alpha"):
        return next((a for a in (len(shape) - 1, 0) if shape[a] in (3, 4)), len(shape) - 1)
    first = int(len(shape) > 3 and shape[0] == 1 and source.channels != "overlapping")  # a batch
    if shape[first] != shape[-1] == shape[-2]:  # a square image, perhaps smaller than its classes
        return first
    shorter = first if shape[first] < shape[-1] else len(shape) - 1
    others = [size for axis, size in enumerate(shape[first:], first) if axis != shorter]
    if shape[first] == shape[-1] or shape[shorter] > max(_FEW_CHANNELS, min(others) / 2):
        raise input_error(
            subject,
            f"has the shape {shape}, whose channels may come first or last",
            "declare 'channel_axis: 0' or 'channel_axis: -1' for this source.",
        )
    return shorter


def _count(raster: Raster, axis: int | None) -> int:
    return 1 if axis is None else raster.shape[axis]


def _check_count(setting: str, count: int, allowed: range, subject: str) -> None:
    if count in allowed:
        return
    if count > allowed[-1]:
        needs = f"at most {allowed[-1]}"
    else:
        needs = f"at least {allowed[0]}" if count < allowed[0] else "an alpha channel"
    raise input_error(
        subject,
        f"has {count} channel{'s' * (count != 1)}, but '{setting}' needs {needs}",
        "correct that setting or 'channel_axis'; for one score per pixel, declare a 'threshold'.",
    )
