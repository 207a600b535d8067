"""PyTorch tensors to labels, without leaving their device.

Only the usual outputs of networks and data loaders are handled. Any other tensor gives None, and
goes to the general reader, which also reports every fault.
"""

from typing import Any

from ioulab.config.source import Source
from ioulab.counting.on_device import is_on_device
from ioulab.counting.runs import COLOUR_BASE, NO_PREDICTION
from ioulab.limits import MAX_OVERLAPPING_CHANNELS
from ioulab.readers.channels import LEAST_ONE_HOT_PIXELS, VERY_FEW_CHANNELS
from ioulab.readers.windows import spatial_axes

Shape = tuple[int, ...]

_SETTINGS_TAKEN = {"path", "threshold", "channels", "channel_axis"}
# PyTorch has hardly any operations on its other types.
_TYPES_TAKEN = {
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64"),
}


def tensor_labels(tensor: Any, other_shape: Shape, source: Source, *, is_truth: bool) -> Any | None:
    """One sample as a tensor of integers. The other side's shape shows which axis is channels."""
    is_taken = source.model_fields_set <= _SETTINGS_TAKEN and _type_of(tensor) in _TYPES_TAKEN
    if not (is_taken and tensor.ndim and tensor.numel()):
        return None
    tensor = tensor.detach()
    if (reading := _reading(tensor, other_shape, source, is_truth)) is None:
        return None
    how, axis = reading
    if axis is None:
        labels = _values(tensor, source.threshold)
    elif how == "argmax":
        labels = _argmax(tensor, axis)
    else:
        labels = _channel_sets(tensor.movedim(axis, 0), source.threshold)
    return None if labels is None else labels.reshape(_spatial_shape(tensor.shape, axis))


def has_fractions(tensor: Any) -> bool:
    return tensor.is_floating_point() and bool((tensor.frac().abs() > 0).any())


def _reading(
    tensor: Any, other_shape: Shape, source: Source, is_truth: bool
) -> tuple[str, int | None] | None:
    """What the channels hold, and their axis if there are any."""
    shape = tuple(tensor.shape)
    if source.channels == "depth":
        return "labels", None
    if source.channels:
        is_taken = source.channels in ("argmax", "overlapping")
        axis = _channel_axis(shape, other_shape, source) if is_taken else None
        return None if axis is None else (source.channels, axis)
    is_extra = _extra_axis(shape, other_shape) is not None
    if not is_extra and source.channel_axis is None and len(_spatial_shape(shape)) < 3:
        return "labels", None
    axis = _channel_axis(shape, other_shape, source)
    if axis is not None and source.threshold is None:
        is_output = is_extra and tensor.is_floating_point() and not is_truth
        if is_output or has_fractions(tensor) or _is_one_hot(tensor, axis):
            return "argmax", axis
    sides = _spatial_shape(shape)
    is_volume = not is_extra and source.channel_axis is None
    return ("labels", None) if is_volume and min(sides[0], sides[-1]) > VERY_FEW_CHANNELS else None


def _type_of(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _spatial_shape(shape: Shape, channel_axis: int | None = None) -> Shape:
    return tuple(shape[axis] for axis in spatial_axes(shape, channel_axis))


def _extra_axis(shape: Shape, other_shape: Shape) -> int | None:
    """The first or else the last axis, if the two sides agree without it and not with it."""
    wanted = _spatial_shape(other_shape)
    ends = () if _spatial_shape(shape) == wanted or not wanted else (0, len(shape) - 1)
    return next((a for a in ends if shape[a] > 1 and _spatial_shape(shape, a) == wanted), None)


def _channel_axis(shape: Shape, other_shape: Shape, source: Source) -> int | None:
    if (declared := source.channel_axis) is not None:
        is_valid = len(shape) > 1 and -len(shape) <= declared < len(shape)
        return declared % len(shape) if is_valid else None
    if (extra := _extra_axis(shape, other_shape)) is not None:
        return extra
    # PyTorch puts channels first. A shorter last axis raises doubt, unless the image is square.
    is_first = len(shape) > 2 and (1 < shape[0] <= shape[-1] or shape[-1] == shape[-2])
    return 0 if is_first else None


def _is_one_hot(tensor: Any, axis: int) -> bool:
    channels = tensor.movedim(axis, 0)
    if len(channels) < 2 or channels[0].numel() < LEAST_ONE_HOT_PIXELS:
        return False
    if channels[(slice(None), *[0] * (tensor.ndim - 1))].sum() != 1:  # most tensors end here
        return False
    return bool(((channels == 0) | (channels == 1)).all() & (channels.sum(0) == 1).all())


def _argmax(tensor: Any, axis: int) -> Any | None:
    if tensor.shape[axis] < 2 or not (tensor.is_floating_point() or _is_one_hot(tensor, axis)):
        return None
    best, labels = tensor.max(axis)  # the first of equal scores, as the general reader takes
    return None if best.isnan().any() else labels


def _channel_sets(channels: Any, threshold: float | None) -> Any | None:
    if len(channels) > MAX_OVERLAPPING_CHANNELS or (values := _values(channels, threshold)) is None:
        return None
    return sum((present != 0).int() << channel for channel, present in enumerate(values))


def _values(tensor: Any, threshold: float | None) -> Any | None:
    if _type_of(tensor) == "bool":
        return tensor
    if tensor.is_floating_point() and tensor.isnan().any():
        return None
    if threshold is not None:
        # The general reader checks that a threshold suits the scale of 8-bit and 16-bit scores.
        if not tensor.is_floating_point() and tensor.itemsize <= 2:
            return None
        return (tensor.float() if _type_of(tensor) == "bfloat16" else tensor) > threshold
    if has_fractions(tensor):
        return None
    # In main memory, integers are checked as they are encoded.
    if tensor.is_floating_point() or is_on_device(tensor):
        lowest, highest = (extreme.item() for extreme in tensor.aminmax())
        if not NO_PREDICTION < lowest <= highest < COLOUR_BASE:
            return None
    return tensor.int() if tensor.is_floating_point() else tensor
