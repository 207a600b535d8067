"""Classes for a user who declared none, where the truth leaves little doubt."""

import numpy as np
from numpy.typing import NDArray

from ioulab.config.classes import ClassSettings
from ioulab.errors import InputError, input_error
from ioulab.labels.maps import describe_raw, greys_as_values
from ioulab.limits import MAX_CLASSES
from ioulab.phrases import some_names

# A few images may lack most classes, but values such as 0, 128, 255 are shades, not indices.
_ALWAYS_PLAUSIBLE = 32
_LEAST_SHARE_SEEN = 1 / 3


def infer_classes(
    settings: ClassSettings, truth_values: NDArray[np.int64], overlaps: bool
) -> tuple[ClassSettings, str]:
    """The settings with their classes filled in, and a sentence that says what was assumed."""
    values = set(greys_as_values(truth_values).tolist()) - set(settings.ignore)
    ignore, count = settings.ignore, max(values, default=0) + 1
    if overlaps:
        count = max(1, (count - 1).bit_length())
        assumed = f"each of the truth's {count} channels is a class"
    elif settings.truth_map:
        raise _cannot_infer(values, "so truth_map has nothing to map to")
    elif 255 in values and values <= {0, 255}:
        return settings.model_copy(update={"binary": True}), _warning("the masks are binary")
    else:
        void_is_assumed = count == 256 and 254 not in values
        if void_is_assumed:
            ignore, values = (*ignore, 255), values - {255}
        count = max(2, max(values, default=0) + 1)
        is_sparse = count > _ALWAYS_PLAUSIBLE and len(values) < count * _LEAST_SHARE_SEEN
        if is_sparse or count > MAX_CLASSES or min(values, default=0) < 0:
            seen = set(truth_values.tolist())
            raise _cannot_infer(seen, "and the truth does not look like class indices")
        assumed = f"there are {count} classes, 0 to {count - 1}"
        assumed += ", and that 255 is void" if void_is_assumed else ""
    return settings.model_copy(update={"classes": count, "ignore": ignore}), _warning(assumed)


def _warning(assumed: str) -> str:
    return (
        f"No classes were declared, so it is assumed from the truth that {assumed}. "
        "Declare them with --classes (or --binary) and --ignore."
    )


def _cannot_infer(values: set[int], consequence: str) -> InputError:
    shown = some_names([describe_raw(value) for value in sorted(values)], 12)
    remedy = (
        "give --classes a number, a preset, or a table of names with ids or colours; or --binary."
    )
    if {0, 255} < values:
        remedy += " If the shades between 0 and 255 are soft edges, add --truth-threshold 127."
    return input_error("classes", f"none are declared, {consequence} (it holds {shown})", remedy)
