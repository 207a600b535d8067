"""How good a split is, whoever made it, beside what chance gives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.split import Split
from ioulab.errors import input_error
from ioulab.phrases import some_names
from ioulab.splits import _warnings, measures
from ioulab.splits._units import Folds, Units, sum_rows
from ioulab.splits.census import Census
from ioulab.splits.class_table import class_lines
from ioulab.splits.columns import CATEGORY, NUMBER, Column
from ioulab.splits.distances import distance_text, least_distances
from ioulab.splits.division import BUFFER, VAL, Division, Withheld, fold_names
from ioulab.splits.leaks import find_leaks

FORMAT = 1
RANDOM_SPLITS = 100
MEASURE_TITLES = {
    "sd": "Size deviation (SD)",
    "pld": "Pixel label distance (PLD, odds form)",
    "lwd": "Label Wasserstein distance (LWD)",
    "entropy_gap": "Class entropy gap (bits)",
    "coverage": "Class coverage",
}


def assess(
    census: Census,
    folds: Mapping[str, str],
    parts: Mapping[str, float] | None = None,
    withheld: Withheld | None = None,
) -> dict[str, Any]:
    """The quality of a split, ready for JSON. Samples without a fold are left out.

    `parts` is the share of the samples asked of each fold, by its name.
    """
    unplaced = [sample for sample in census.ids if sample not in folds]
    division = Division(folds, withheld or {})
    census = census.take([row for row, sample in enumerate(census.ids) if sample in division.kept])
    found = meant_parts(folds[sample] for sample in census.ids)
    if parts and parts.keys() != found.keys():
        cause = f"name {some_names(list(parts))}, but the folds are {some_names(list(found))}"
        raise input_error("the fractions", cause, "give a fraction for each fold, by its name.")
    parts = parts or found
    names = list(parts)
    numbers = {name: number for number, name in enumerate(names)}
    fold_of_sample = np.array([numbers[folds[sample]] for sample in census.ids])
    sizes = np.bincount(fold_of_sample)
    leaks = find_leaks(census, division)
    distance, too_near = least_distances(census, division, fold_of_sample)
    leaks |= {"near": too_near} if census.buffer else {}
    # A split that divides groups is compared with random splits that do so too.
    is_grouped = census.groups is not None and not leaks["groups"]
    units = Units.of(census.counts, parts, census.groups if is_grouped else None)
    totals = sum_rows(census.counts, fold_of_sample, len(names))
    holders = sum_rows(census.counts > 0, fold_of_sample, len(names)).astype(int)
    uncovered = _uncovered(census.class_names, names, holders, (units.counts > 0).sum(0))
    measured, column_gaps = _beside_chance(units, census.columns, fold_of_sample)
    return {
        "format": FORMAT,
        "folds": names,
        "sizes": sizes.tolist(),
        "fractions": list(parts.values()),
        "classes": list(census.class_names),
        "class_shares": _plain(measures.shares(totals.sum(0))),
        "fold_shares": _plain(measures.shares(totals)),
        "fold_samples": holders.tolist(),
        "fold_counts": totals.tolist(),
        "measures": measured,
        "balance": [
            _in_folds(column, fold_of_sample, len(names)) | gap
            for column, gap in zip(census.columns, column_gaps, strict=True)
        ],
        "distance": distance,
        "withheld": {
            role: [list(division.withheld.get(name, {}).values()).count(role) for name in names]
            for role in (BUFFER, VAL)
            if division.uses(role)
        },
        "entropy": {
            "dataset": _plain(measures.entropy(totals.sum(0))),
            "folds": _plain(measures.entropy(totals)),
        },
        "uncovered": uncovered,
        "leaks": leaks,
        "warnings": [
            *_warnings.about_leaks(census, folds, unplaced, leaks),
            *_warnings.about_classes(uncovered, is_grouped),
            *_warnings.about_the_buffer(division),
            *_warnings.about_columns(census.columns, units),
        ],
    }


def assess_repeats(
    census: Census,
    repeats: Sequence[Division],
    settings: Split,
    warnings: Sequence[str] = (),
) -> list[dict[str, Any]]:
    """The quality of each repeat, with how it was made and any warnings from that."""
    parts = settings.parts if settings.fractions or not settings.file else None
    origin: dict[str, Any] = {"method": settings.method, "seed": settings.seed}
    if settings.file:
        origin = {"method": "file", "seed": None}
    qualities = [assess(census, d.folds, parts, d.withheld) | origin for d in repeats]
    return [quality | {"warnings": [*warnings, *quality["warnings"]]} for quality in qualities]


def meant_parts(folds: Iterable[str]) -> dict[str, float]:
    """Numbered folds are taken to be meant equal, and named ones to have the size meant."""
    sizes = Counter(folds)
    if all(name[-1].isdigit() for name in sizes):
        sizes = Counter(sizes.keys())
    return {name: sizes[name] / sizes.total() for name in fold_names(sizes)}


def describe(quality: Mapping[str, Any]) -> str:
    """A few lines for a terminal."""
    sizes = [f"{name}: {n:,}" for name, n in zip(quality["folds"], quality["sizes"], strict=True)]
    lines = [
        f"{sum(quality['sizes']):,} samples in {len(sizes):,} folds ({some_names(sizes, 12)})",
        f"{'':38}{'This split':>11}  Random splits: mean (95% range)",
    ]
    for title, measure in titled_measures(quality):
        figures = (measure["value"], *(measure["random"][end] for end in ("mean", "low", "high")))
        value, mean, low, high = ("undefined" if f is None else f"{f:.3g}" for f in figures)
        chance = mean if figures[1] is None else f"{mean} ({low} to {high})"
        lines.append(f"{title:38}{value:>11}  {chance}")
    lines += separation_sentences(quality, names_samples=True)
    return "\n".join([*lines, "", *class_lines(quality)])


def titled_measures(quality: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    """Every figure that stands beside those of random splits."""
    gaps = {NUMBER: "means", CATEGORY: "categories"}
    return [
        *((MEASURE_TITLES[key], measure) for key, measure in quality["measures"].items()),
        *((f"Gap in {c['column']} ({gaps[c['kind']]})", c) for c in quality.get("balance", ())),
    ]


def separation_sentences(quality: Mapping[str, Any], *, names_samples: bool) -> Iterator[str]:
    """How near the folds come to each other, and what is withheld from training."""
    distance = quality.get("distance") or {}
    for key, sides in (("between_folds", "folds"), ("training_to_test", "training and test")):
        if closest := distance.get(key):
            pair = " ({} and {})".format(*closest["samples"]) if names_samples else ""
            least = distance_text(closest["least"], distance["unit"])
            yield f"Least distance between {sides}: {least}{pair}."
    titles = {BUFFER: "Dropped by the buffer", VAL: "Set aside for validation"}
    for role, counts in quality.get("withheld", {}).items():
        by_fold = [f"{name}: {n:,}" for name, n in zip(quality["folds"], counts, strict=True)]
        yield f"{titles[role]} ({some_names(by_fold, 12)})."


def _measured(units: Units, columns: Sequence[Column], folds: Folds) -> list[float]:
    """The measures in the order of MEASURE_TITLES, then the gap of each column."""
    totals = sum_rows(units.sample_counts, folds, units.fold_count)
    return [
        measures.size_deviation(np.bincount(folds, minlength=units.fold_count), units.fractions),
        measures.pixel_label_distance(totals),
        measures.label_wasserstein_distance(totals),
        measures.entropy_gap(totals),
        measures.coverage(totals),
        *(column.gap(folds, units.fold_count) for column in columns),
    ]


def _beside_chance(
    units: Units, columns: Sequence[Column], folds: Folds
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The measures by name, and the gap of each column."""
    rng = np.random.default_rng(0)
    shuffles = (units.dealt(rng)[units.unit_of_sample] for _ in range(RANDOM_SPLITS))
    draws = np.transpose([_measured(units, columns, shuffle) for shuffle in shuffles])
    figures = [
        {"value": _plain(value), "random": _spread(chance.tolist())}
        for value, chance in zip(_measured(units, columns, folds), draws, strict=True)
    ]
    return dict(zip(MEASURE_TITLES, figures, strict=False)), figures[len(MEASURE_TITLES) :]


def _in_folds(column: Column, folds: Folds, fold_count: int) -> dict[str, Any]:
    described: dict[str, Any] = {"column": column.name, "kind": column.kind}
    if column.kind == NUMBER:
        means = _plain(column.means(folds, fold_count))
        return described | {"mean": _plain(column.mean), "fold_means": means}
    counts = column.category_counts(folds, fold_count).astype(int).tolist()
    return described | {"categories": list(column.categories), "fold_samples": counts}


def _spread(values: list[float]) -> dict[str, float | None]:
    if not (defined := [value for value in values if np.isfinite(value)]):
        return dict.fromkeys(("mean", "low", "high"))
    low, high = np.percentile(defined, (2.5, 97.5)).tolist()
    return {"mean": float(np.mean(defined)), "low": low, "high": high}


def _plain(values: Any) -> Any:
    """Numbers or nested lists of them, with None for what is undefined."""
    return np.where(np.isfinite(values), np.asarray(values, object), None).tolist()  # type: ignore[call-overload]


def _uncovered(
    classes: Sequence[str], folds: list[str], in_folds: NDArray[Any], units: NDArray[Any]
) -> list[dict[str, Any]]:
    return [
        {
            "class": name,
            "folds": [fold for fold, held in zip(folds, holders, strict=True) if not held],
            "holders": int(unit_count),
            "unavoidable": bool(np.count_nonzero(holders) == unit_count),
        }
        for name, holders, unit_count in zip(classes, in_folds.T, units, strict=True)
        if unit_count and not holders.all()
    ]
