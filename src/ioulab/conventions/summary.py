"""Scorers to the results document, the content of results.json. It knows nothing of the task."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ioulab.config.ranking import Ranking
from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.catalogue import unusable_scores
from ioulab.conventions.caveats import (
    classes_lacking,
    interval_warnings,
    model_warnings,
    ranking_warnings,
    skipping_empty_predictions,
)
from ioulab.conventions.rankings import (
    Observed,
    Resampler,
    compare_models,
    describe_rankings,
    order_models,
)
from ioulab.conventions.roster import Partition, Roster
from ioulab.conventions.scorer import Description, Scorer
from ioulab.conventions.standings import rank_models
from ioulab.conventions.weightings import EachPart, Weighting
from ioulab.document import (
    FORMAT,
    Breakdown,
    Document,
    FoldBreakdown,
    MissingAs,
    ModelResults,
    RunRecord,
    ScoreDescription,
)
from ioulab.errors import refuse

_MOST_GROUPS_LISTED = 200
_DIFFERENT_SAMPLES = (
    "The models cover different samples, so their scores are not directly comparable. "
    "Each paired difference uses only the samples that both models cover."
)


@dataclass(frozen=True)
class Entrant:
    """One model, as it enters the results."""

    scorer: Scorer
    missing: int = 0
    resized: int = 0
    split: str | None = None  # of its out-of-fold predictions, which mean nothing on other folds
    missing_as: MissingAs | None = None
    blocks: Scorer | None = None  # of a single scene, with its blocks as samples


@dataclass(frozen=True)
class Evaluation:
    """What the results say of an evaluation, besides the scores."""

    task: str
    class_names: Sequence[str]
    class_colours: Any = None
    uncertainty: Uncertainty = field(default_factory=Uncertainty)
    warnings: Sequence[str] = ()
    record: RunRecord = field(default_factory=RunRecord)
    is_pooled: bool = False  # its input was confusion matrices, which have no samples to name
    suggested_groups: tuple[str, Sequence[str]] | None = None  # a pattern, and groups that it finds
    headline: str | None = None
    ranking: Ranking | None = None
    region_names: Sequence[str] = ()


def summarise(entrants: Mapping[str, Entrant], roster: Roster, evaluation: Evaluation) -> Document:
    """Every figure of an evaluation, ready for JSON."""
    scorers = {model: entrant.scorer for model, entrant in entrants.items()}
    described = {n: d for scorer in scorers.values() for n, d in scorer.descriptions().items()}
    conventions = [name for name, description in described.items() if description.is_convention]
    scales = {name: description.scale for name, description in described.items()}
    blocks = {model: entrant.blocks for model, entrant in entrants.items() if entrant.blocks}
    resampler = Resampler(scorers, roster, evaluation.uncertainty, scales, blocks)
    models = {
        model: _model_results(model, entrant, roster, resampler, conventions)
        for model, entrant in entrants.items()
    }
    headline = evaluation.headline or _headline(conventions, resampler.observed)
    asked = {"headline": [headline] * bool(evaluation.headline)}
    asked["ranking"] = list(evaluation.ranking.scores) if evaluation.ranking else []
    refuse(unusable_scores(asked, evaluation.task, scorers))
    compared = _rivals(headline, described) if scorers else []
    splits = evaluation.record.get("splits", {})
    for results in models.values():
        by_class = zip(evaluation.class_names, results["per_class"].get(headline, ()), strict=False)
        averaged = [name for name, value in by_class if value is not None]
        for split, folds in results["folds"].items():
            folds["classes_lacking"] = classes_lacking(averaged, folds["names"], splits.get(split))
        if groups := results["groups"]:
            groups["values"] = {n: v for n, v in groups["values"].items() if n == headline}
        if evaluation.is_pooled:
            results["worst"] = []
    order = order_models(resampler, headline)
    comparisons = compare_models(resampler, order, headline, compared)
    challenge = rank_models(resampler, headline, evaluation.ranking)
    warnings = {
        model: [*scorer.warnings(), *model_warnings(models[model], splits)]
        for model, scorer in scorers.items()
    }
    document: Document = {
        "format": FORMAT,
        "task": evaluation.task,
        "headline": headline or None,
        "models": models,
        "rankings": describe_rankings(resampler, order, compared, conventions, comparisons),
        "comparisons": comparisons,
        "challenge": challenge,
        "uncertainty": evaluation.uncertainty.model_dump(),
        "classes": {
            "names": list(evaluation.class_names),
            "colours": _json_ready(evaluation.class_colours),
            "regions": list(evaluation.region_names),
        },
        "descriptions": {name: _description(value) for name, value in described.items()},
        "warnings": [
            *evaluation.warnings,
            *merge_warnings(warnings),
            *dict.fromkeys(interval_warnings(resampler, roster, evaluation.suggested_groups)),
            *ranking_warnings(challenge, evaluation.ranking),
            *([] if resampler.same_samples else [_DIFFERENT_SAMPLES]),
        ],
        **evaluation.record,
    }
    if evaluation.is_pooled:
        document["pooled"] = True
    return document


def _headline(conventions: Sequence[str], observed: Observed) -> str:
    """The first convention that applies to any model, even if it is undefined.

    Where there is nothing to score, later ones give only their tools' stand-ins, such as 0.
    """
    for name in conventions:
        if any(name in scores for scores in observed.values()):
            return name
    return conventions[0] if conventions else ""


def _rivals(headline: str, described: Mapping[str, Description]) -> list[str]:
    """The scores whose rankings are set against the headline's: other ways to define it."""
    chosen = described[headline]
    if chosen.is_convention:
        return [name for name, other in described.items() if other.is_convention]
    return [
        name
        for name, other in described.items()
        if name == headline or (chosen.quantity and other.quantity == chosen.quantity)
    ]


def _description(description: Description) -> ScoreDescription:
    scale = description.scale
    return {
        "summary": description.summary,
        "formula": description.formula,
        "axes": _json_ready(description.axes),
        "tool": description.tool,
        "quantity": description.quantity,
        "unit": scale.unit,
        "bounds": _json_ready([scale.lowest, scale.highest]),
        "higher_is_better": scale.higher_is_better,
    }


def _model_results(
    model: str, entrant: Entrant, roster: Roster, resampler: Resampler, conventions: Collection[str]
) -> ModelResults:
    scorer, bootstrap = entrant.scorer, resampler.bootstraps[model]
    partitions = _partitions(entrant, roster)
    weightings = [Weighting(each.codes, EachPart(len(each.names))) for each in partitions.values()]
    scored = zip(partitions.items(), resampler.score(model, weightings), strict=True)
    parts: dict[tuple[str, str], Breakdown] = {
        key: {"names": list(each.names), "samples": each.sizes, "values": _json_ready(values)}
        for (key, each), values in scored
    }
    scores, figures = scorer.scores(), scorer.observe().figures
    values = {n: None if s.not_applicable else _json_ready(s.value) for n, s in scores.items()}
    per_class = {n: s.per_class for n, s in scores.items() if s.per_class is not None}
    per_region = {n: s.per_region for n, s in scores.items() if s.per_region is not None}
    missing_as = entrant.missing_as if entrant.missing else None
    return {
        "scores": {name: value for name, value in values.items() if name in conventions},
        "metrics": {name: value for name, value in values.items() if name not in conventions},
        "not_applicable": {n: s.not_applicable for n, s in scores.items() if s.not_applicable},
        "intervals": {name: list(ends) for name, ends in resampler.intervals(model).items()},
        "per_class": _json_ready(per_class),
        "per_region": _json_ready(per_region),
        "class_intervals": _json_ready(resampler.class_intervals(model)),
        "samples": len(scorer.sample_ids),
        "resampled": {"unit": bootstrap.unit, "count": bootstrap.units},
        "folds": {name: _with_spread(p) for (kind, name), p in parts.items() if kind == "fold"},
        "slices": {name: p for (kind, name), p in parts.items() if kind == "slice"},
        "groups": parts.get(("group", "")),
        "worst_by": next(iter(figures.names), None),
        "worst": [{"id": scorer.sample_ids[at], "score": score} for _, at, score in figures.worst],
        "details": _json_ready(scorer.details()),
        "missing": entrant.missing,
        "missing_as": missing_as,
        "missing_skipped_by": skipping_empty_predictions(scorer) if missing_as == "empty" else [],
        "resized": entrant.resized,
    }


def _partitions(entrant: Entrant, roster: Roster) -> dict[tuple[str, str], Partition]:
    """The folds, slices and groups of a model's samples, by their kind and name."""
    samples = roster.positions(entrant.scorer.sample_ids)
    offered = {
        **{("fold", n): folds for n, folds in roster.folds.items() if entrant.split in (None, n)},
        **{("slice", column): slices for column, slices in roster.slices.items()},
        ("group", ""): roster.groups,
    }
    partitions = {key: partition.among(samples) for key, partition in offered.items()}
    if not 2 <= len(partitions["group", ""].names) <= _MOST_GROUPS_LISTED:
        del partitions["group", ""]
    return {key: partition for key, partition in partitions.items() if partition.names}


def _with_spread(folds: Breakdown) -> FoldBreakdown:
    """The mean and sample standard deviation over the folds in which a score is defined."""
    defined = {n: [v for v in values if v is not None] for n, values in folds["values"].items()}
    return {
        **folds,
        "mean": {n: float(np.mean(v)) if v else None for n, v in defined.items()},
        "sd": {n: float(np.std(v, ddof=1)) if len(v) > 1 else None for n, v in defined.items()},
        "classes_lacking": [],  # known once the headline is
    }


def merge_warnings(warnings: Mapping[str, Sequence[str]]) -> list[str]:
    """Each warning once, led by the models that it concerns unless it concerns them all."""
    models_by_warning: dict[str, list[str]] = {}
    for model, of_model in warnings.items():
        for warning in dict.fromkeys(of_model):
            models_by_warning.setdefault(warning, []).append(model)
    return [
        warning if len(models) == len(warnings) else f"{', '.join(models)}: {warning}"
        for warning, models in models_by_warning.items()
    ]


def _json_ready(value: Any) -> Any:
    """Plain lists, dicts and numbers, with None for what JSON cannot hold."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value.astype(object), np.array(None)).tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int | str | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): _json_ready(item) for key, item in value.items()}
    return [_json_ready(item) for item in value]
