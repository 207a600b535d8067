"""Settings and files that give a plausible score, but most likely not the one that was meant."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ioulab.config.classes import ClassSettings
from ioulab.counting.pairs import pooled_pairs
from ioulab.counting.runs import NO_PREDICTION
from ioulab.counting.tables import SampleTable
from ioulab.labels._pictures import picture_mistakes
from ioulab.labels._seen import Mistake, SeenValues
from ioulab.labels.maps import STRAY, VOID, describe_raw
from ioulab.labels.names import is_background
from ioulab.labels.presets import PRESETS
from ioulab.labels.space import LabelSpace

__all__ = ["Mistake", "likely_mistakes"]


def likely_mistakes(
    pairs: SampleTable, space: LabelSpace, settings: ClassSettings, *, ids_agree: bool = True
) -> list[Mistake]:
    """What one model's counts of raw (truth, prediction) pairs suggest has gone wrong.

    Without `ids_agree`, the prediction is free to number its regions in its own way.
    """
    if space.overlaps or not len(pairs["count"]):
        return []
    totals = pooled_pairs(pairs.columns)
    truth = SeenValues.of("truth", totals["truth"], space.truth)
    prediction = SeenValues.of("prediction", totals["prediction"], space.prediction)
    counts = totals["count"]
    if voided := list(_voided_foreground(truth, space, settings)):
        return voided
    # A picture in place of a mask is a cause, so it comes before what follows from it.
    pictures = [m for side in (truth, prediction) for m in picture_mistakes(side, counts, settings)]
    return [
        *pictures,
        *(() if settings.truth_map else _unlisted_zero(truth, space)),
        *_voided_background(truth, counts, space),
        *(_renumbered(truth, prediction, counts) if ids_agree else ()),
        *(() if pictures else _constant_prediction(truth, prediction, space)),
    ]


def _voided_foreground(
    truth: SeenValues, space: LabelSpace, settings: ClassSettings
) -> Iterator[Mistake]:
    void = truth.values_of(VOID)
    if (truth.classes == VOID).all():
        yield Mistake("every truth pixel is void", "check --ignore and the truth_map.")
    elif len(void) != 1 or set(truth.values.tolist()) - void != {0} or settings.truth_map:
        return
    elif (value := void.pop()) == NO_PREDICTION:
        yield Mistake(
            "the truth holds only 0 and no-data pixels",
            "if its no-data value is really the foreground, declare 'nodata: label' for the truth.",
        )
    elif value > 0 and (value == 255 or value not in space.index.by_id):
        yield Mistake(
            f"the truth holds only 0 and the ignored value {value}, so {value} is most likely the "
            "foreground, and only the background would be scored",
            f"use --binary without --ignore, or map {value} to 1 with 'truth_map: {{{value}: 1}}'. "
            f"If {value} really is void, say so with 'truth_map: {{{value}: null}}'.",
            fatal=True,
        )


def _voided_background(
    truth: SeenValues, counts: NDArray[np.int64], space: LabelSpace
) -> Iterator[Mistake]:
    index = space.index
    name = space.names[space.background]
    is_named = space.background in space.ignored and is_background(name)
    is_backdrop = truth.values == 0
    if is_named:
        values = [v for v, c in (index.by_id | index.by_colour).items() if c == space.background]
        is_backdrop = np.isin(truth.raw, values) | np.isin(truth.values, values)
    share = truth.pixels(counts)[is_backdrop & (truth.classes == VOID)].sum() / counts.sum()
    # Many datasets use 0 for a few unlabelled pixels; a background is most of the image.
    if share > 0.5 or (share > 0 and (is_named or len(space.names) <= 2)):
        value = index.ids[space.background] if is_named else 0
        remedy = (
            f"use 'exclude: {value}' or the foreground conventions in place of --ignore {value}."
        )
        if value not in index.by_id:
            remedy = "list it as a class, and use 'exclude: 0' or the foreground conventions."
        yield Mistake(
            f"the background, {value}, is void ({share:.0%} of the truth), so false positives on "
            "it are not counted and IoU rises towards recall",
            f"to leave the background out of the mean but still count those errors, {remedy}",
        )


def _renumbered(
    truth: SeenValues, prediction: SeenValues, counts: NDArray[np.int64]
) -> Iterator[Mistake]:
    """Notice a prediction that has the truth's regions, but mostly under other classes."""
    counted = (truth.classes != VOID)[truth.of_row]
    counts = counts * (counted & (prediction.values != NO_PREDICTION)[prediction.of_row])
    cells, cell_of_row = np.unique(
        truth.of_row * len(prediction.values) + prediction.of_row, return_inverse=True
    )
    shared = np.bincount(cell_of_row, counts)
    t, p = np.divmod(cells, len(prediction.values))
    # An IoU above one half gives each value at most one partner.
    found = 3 * shared > truth.pixels(counts)[t] + prediction.pixels(counts)[p]
    t, p = t[found], p[found]
    moved = truth.classes[t] != prediction.classes[p]
    if moved.any() and (moved.all() or moved.sum() >= max(2, (~moved).sum())):
        true, predicted = truth.values[t[moved]].tolist(), prediction.values[p[moved]].tolist()
        yield _renumbering(dict(zip(true, predicted, strict=True)))


def _renumbering(predicted_as: dict[int, int]) -> Mistake:
    shown = [(describe_raw(t), describe_raw(p)) for t, p in list(predicted_as.items())[:4]]
    examples = ", ".join(f"truth {t} is predicted as {p}" for t, p in shown)
    label_ids = dict(enumerate(PRESETS["cityscapes"].table.ids or ()))
    shifts = {p - t for t, p in predicted_as.items()}
    if all(label_ids.get(p) == t for t, p in predicted_as.items()):
        return Mistake(
            f"the predictions look like Cityscapes train ids, the truth label ids: {examples}",
            "declare 'classes: cityscapes' with 'prediction_map: train-ids'.",
        )
    if all(label_ids.get(t) == p for t, p in predicted_as.items()):
        return Mistake(
            f"the truth looks like Cityscapes train ids, the predictions label ids: {examples}",
            "declare 'classes: cityscapes' with 'truth_map: train-ids'.",
        )
    if shifts in ({1}, {-1}):
        higher = "prediction" if shifts == {1} else "truth"
        return Mistake(
            f"the labels look off by one: {examples}",
            f"if the {higher} counts from 1, number the classes from 0 and declare "
            f"'{higher}_map: reduce-zero'.",
        )
    return Mistake(
        f"the classes look permuted: {examples}",
        "if the two sides number or colour their classes differently, declare a 'prediction_map'.",
    )


def _constant_prediction(
    truth: SeenValues, prediction: SeenValues, space: LabelSpace
) -> Iterator[Mistake]:
    predicted = set(prediction.classes[prediction.values != NO_PREDICTION].tolist())
    if len(predicted) == 1 and len(set(truth.classes[truth.classes >= 0].tolist())) > 1:
        index = predicted.pop()
        name = f"class {space.names[index]}" if index >= 0 else "void or undeclared"
        yield Mistake(
            f"every predicted pixel is {name}",
            "check the threshold, and that scores were not cut to integers when they were saved.",
        )


def _unlisted_zero(truth: SeenValues, space: LabelSpace) -> Iterator[Mistake]:
    """Lists made for detectors leave the background out, while masks keep 0 for it."""
    strays, by_id = truth.values_of(STRAY), space.index.by_id
    if any(map(is_background, space.names)) or all(map(str.isdecimal, space.names)):
        return
    if strays == {len(by_id)} and set(by_id) == set(range(len(by_id))):
        yield Mistake(
            f"the truth goes up to {len(by_id)}, one past the last class, so it seems to count "
            "the classes from 1",
            "if 0 is the background, list that as the first class. If 0 is unlabelled, add "
            "--truth-map reduce-zero, and the same for predictions that count from 1.",
        )
    elif strays == {0}:
        yield Mistake(
            "the truth holds 0 or black, which the classes do not list",
            "if it is the background, add a class for it, as --ignore 0 would leave false "
            "positives there uncounted. If it is unlabelled, add --ignore 0.",
        )
