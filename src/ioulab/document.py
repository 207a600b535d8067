"""The type of results.json. docs/results.md says what each key means."""

from typing import Any, Literal, NotRequired, TypedDict

FORMAT = 1

# For each score's name, its value in each fold, slice, group or class. None is undefined.
ValueLists = dict[str, list[float | None]]
# What became of the samples that a model has no prediction for.
MissingAs = Literal["empty", "no detections", "left out", "the worst"]


class Breakdown(TypedDict):
    names: list[str]
    samples: list[int]
    values: ValueLists


class FoldBreakdown(Breakdown):
    mean: dict[str, float | None]
    sd: dict[str, float | None]
    classes_lacking: list[str]


class Resampled(TypedDict):
    unit: str
    count: int


class WorstSample(TypedDict):
    id: str
    score: float


class ModelResults(TypedDict):
    scores: dict[str, float | None]
    metrics: dict[str, float | None]
    not_applicable: dict[str, str]
    intervals: dict[str, list[float]]
    per_class: ValueLists
    per_region: ValueLists
    class_intervals: dict[str, list[list[float] | None]]
    samples: int
    missing: int
    missing_as: MissingAs | None
    missing_skipped_by: list[str]
    resized: int
    resampled: Resampled
    folds: dict[str, FoldBreakdown]
    slices: dict[str, Breakdown]
    groups: Breakdown | None
    worst_by: str | None
    worst: list[WorstSample]
    details: dict[str, Any]


class ModelComparison(TypedDict):
    first: str
    second: str
    samples: int
    difference: float
    interval: list[float] | None
    significant: bool | None
    p_value: float | None
    holm_p_value: float | None
    holm_significant: bool | None
    flips: list[str]
    significant_flips: list[str]


class Standing(TypedDict):
    """One model under one ranking scheme."""

    rank: int
    mean_rank: float
    by_score: dict[str, float]
    distribution: list[float] | None  # the share of resamples that give each rank, from the first


class Challenge(TypedDict):
    scores: list[str]
    scheme: str  # the official one
    standings: dict[str, dict[str, Standing]]  # by scheme and model, the best first
    # Each distinct outcome of the official scheme: how many resamples gave it, then each rank.
    resampled: list[list[int]]


class Rankings(TypedDict):
    order: list[str]
    compared: list[str]  # the scores whose rankings are set against the headline's
    winners: dict[str, list[str]]
    flipped: list[str]


class Classes(TypedDict):
    names: list[str]
    colours: list[list[int]] | None
    regions: list[str]


class ScoreDescription(TypedDict):
    summary: str
    formula: str
    axes: dict[str, Any]
    tool: str | None
    quantity: str | None
    unit: str
    bounds: list[float | None]
    higher_is_better: bool


class RunRecord(TypedDict, total=False):
    """What is known of a run besides its counts. An `Accumulator` has none of it."""

    name: str
    failed_models: dict[str, str]
    splits: dict[str, Any]
    provenance: dict[str, Any]


class Document(RunRecord):
    format: int
    task: str
    headline: str | None
    models: dict[str, ModelResults]
    rankings: Rankings
    comparisons: list[ModelComparison]
    challenge: Challenge | None
    uncertainty: dict[str, Any]
    classes: Classes
    descriptions: dict[str, ScoreDescription]
    warnings: list[str]
    pooled: NotRequired[bool]  # the input was confusion matrices
