"""Samples that belong together but lie in different folds."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ioulab.splits.census import Census
from ioulab.splits.division import Division, fold_names

Leak = dict[str, Any]

# Ways in which ids often show a video or patient: the first words of the name, or the folder.
_GROUP_PATTERNS = (
    r"([^/_]+)_[^/]*$",
    r"([^/_]+_[^/_]+)_[^/]*$",
    r"([^/-]+)-[^/]*$",
    r"^(.*)/",
)
# Years and a dataset's own parts divide it without making its samples alike.
_NO_GROUP = re.compile(r"(19|20)\d\d|.*(train|val|test)[a-z]*\d*", re.IGNORECASE)
# Tiles that meet at an edge overlap by a rounding error.
_LEAST_OVERLAP = 1e-4
_MOST_OVERLAPS = 8


def find_leaks(census: Census, division: Division) -> dict[str, list[Leak]]:
    """Divided groups, and the identical masks and overlapping rasters that no buffer parts."""
    groups = _gathered(zip(census.groups or (), census.ids, strict=False))
    copies = _gathered((census.digests[s], s) for s in census.ids if s in census.digests)
    kinds = {
        "groups": [
            (name, samples)
            for name, samples in groups.items()
            if len({division.folds[sample] for sample in samples}) > 1
        ],
        "identical": [(same[0], same) for same in copies.values() if _any_meet(same, division)],
        "overlapping": [(samples[0], samples) for samples in _overlaps(census, division)],
    }
    return {
        kind: [leak_of(name, samples, division) for name, samples in found]
        for kind, found in kinds.items()
    }


def leak_of(name: str, samples: list[str], division: Division) -> Leak:
    """Lists first two samples in different folds, since those are the ones that messages name."""
    folds = division.folds
    partner = next(sample for sample in samples if folds[sample] != folds[samples[0]])
    ordered = list(dict.fromkeys([samples[0], partner, *samples]))
    return {"name": name, "folds": fold_names(folds[s] for s in samples), "samples": ordered}


def leak_title(kind: str, leak: Mapping[str, Any]) -> str:
    """A group by its name, and any other leak by the samples on both of its sides."""
    if kind == "groups":
        return str(leak["name"])
    one, other, *rest = leak["samples"]
    return f"{one} and {other}" + (f" and {len(rest):,} more" if rest else "")


def _any_meet(samples: list[str], division: Division) -> bool:
    one_of_each_fold = {division.folds[sample]: sample for sample in samples}.values()
    return any(division.meet(sample, other) for sample in samples for other in one_of_each_fold)


def likely_groups(ids: Sequence[str], folds: Mapping[str, str]) -> tuple[str, list[str]] | None:
    """A pattern that seems to pick out groups which these folds divide, and those groups."""
    for pattern in _GROUP_PATTERNS:
        matches = list(map(re.compile(pattern).search, ids))
        groups = _gathered((m[1], s) for m, s in zip(matches, ids, strict=True) if m)
        if all(matches) and 1 < len(groups) <= len(ids) / 2:
            divided = any(len({folds[s] for s in samples}) > 1 for samples in groups.values())
            if not all(map(_NO_GROUP.fullmatch, groups)):
                return (pattern, list(groups)) if divided else None
    return None


def _gathered(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    gathered: dict[str, list[str]] = {}
    for key, sample in pairs:
        gathered.setdefault(key, []).append(sample)
    return gathered


def _overlaps(census: Census, division: Division) -> list[list[str]]:
    """Each raster with the first few, further east, that cover its ground from another fold."""
    found = []
    placed = (s for s in census.ids if s in census.footprints)
    for samples in _gathered((census.footprints[s][0], s) for s in placed).values():
        samples.sort(key=lambda sample: census.footprints[sample][1])
        boxes = np.array([census.footprints[sample][1:] for sample in samples])
        margins = _LEAST_OVERLAP * (boxes[:, 2:] - boxes[:, :2])
        west, south, east, north = (boxes + np.hstack([margins, -margins])).T.copy()
        fold = np.unique([division.folds[sample] for sample in samples], return_inverse=True)[1]
        for one, stop in enumerate(np.searchsorted(west, east)):
            rest = slice(one + 1, stop)
            hits = (
                (south[rest] < north[one]) & (north[rest] > south[one]) & (fold[rest] != fold[one])
            )
            others = (samples[one + 1 + at] for at in np.flatnonzero(hits))
            met = (other for other in others if division.meet(samples[one], other))
            if first_few := list(itertools.islice(met, _MOST_OVERLAPS)):
                found.append([samples[one], *first_few])
    return found
