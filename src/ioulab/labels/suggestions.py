"""First guesses at a dataset's class settings, for a user to read and correct."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ioulab.config.classes import ClassSettings
from ioulab.counting.runs import COLOUR_BASE, NO_PREDICTION
from ioulab.errors import InputError
from ioulab.labels._inference import infer_classes
from ioulab.labels.maps import colour_of, greys_as_values, raw_colour
from ioulab.labels.presets import PRESETS, ClassTable

# Each setting with the reason for it. `classes` may be a table that has yet to be saved.
Suggestions = dict[str, tuple[Any, str]]
# More distinct values than this, and not consecutive, are a photograph or blended edges.
_MOST_PLACEHOLDERS = 256
_BINARY = (True, "0 is background and any other value foreground")
_WHY_IGNORED = "pixels with this truth do not count"


def suggest_classes(
    settings: ClassSettings, truth: Collection[int], predictions: Collection[int], example_id: str
) -> Suggestions:
    """The settings that the raw values seen call for, if the user has declared no classes."""
    if settings.classes is not None or settings.binary:
        return {}
    true, predicted = (_plain(values) - set(settings.ignore) for values in (truth, predictions))
    if max(true, default=0) >= COLOUR_BASE:
        return _for_colours(
            {*truth, *(v for v in predictions if v >= COLOUR_BASE)} - {NO_PREDICTION}
        )
    if example_id.lower().endswith("_labelids"):
        suggested: Suggestions = {"classes": ("cityscapes", "the files are named as its label ids")}
        if predicted and predicted <= {*range(19), 255}:
            suggested["prediction_map"] = ("train-ids", "the predictions hold nothing above 18")
        return suggested
    if example_id.lower().endswith("_labeltrainids"):
        return {"classes": ("cityscapes-train-ids", "the files are named as its train ids")}
    void = sorted(value for value in true if value < 0)
    if {1, 255} <= true and 254 not in true:
        void.append(255)
    suggested = _for_numbers(true - set(void), predicted - set(void))
    if void:
        suggested["ignore"] = ([*settings.ignore, *void], _WHY_IGNORED)
    return suggested


def _plain(values: Collection[int]) -> set[int]:
    return set(greys_as_values(np.array(list(values), np.int64)).tolist()) - {NO_PREDICTION}


def _for_numbers(true: set[int], predicted: set[int]) -> Suggestions:
    if all(values <= {0, 1} or values <= {0, 255} for values in (true, predicted)):
        return {"binary": _BINARY}
    try:
        inferred, _ = infer_classes(ClassSettings(), np.array(sorted(true), np.int64), False)
    except InputError:
        ids = sorted(true)
        return _placeholders(ids, ClassTable([f"class {value}" for value in ids], ids))
    if inferred.binary:
        return {"binary": _BINARY}
    reason = "the values seen; or list their names, or give a preset or a table file"
    suggested: Suggestions = {"classes": (inferred.classes, reason)}
    if inferred.ignore:
        suggested["ignore"] = (list(inferred.ignore), _WHY_IGNORED)
    return suggested


def _for_colours(seen: set[int]) -> Suggestions:
    fitting = [
        name
        for name, preset in PRESETS.items()
        if preset.label_ids is None
        and seen <= set(map(raw_colour, [*(preset.table.colours or ()), *preset.void_colours]))
    ]
    # Black and red fit nearly any palette.
    if len(fitting) == 1 and len(seen) > 3:
        return {"classes": (fitting[0], "all the colours seen are in this preset")}
    colours = [colour_of(raw) for raw in sorted(seen)]
    names = [f"colour {bytes(colour).hex()}" for colour in colours]
    return _placeholders(colours, ClassTable(names, None, colours))


def _placeholders(values: Sequence[object], table: ClassTable) -> Suggestions:
    if len(values) > _MOST_PLACEHOLDERS:
        return {}
    return {"classes": (table, "a row for each value seen; give them their real names")}
