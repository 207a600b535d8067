"""Notices a prediction that was passed as the truth, since libraries differ in their order."""

import warnings
from collections.abc import Mapping
from typing import Any

from ioulab.config.source import Source
from ioulab.counting.on_device import is_tensor
from ioulab.readers.channels import starts_with_fractions
from ioulab.readers.formats.arrays import open_array
from ioulab.readers.tensors import has_fractions

SWAPPED = (
    "The truth holds scores, so the arguments look swapped. Accumulator.update and "
    "ioulab.evaluate take the truth first; the metrics of ioulab.torch take the prediction first, "
    "as torchmetrics does. A truth of soft labels needs truth_options={'channels': 'argmax'}."
)
_READING_SCORES = ("threshold", "channels", "channel")


def warn_if_swapped(truth: Any, prediction: Any, truth_options: Mapping[str, Any]) -> bool:
    """Warn and return True if one sample of each side suggests that they were swapped."""
    if isinstance(truth, Mapping):
        # Where one model's detections are the truth for another, both sides have scores.
        lacks_scores = isinstance(prediction, Mapping) and "scores" not in prediction
        is_swapped = "scores" in truth and lacks_scores
    else:
        is_declared = any(truth_options.get(key) is not None for key in _READING_SCORES)
        is_swapped = not is_declared and _holds_scores(truth)
    if is_swapped:
        warnings.warn(SWAPPED, stacklevel=4)
    return is_swapped


def _holds_scores(array: Any) -> bool:
    if "float" not in str(getattr(array, "dtype", "")) or 0 in array.shape or not array.shape:
        return False
    if is_tensor(array):
        return has_fractions(array)
    return starts_with_fractions(open_array(array, Source(path="array://truth"), "truth"))
