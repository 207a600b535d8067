"""Which prediction belongs to which truth: by name, and never by order."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

from ioulab.errors import Problem
from ioulab.phrases import some_names
from ioulab.readers.naming import ROLE_PREFIX, ROLE_SUFFIX, folded

_Keys = dict[str, tuple[str, ...]]  # each id's folded path
_CAMVID_SUFFIX = re.compile("_[lp]$")


@dataclass(frozen=True)
class Pairing:
    matches: dict[str, str]  # truth id to prediction id
    missing: list[str]  # truth ids
    extra: list[str]  # prediction ids
    problems: list[Problem]
    warnings: list[str]


def pair_samples(truth_ids: Iterable[str], prediction_ids: Iterable[str]) -> Pairing:
    """Pair equal ids, and then ids that differ in ways that leave only one candidate.

    Those ways are letter case, Unicode form, leading folders, and a well-known prefix or suffix
    that most files of a side carry.
    """
    truths, predictions = list(truth_ids), list(prediction_ids)
    present = set(predictions)
    matches = {sample: sample for sample in truths if sample in present}
    problems: list[Problem] = []
    ambiguous: set[str] = set()
    if len(matches) < min(len(truths), len(predictions)):
        for truth_keys, prediction_keys in product(_spellings(truths), _spellings(predictions)):
            if len(matches) < min(len(truths), len(predictions)):
                _pair_by_ending(truth_keys, prediction_keys, matches)
        problems, ambiguous = _ambiguities(truth_keys, prediction_keys, matches)
    if truths and predictions and not matches and not problems:
        problems = [_nothing_pairs(truths, predictions)]
    used = set(matches.values())
    extra = [sample for sample in predictions if sample not in used]
    return Pairing(
        {sample: matches[sample] for sample in truths if sample in matches},
        [sample for sample in truths if sample not in matches and sample not in ambiguous],
        extra,
        problems,
        _warnings(matches, extra),
    )


def _spellings(ids: list[str]) -> list[_Keys]:
    """The ids as folded paths, then less each well-known affix that most of them share."""
    spellings = [{sample: tuple(folded(sample).split("/")) for sample in ids}]
    for affix in (_CAMVID_SUFFIX, ROLE_SUFFIX, ROLE_SUFFIX, ROLE_PREFIX):
        keys = dict(spellings[-1])
        found = {sample: affix.search(key[-1]) for sample, key in keys.items()}
        usual, count = Counter(match and match[0] for match in found.values()).most_common(1)[0]
        # Where only some names end in _L, it tells left from right and is part of the id.
        if usual and 2 * count > len(ids):
            for sample, match in found.items():
                if match and match[0] == usual:
                    *folders, name = keys[sample]
                    bare = affix.sub("", name)
                    keys[sample] = (*folders, bare) if bare or not folders else tuple(folders)
            spellings.append(keys)
    return spellings


def _grouped(keys: _Keys, part: Callable[[tuple[str, ...]], object]) -> dict[object, list[str]]:
    groups: dict[object, list[str]] = {}
    for sample, key in keys.items():
        groups.setdefault(part(key), []).append(sample)
    return groups


def _pair_by_ending(truths: _Keys, predictions: _Keys, matches: dict[str, str]) -> None:
    """Pair by ever fewer trailing parts of the path, where those are unique on both sides.

    Samples that are already paired still count against uniqueness. Otherwise the one frame
    missing from a video would take the frame of that number from a video without truth.
    """
    used = set(matches.values())
    deepest = max(len(key) for side in (truths, predictions) for key in side.values())
    for depth in range(deepest, 0, -1):
        ending = _last(depth)
        candidates = _grouped(predictions, ending)
        for key, (truth, *rivals) in _grouped(truths, ending).items():
            found = candidates.get(key, [])
            if not rivals and len(found) == 1 and truth not in matches and found[0] not in used:
                matches[truth] = found[0]
                used.add(found[0])


def _last(depth: int) -> Callable[[tuple[str, ...]], object]:
    return lambda key: key[-depth:]


def _ambiguities(
    truths: _Keys, predictions: _Keys, matches: dict[str, str]
) -> tuple[list[Problem], set[str]]:
    """The unpaired ids that fit several of the other side, and the truths that they involve."""
    used = set(matches.values())
    problems, involved = [], set()
    sides = (
        ("prediction", predictions, used, "truths", truths, matches),
        ("truth", truths, matches, "predictions", predictions, used),
    )
    for role, keys, paired, other_role, other_keys, other_paired in sides:
        unpaired = {sample: key for sample, key in keys.items() if sample not in paired}
        endings = {n: _grouped(other_keys, _last(n)) for n in {len(k) for k in unpaired.values()}}
        for sample, key in unpaired.items():
            fits = endings[len(key)].get(key, [])
            if len(fits) > 1 and not all(fit in other_paired for fit in fits):
                involved.update(fits if role == "prediction" else [sample])
                problems.append(
                    Problem(
                        f"{role} {sample}",
                        f"is ambiguous: it fits {len(fits)} {other_role}, {some_names(fits)}",
                        "give both sides the same folders, or names that are unique.",
                    )
                )
    return problems, involved


def _nothing_pairs(truths: list[str], predictions: list[str]) -> Problem:
    remedy = "name each prediction as its truth, or declare each source's 'prefix' or 'suffix'."
    for setting in ("suffix", "prefix"):
        (truth_affix, bare_truths), (affix, bare) = (
            _shared_affix(ids, setting) for ids in (truths, predictions)
        )
        options = [
            (bare & _names(truths), {"predictions": affix}),
            (bare_truths & _names(predictions), {"truth": truth_affix}),
            (bare & bare_truths, {"truth": truth_affix, "predictions": affix}),
        ]
        if sides := next((sides for shared, sides in options if shared), None):
            advice = " and ".join(
                f"'{setting}: {text}' for the {side}" for side, text in sides.items()
            )
            remedy = f"declare {advice}."
            break
    return Problem(
        f"predictions {some_names(predictions)}",
        f"none is named like a truth ({some_names(truths)})",
        remedy,
    )


def _names(ids: Iterable[str]) -> set[str]:
    return {folded(sample.rpartition("/")[2]) for sample in ids}


def _shared_affix(ids: list[str], setting: str) -> tuple[str, set[str]]:
    """The whole words that all names start or end with, and the names without them."""
    step = -1 if setting == "suffix" else 1
    names = [sample.rpartition("/")[2][::step] for sample in ids]
    shared = os.path.commonprefix(names)  # noqa: RUF071 (these are names, not paths)
    words = re.match(r".*[_.\- ]|\D*", shared)
    affix = words[0] if words else ""
    return affix[::step], _names(name[len(affix) :][::step] for name in names) - {""}


def _warnings(matches: dict[str, str], extra: list[str]) -> list[str]:
    warnings = []
    if extra:
        warnings.append(
            f"{len(extra):,} of the predictions have no truth and are left out: "
            f"{some_names(extra)}."
        )
    moved = [
        f"{prediction} with {truth}"
        for truth, prediction in matches.items()
        if truth != prediction
        and "/" in truth
        and "/" in prediction
        and folded(truth.split("/")[-2]) != folded(prediction.split("/")[-2])
    ]
    if moved:
        warnings.append(
            f"{len(moved):,} of the predictions lie in other folders than their truth, and were "
            f"paired by file name: {some_names(moved)}."
        )
    return warnings
