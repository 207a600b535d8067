"""Counts that grow batch by batch in a training loop, and add up across processes."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

from ioulab.accumulator.counter import MODEL
from ioulab.accumulator.samples import Sample, Samples
from ioulab.accumulator.settings import counter_for, restored_counter
from ioulab.errors import input_error, refuse
from ioulab.measures import LabelPairs
from ioulab.results import Results

_PICKLE_FORMAT = 2


class Accumulator:
    """Keeps a few numbers for each sample, so results never depend on batch size or order.

    Accumulators can be pickled, and added with `+` or `sum`.

    Args:
        classes: Their number, a preset, a table file, or a list of names.
        ignore: The void value, or several.
        settings: Those of `ioulab.evaluate` that need no stores or workers, such as `binary`,
            `resize`, `boundary`, `surface`, `task` or `truth_options`. `threshold` and `channels`
            say how to read the predictions, and `box_format` how to read boxes.

    >>> import numpy as np
    >>> accumulator = Accumulator(binary=True, threshold=0)
    >>> accumulator.update(np.array([[0, 0, 1, 1]]), np.array([[-2.5, 0.5, 1.5, 3.0]]))
    >>> round(accumulator.compute()["foreground-dataset"], 4)
    0.6667
    """

    def __init__(self, classes: Any = None, *, ignore: Any = None, **settings: Any) -> None:
        self._counter = counter_for({"classes": classes, "ignore": ignore, **settings})
        self._samples = Samples()

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": _PICKLE_FORMAT,
            "settings": self._counter.settings,
            "named": {name: tuple(sample) for name, sample in self._samples.named.items()},
            "unnamed": list(map(tuple, self._samples.unnamed)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("format", 1) > _PICKLE_FORMAT:
            raise input_error("Accumulator", "was pickled by a newer ioulab", "upgrade ioulab.")
        if state.get("format", 1) == 1:
            state = _from_format_1(state)
        self._counter = restored_counter(state["settings"])
        self._samples = Samples(
            {name: Sample(*sample) for name, sample in state["named"].items()},
            [Sample(*sample) for sample in state["unnamed"]],
        )

    def __len__(self) -> int:
        return len(self._samples)

    def update(
        self,
        truth: Any,
        prediction: Any,
        *,
        ids: Iterable[Any] | str | None = None,
        batched: bool | None = None,
    ) -> None:
        """Count one mask, a list of masks, or a batch along the first of three or more axes.

        Objects come as a list with a dictionary or an id map for each image.

        With `ids`, a sample counts once however often it is seen, as when a distributed sampler
        pads its last batch. Pass `batched=False` for a single volume.
        """
        self._samples.extend(self._counter.count(truth, prediction, ids, batched))

    def __add__(self, other: "Accumulator") -> "Accumulator":
        if not isinstance(other, Accumulator):
            return NotImplemented
        if other._counter.digest != self._counter.digest:
            cause = "have different classes or settings"
            raise input_error("accumulators", cause, "create them alike.")
        total = copy.copy(self)  # goes through __getstate__, so the samples are not shared
        total._samples.extend(other._samples)
        return total

    def __radd__(self, other: int) -> "Accumulator":
        """The built-in `sum` starts from 0."""
        return copy.copy(self) if other == 0 else NotImplemented

    def reset(self) -> None:
        self._samples = Samples()

    def results(self, *, name: str = MODEL, resamples: int = 0) -> Results:
        """Every convention, under that model name. `resamples` turns bootstrap intervals on."""
        results, objections = self._counter.results(self._samples, name, resamples)
        refuse(objections)
        return results

    def scores(self) -> dict[str, float | None]:
        """The score under each convention, None where undefined or not applicable."""
        return self.results().scores[MODEL]

    def compute(self, *, by_class: str | Sequence[str] = ()) -> dict[str, float]:
        """Every figure that is defined, for a tracker. See `Results.flat`."""
        return self.results().flat(by_class=by_class)


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """It had only the settings of classes, and only the label pairs of each sample."""
    return {
        "settings": counter_for(vars(state["_settings"])).settings,
        "named": {name: ({LabelPairs.name: rows}, {}) for name, rows in state["_named"].items()},
        "unnamed": [({LabelPairs.name: rows}, {}) for rows in state["_unnamed"]],
    }
