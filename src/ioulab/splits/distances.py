"""How close the folds of a split come to each other on the ground."""

from typing import Any

import numpy as np

from ioulab.array_types import Indices
from ioulab.config.split import is_training
from ioulab.splits.census import Census
from ioulab.splits.division import BUFFER, Division
from ioulab.splits.leaks import Leak, leak_of
from ioulab.splits.places import Gap, Places, is_within


def least_distances(
    census: Census, division: Division, fold_of_sample: Indices
) -> tuple[dict[str, Any] | None, list[Leak]]:
    """The `distance` of a split's quality, and the closest pairs that lie within the buffer."""
    places = census.places
    if places is None or not fold_of_sample.any():
        return None, []

    def described(gap: Gap) -> dict[str, Any]:
        return {"least": gap.distance, "samples": [census.ids[gap.one], census.ids[gap.other]]}

    distance: dict[str, Any] = {
        "unit": "m" if places.is_metric else None,
        "between_folds": described(_between_folds(places, fold_of_sample)),
        "buffer": census.buffer,
    }
    gaps = (
        _training_gaps(census, places, division) if census.buffer or division.uses(BUFFER) else []
    )
    if gaps:
        distance["training_to_test"] = described(min(gaps))
    pairs = (sorted(gap[1:]) for gap in gaps if is_within(gap.distance, census.buffer))
    too_near = dict.fromkeys((census.ids[one], census.ids[other]) for one, other in pairs)
    return distance, [leak_of(pair[0], list(pair), division) for pair in too_near]


def distance_text(distance: float, unit: str | None) -> str:
    digits = np.format_float_positional(distance, 6, fractional=False, trim="-")
    return f"{digits} {unit or 'units of the coordinates'}"


def _between_folds(places: Places, fold_of_sample: Indices) -> Gap:
    """Any two folds differ in some bit of their numbers, so one search for each bit is enough."""
    sides = (fold_of_sample >> bit & 1 for bit in range(int(fold_of_sample.max()).bit_length()))
    return min(places.least_gap(np.flatnonzero(1 - side), np.flatnonzero(side)) for side in sides)


def _training_gaps(census: Census, places: Places, division: Division) -> list[Gap]:
    """For each fold's model, the closest pair of a sample that it learns from and a tested one."""
    folds = np.array([division.folds[sample] for sample in census.ids])
    if division.is_holdout:
        trains = np.isin(folds, list(filter(is_training, division.names)))
        rounds: Any = [(trains, ~trains)]
    else:
        row_of = {sample: row for row, sample in enumerate(census.ids)}

        def learnt_from(fold: str) -> Any:
            used = folds != fold
            roles = division.withheld.get(fold, {})
            used[[row_of[sample] for sample in roles if roles[sample] == BUFFER]] = False
            return used

        rounds = ((learnt_from(fold), folds == fold) for fold in division.names)
    return [
        places.least_gap(np.flatnonzero(learnt), np.flatnonzero(tested))
        for learnt, tested in rounds
        if learnt.any() and tested.any()
    ]
