"""A pair of arrays as labels: runs on the host, or tensors that stay on their device."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ioulab.config.source import Source
from ioulab.counting.encode import encode
from ioulab.counting.on_device import (
    count_tensor_pairs,
    encode_tensor,
    is_on_device,
    is_tensor,
    to_numpy,
)
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import Runs, nearest_indices
from ioulab.counting.tables import Rows
from ioulab.errors import input_error, refuse
from ioulab.measures import Measure
from ioulab.readers.masks import array_mask
from ioulab.readers.mismatches import mismatches, size_remedy
from ioulab.readers.spacing import spacing_of, stored_spacing
from ioulab.readers.tensors import tensor_labels
from ioulab.readers.values import plain_runs


@dataclass(frozen=True, eq=False)
class _Labels:
    """One side of a pair."""

    file: str  # its name in messages
    content: Any  # `Runs`, or a tensor that is not in main memory
    grid: str = ""
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, side: str, array: Any, other: Any, source: Source) -> Self:
        labels = None
        if is_tensor(array):
            other_shape = tuple(getattr(other, "shape", ()))
            labels = tensor_labels(array, other_shape, source, is_truth=side == "truth")
        elif type(array) is np.ndarray and array.ndim == 2 and source.model_fields_set == {"path"}:
            labels = array  # the general reader's checks would take longer than the counting
        if is_on_device(labels):
            return cls(side, labels)
        if labels is not None and (runs := plain_runs(to_numpy(labels))) is not None:
            return cls(side, runs)
        mask = array_mask(array, source, side)
        return cls(side, mask.read(0, mask.shape[0]), mask.grid, mask.notes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.content.shape)

    @cached_property
    def runs(self) -> Runs:
        return encode_tensor(self.content) if is_tensor(self.content) else self.content

    def resized(self, shape: tuple[int, ...]) -> Self:
        labels: Any = self.content if is_tensor(self.content) else self.runs.dense()
        for axis, indices in enumerate(map(nearest_indices, self.shape, shape)):
            labels = labels[(*[slice(None)] * axis, indices)]
        return replace(self, content=labels if is_tensor(labels) else encode(labels))


@dataclass(frozen=True)
class HeldPair:
    """A `MaskPair` in memory. Tensors on a device send over their runs only if these are read."""

    truth: _Labels
    prediction: _Labels
    is_resized: bool
    spacing: tuple[float, ...] = ()
    has_prediction = True

    @classmethod
    def of(
        cls, truth: Any, prediction: Any, sources: Mapping[str, Source], resize: str | None
    ) -> Self:
        if is_on_device(prediction) and is_tensor(truth):
            truth = truth.to(prediction.device)
        true = _Labels.read("truth", truth, prediction, sources["truth"])
        predicted = _Labels.read("prediction", prediction, true, sources["prediction"])
        if true.grid and predicted.grid:  # arrays that name their axes or have coordinates
            refuse(mismatches(true, predicted, bool(resize)))
        if true.shape == predicted.shape:
            return cls(true, predicted, is_resized=False)
        if not resize or len(true.shape) != len(predicted.shape):
            cause = f"has shape {predicted.shape}, but its truth has {true.shape}"
            raise input_error("prediction", cause, size_remedy(true.shape, predicted.shape))
        return cls(true, predicted.resized(true.shape), is_resized=True)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.truth.shape

    @property
    def facts(self) -> dict[str, Any]:
        """What scoring must know of it, besides its counts."""
        sides = (self.truth, self.prediction)
        facts = {
            "axes": len(self.shape),
            "unit": self.truth.grid and stored_spacing(self.truth.grid).unit,
            "resized": self.is_resized,
            "notes": [f"A {side.file} {note}" for side in sides for note in side.notes],
        }
        return {name: value for name, value in facts.items() if value}

    def label_pairs(self) -> Rows:
        tensors = self.truth.content, self.prediction.content
        if all(map(is_tensor, tensors)):
            return count_tensor_pairs(*tensors)
        return count_pairs(self.truth.runs, self.prediction.runs)

    def with_spacing(self, sample_id: str, measure: Measure) -> Self:
        if not measure.uses_spacing:
            return self
        return replace(self, spacing=spacing_of(sample_id, self.truth, measure.spacing))

    def read(self, start: int, stop: int) -> tuple[Runs, Runs]:
        return self.truth.runs.rows(start, stop), self.prediction.runs.rows(start, stop)

    def packed(self, tile: int) -> None:
        return None

    def instances(self) -> None:
        return None
