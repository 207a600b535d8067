"""Warnings that a figure may mislead, and the entries of results.json that they rest on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ioulab.config.ranking import Ranking
from ioulab.conventions.rankings import Resampler
from ioulab.conventions.roster import Roster
from ioulab.conventions.scorer import Scorer
from ioulab.document import Challenge, ModelResults
from ioulab.phrases import some_names

_FEW_UNITS = 10
_NAMES_SHOWN = 8


def skipping_empty_predictions(scorer: Scorer) -> list[str]:
    """The scores that drop each pixel without a prediction, and so all of a missing sample."""
    scores = scorer.scores()
    return [
        name
        for name, description in scorer.descriptions().items()
        if description.axes.get("stray_prediction") == "drop" and not scores[name].not_applicable
    ]


def classes_lacking(
    averaged: Sequence[str], folds: Sequence[str], quality: Mapping[str, Any] | None
) -> list[str]:
    """Those of the `averaged` classes that the truth of some fold lacks, by a split's quality."""
    if quality is None:
        return []
    shares = dict(zip(map(str, quality["folds"]), quality["fold_shares"], strict=True))
    lacking = {
        name
        for fold in shares.keys() & set(folds)
        for index, name in enumerate(quality["classes"])
        if not (shares[fold] and shares[fold][index])
    }
    return [name for name in averaged if name in lacking]


def model_warnings(results: ModelResults, splits: Mapping[str, Any]) -> Iterator[str]:
    """`splits` holds the quality of each split."""
    if names := results["missing_skipped_by"]:
        yield (
            f"Missing predictions carry no penalty under {some_names(names, _NAMES_SHOWN)}: by "
            "their rule a pixel without a prediction is dropped, so they score as if those "
            "samples were skipped."
        )
    lacking: dict[str, list[str]] = {}
    for split, folds in results["folds"].items():
        if names := folds["classes_lacking"]:
            lacking.setdefault(splits[split].get("repeat_of") or split, []).extend(names)
    for split, names in lacking.items():
        yield (
            f"The truth of some folds of {split} lacks "
            f"{some_names(list(dict.fromkeys(names)), _NAMES_SHOWN)}, so the folds may average "
            "different classes, and the mean over folds is not comparable with the pooled score."
        )


def ranking_warnings(challenge: Challenge | None, asked: Ranking | None) -> Iterator[str]:
    if challenge and asked and challenge["scheme"] != asked.scheme:
        yield (
            f"The models are ranked by {challenge['scheme']}, not by {asked.scheme}, since single "
            f"cases do not have every one of the scores {', '.join(challenge['scores'])}."
        )


def interval_warnings(
    resampler: Resampler, roster: Roster, suggested_groups: tuple[str, Sequence[str]] | None
) -> Iterator[str]:
    """`suggested_groups` is a pattern that seems to find groups in the ids, and some of those."""
    pattern, groups = suggested_groups or ("", ())
    for bootstrap in (b for b in resampler.bootstraps.values() if b.enabled):
        if bootstrap.units < _FEW_UNITS:
            yield (
                f"The intervals rest on only {bootstrap.units} {bootstrap.unit}, "
                "so they are likely to be too narrow."
            )
        elif 1 < bootstrap.groups < bootstrap.units:
            yield (
                f"The intervals take the samples in the {bootstrap.groups} folders as independent. "
                "If a folder is one video or patient they are too narrow: declare it with --group."
            )
        # Groups that are merely the folders have the warning above.
        if bootstrap.unit == "samples" and not set(groups).issubset(roster.groups.names):
            yield (
                f"The ids suggest groups, such as {' and '.join(groups[:2])}, but the intervals "
                "take their samples as independent. If they are patients, videos or scenes, the "
                f"intervals are too narrow: declare the group '{pattern}' with --group."
            )
