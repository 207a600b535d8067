"""From a census to folds, then to what the buffer drops and to each fold's validation part."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from ioulab.array_types import Flags
from ioulab.config.split import Split, is_training
from ioulab.errors import Problem, input_error, refuse
from ioulab.splits._units import FREE, Folds, Units
from ioulab.splits.census import Census
from ioulab.splits.division import BUFFER, TRAIN, VAL, Division, fold_names

_TRAINING, _VALIDATION = 0, 1  # the fold numbers of an inner split


def make_folds(
    census: Census,
    settings: Split,
    pins: Mapping[str, str] | None = None,
    earlier: Sequence[Division] = (),
) -> list[Division]:
    """Each repeat. Samples keep the fold that they have in `pins`, or else in that of `earlier`."""
    return [
        make_repeat(census, settings, repeat, pins, *earlier[repeat : repeat + 1])
        for repeat in range(settings.repeats)
    ]


def make_repeat(
    census: Census,
    settings: Split,
    repeat: int = 0,
    pins: Mapping[str, str] | None = None,
    earlier: Division | None = None,
) -> Division:
    """One repeat, which does not depend on how many others there are."""
    if census.counts_objects and settings.method == "anneal" and not settings.objective:
        settings = settings.model_copy(update={"objective": "counts"})
    names, earlier = list(settings.parts), earlier or Division({})
    if settings.blocks and (blocks := len(set(census.groups or ()))) < len(names):
        raise input_error(
            f"blocks {settings.blocks}",
            f"leave {blocks:,} to share among {len(names):,} folds, counting as one any that a "
            "group joins",
            "choose smaller blocks, or fewer folds.",
        )
    pinned = _fold_numbers(census, _fixed_folds(census, pins or {}, earlier.folds), names)
    folds = _assign(census, settings.parts, pinned, settings, [repeat, settings.seed])
    division = Division({s: names[f] for s, f in zip(census.ids, folds.tolist(), strict=True)})
    if not (census.buffer or settings.validation):
        return division
    if division.is_holdout:
        return Division(division.folds, _dropped_from_parts(census, folds, names))
    withheld = {}
    for number, name in enumerate(names):
        tested = folds == number
        training = _clear_of(census, ~tested, tested, f"to train on for fold {name}")
        validating = np.zeros_like(training)
        if settings.validation:
            seed = [repeat, settings.seed, 1 + number]
            inner = census.take(np.flatnonzero(training))
            validating[training] = _validation_part(inner, settings, seed, name, earlier)
            training &= ~validating
            training = _clear_of(census, training, validating, f"to train on for fold {name}")
        withheld[name] = {
            census.ids[row]: VAL if validating[row] else BUFFER
            for row in np.flatnonzero(~(tested | training)).tolist()
        }
    return Division(division.folds, withheld)


def _assign(
    census: Census, parts: Mapping[str, float], pins: Folds, settings: Split, seed: list[int]
) -> Folds:
    """Each sample's fold number, by the method of the settings."""
    units, rng = Units.of(census.counts, parts, census.groups, pins), np.random.default_rng(seed)
    if settings.method == "random" or not len(units.free):
        folds = units.dealt(rng)
    elif settings.method == "ips":
        from ioulab.splits._ips import ips

        folds = ips(units, rng)
    elif settings.method == "wdes":
        from ioulab.splits._wdes import wdes

        folds = wdes(units, rng, settings.objective or "counts")
    else:
        from ioulab.splits._anneal import anneal
        from ioulab.splits._features import features_to_balance

        features = features_to_balance(units, settings.objective, census.columns, rng)
        folds = anneal(units, features, rng)
    return folds[units.unit_of_sample]


def _fixed_folds(
    census: Census, pins: Mapping[str, str], earlier: Mapping[str, str]
) -> dict[str, str]:
    """A pin takes its whole group along, wherever that was before."""
    group_of = dict(zip(census.ids, census.groups or census.ids, strict=True))
    pinned_groups = {group_of[sample] for sample in pins}
    stay = (s for s in census.ids if s in earlier and group_of[s] not in pinned_groups)
    return {**{sample: earlier[sample] for sample in stay}, **pins}


def _fold_numbers(census: Census, fixed: Mapping[str, str], names: list[str]) -> Folds:
    numbers = {name.casefold(): number for number, name in enumerate(names)}
    refuse(
        Problem(
            f"fold {fold}",
            f"has pinned samples, but the folds asked for are {', '.join(names[:20])}",
            "ask for the same folds as the file has.",
        )
        for fold in fold_names(fixed.values())
        if fold.casefold() not in numbers
    )
    return np.array([numbers[fixed[s].casefold()] if s in fixed else FREE for s in census.ids])


def _clear_of(census: Census, samples: Flags, held_out: Flags, purpose: str) -> Flags:
    """Those of `samples` that lie outside the buffer round `held_out`."""
    clear = samples.copy()
    if census.places:
        rows, targets = np.flatnonzero(samples), np.flatnonzero(held_out)
        clear[rows] = ~census.places.are_near(rows, targets, census.buffer)
    if not clear.any():
        remedy = "narrow it, or keep neighbours together in blocks several times as wide."
        raise input_error("the buffer", f"leaves no sample {purpose}", remedy)
    return clear


def _dropped_from_parts(
    census: Census, folds: Folds, names: list[str]
) -> dict[str, dict[str, str]]:
    """In a holdout, validation gives way to the test parts, and training to both."""
    validation = [name for name in names if name.lower().startswith(VAL)]
    training = list(filter(is_training, names))
    held_out = ~np.isin(folds, [names.index(name) for name in (*validation, *training)])
    dropped = {}
    for name in (*validation, *training):
        members = folds == names.index(name)
        clear = _clear_of(census, members, held_out, f"in the part {name}")
        dropped[name] = dict.fromkeys(itertools.compress(census.ids, members & ~clear), BUFFER)
        if name in validation:
            held_out |= clear
    return dropped


def _validation_part(
    census: Census, settings: Split, seed: list[int], fold: str, earlier: Division
) -> Flags:
    """Which of a fold's training samples validate: a split in two, balanced like the outer one."""
    groups, share = census.groups or census.ids, settings.validation or 0
    if len(set(groups)) < 2:
        cause = f"cannot be taken from the one sample, group or block that trains fold {fold}"
        raise input_error("validation", cause, "ask for more folds, or smaller blocks or buffer.")
    pins = _earlier_sides(census, fold, earlier)
    return _assign(census, {TRAIN: 1 - share, VAL: share}, pins, settings, seed) == _VALIDATION


def _earlier_sides(census: Census, fold: str, earlier: Division) -> Folds:
    """An extension keeps each group on its side, unless that would leave a side empty."""
    groups = census.groups or census.ids
    sides: dict[str, int] = {}
    for sample, group in zip(census.ids, groups, strict=True):
        if sample in earlier.folds:
            side = _VALIDATION if earlier.role(sample, fold) == VAL else _TRAINING
            sides[group] = max(side, sides.get(group, _TRAINING))
    if len(set(sides.values())) < 2:
        sides = {}
    return np.array([sides.get(group, FREE) for group in groups])
