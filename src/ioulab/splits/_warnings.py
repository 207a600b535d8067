"""The sentences that say what is wrong with a split."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ioulab.phrases import some_names
from ioulab.splits._units import Units
from ioulab.splits.census import Census
from ioulab.splits.columns import CATEGORY, Column
from ioulab.splits.division import BUFFER, Division
from ioulab.splits.leaks import Leak, leak_title, likely_groups

_LEAK_CAUSES = {
    "groups": "Groups lie in more than one fold",
    "identical": "Identical masks lie in different folds",
    "overlapping": "Rasters of the same ground lie in different folds",
    "near": "Training samples lie within the buffer of held-out ones; the closest are",
}


def about_leaks(
    census: Census, folds: Mapping[str, str], unplaced: list[str], leaks: dict[str, list[Leak]]
) -> Iterator[str]:
    if unplaced:
        yield f"Some samples are in no fold: {some_names(unplaced, 5)}."
    for kind, found in leaks.items():
        if found:
            named = [f"{leak_title(kind, x)} (folds {some_names(x['folds'], 5)})" for x in found]
            yield f"Leak. {_LEAK_CAUSES[kind]}: {some_names(named, 5)}."
    if census.groups is None and (likely := likely_groups(census.ids, folds)):
        yield (
            f"The ids suggest groups ({some_names(likely[1])}), which this split divides. If they "
            f"are patients, videos or scenes, keep them whole by declaring the group '{likely[0]}'."
        )


def about_classes(uncovered: list[dict[str, Any]], is_grouped: bool) -> Iterator[str]:
    holders = "groups" if is_grouped else "samples"
    for unavoidable, cause in (
        (True, f"Some classes occur in too few {holders} to be in every fold"),
        (False, "Some classes are missing from folds"),
    ):
        if classes := [
            entry["class"] for entry in uncovered if entry["unavoidable"] is unavoidable
        ]:
            yield f"{cause}: {some_names(classes, 5)}."


def about_the_buffer(division: Division) -> Iterator[str]:
    sizes = Counter(division.folds.values())
    for name, roles in division.withheld.items():
        before = sizes[name] if division.is_holdout else sizes.total() - sizes[name]
        if 2 * (dropped := list(roles.values()).count(BUFFER)) > before:
            what = f"in the part {name}" if division.is_holdout else f"that would train fold {name}"
            yield (
                f"The buffer drops {dropped:,} of the {before:,} samples {what}. Blocks several "
                "times as wide as the buffer would keep more."
            )
            return


def about_columns(columns: Sequence[Column], units: Units) -> Iterator[str]:
    for column in columns:
        if column.kind == CATEGORY:
            holders = np.count_nonzero(
                column.category_counts(units.unit_of_sample, len(units.sizes)), axis=0
            )
            if holders.max() == 1:
                yield (
                    f"Balancing {column.name} cannot spread its categories over the folds: each "
                    "lies in a single sample, group or block."
                )
