"""Arrays given in Python, as samples with ids."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ioulab.errors import input_error
from ioulab.ordering import natural_key
from ioulab.readers.channels import ends_in_channels, is_one_hot

# What a dictionary of objects may hold, and the task that scores it.
TASKS_BY_KEY = {"polygons": "polygons", "boxes": "boxes", "masks": "instances"}

_SAMPLE_DIMENSIONS = ("sample", "batch", "image", "frame", "id", "time")
# Fewer rows than this are a toy batch of narrow masks, not a picture with channels.
_LEAST_SIDE = 16


def samples_of(value: Any, name: str, batched: bool | None = None) -> dict[str, Any]:
    """Masks by id, from a mapping, a list of arrays, or one array. Lazy arrays stay lazy.

    Unless `batched` says otherwise, an array of three or more axes is a batch along the first,
    and an xarray is one if it has a dimension such as `sample`. A dictionary of an image's
    objects may stand for a mask.
    """
    if is_objects(value):
        samples = {"0": value}
    elif isinstance(value, Mapping):
        samples = {str(key): _as_array(mask, name) for key, mask in value.items()}
        samples = {key: samples[key] for key in sorted(samples, key=natural_key)}
    elif isinstance(value, list | tuple) and all(map(_is_sample, value)):
        samples = {str(index): mask for index, mask in enumerate(value)}
    else:
        samples = _unstack(_as_array(value, name), name, batched)
    if not samples:
        raise input_error(name, "holds no masks", "pass at least one.")
    return samples


def is_objects(value: Any) -> bool:
    """Whether it is one image's objects, in a dictionary such as torchmetrics takes."""
    has_labels = isinstance(value, Mapping) and "labels" in value
    return has_labels and any(key in value for key in TASKS_BY_KEY)


def first_sample(value: Any) -> Any:
    """The first sample of a side or a batch. Empty dictionaries are skipped."""
    if isinstance(value, Mapping | list | tuple) and not is_objects(value):
        samples = value.values() if isinstance(value, Mapping) else value
        return next(
            (sample for sample in samples if not isinstance(sample, Mapping) or sample), None
        )
    return value[0] if len(getattr(value, "shape", ())) > 2 and value.shape[0] else value


def sample_dimension(array: Any) -> Any:
    """The dimension of an xarray whose name says that it counts samples, if there is one."""
    dimensions = getattr(array, "dims", ())
    return next((name for name in dimensions if str(name).lower() in _SAMPLE_DIMENSIONS), None)


def given_ids(ids: Any, samples: int, subject: str = "ids") -> list[str]:
    """The ids that a caller gives for a batch, as texts. They may be a tensor, or a single id."""
    ids = ids.tolist() if hasattr(ids, "tolist") else ids
    listed = [ids] if isinstance(ids, str | int) else ids
    # Without item(), a tensor would give the id "tensor(3)".
    names = [str(id_.item() if hasattr(id_, "item") else id_) for id_ in listed]
    if len(names) != samples:
        raise input_error(subject, f"has {len(names)} ids for {samples} samples", "give one each.")
    return names


def _is_sample(value: Any) -> bool:
    return isinstance(value, Mapping) or bool(getattr(value, "shape", ()))


def _as_array(value: Any, name: str) -> Any:
    if hasattr(value, "shape") or isinstance(value, Mapping):
        return value
    try:
        return np.asarray(value)
    except ValueError:
        remedy = "pass masks of different sizes as a list of NumPy arrays."
        raise input_error(name, "has rows of different lengths", remedy) from None


def _unstack(array: Any, name: str, batched: bool | None) -> dict[str, Any]:
    if not array.shape:
        raise input_error(name, "is not a path or an array", "pass a label map, or several.")
    if hasattr(array, "dims"):
        named = sample_dimension(array)
        if batched is False or not (named or batched):
            return {"0": array}
        dimension = named or array.dims[0]
        ids = [str(label) for label in array[dimension].values]
        if len(set(ids)) < len(ids):
            raise input_error(name, f"repeats labels along '{dimension}'", "make them unique.")
        return {id_: array.isel({dimension: index}) for index, id_ in enumerate(ids)}
    if batched is None and len(array.shape) == 3:
        _refuse_channels_as_batch(array, name)
    if batched or (batched is None and len(array.shape) >= 3):
        return {str(index): array[index] for index in range(array.shape[0])}
    return {"0": array}


def _refuse_channels_as_batch(array: Any, name: str) -> None:
    """The rows of one (H, W, C) image would pass for H masks, if both sides had that shape."""
    shape = tuple(array.shape)
    if min(shape[:2]) >= _LEAST_SIDE and ends_in_channels(shape):
        cause = f"has the shape {shape}, whose last axis looks like channels"
    elif isinstance(array, np.ndarray) and (is_one_hot(array, 2) or is_one_hot(array, 0)):
        cause = f"has the shape {shape}, and looks like one image of one-hot channels"
    else:
        return
    raise input_error(
        name,
        cause,
        "if it is one image, take its argmax, or pass batched=False and declare its 'channels'; "
        "if it is a batch of masks, pass batched=True.",
    )
