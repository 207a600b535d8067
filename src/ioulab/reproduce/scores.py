"""The protocols whose figures are scores of the ordinary pipeline."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ioulab.api.arguments import build_config
from ioulab.api.explain import Explainer
from ioulab.api.matrix import evaluate_matrices, reopen_matrices
from ioulab.config.claim import Claim
from ioulab.config.project import Config
from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.scorer import Scorer
from ioulab.errors import InputError
from ioulab.job.folders import folder_names
from ioulab.job.job import Job
from ioulab.job.samples import sample_info
from ioulab.pipeline.outputs import write_results
from ioulab.pipeline.report import write_report
from ioulab.pipeline.run import single_job
from ioulab.pipeline.score import count_all, score
from ioulab.reproduce.measured import FigureKey, Measured, Workspace

_Values = dict[FigureKey, float | None]


def score_dataset(claim: Claim, workspace: Workspace) -> Measured:
    assert claim.evaluate is not None
    models = {model: claim.evaluate.models[model] for model in claim.figures}
    dataset = claim.evaluate.model_copy(update={"models": models})
    name = workspace.folder.name if workspace.folder else "claim"
    config = Config(datasets={name: dataset}, **_run_settings(claim, workspace))
    return _run_pipeline(claim, config, workspace.folder)


def score_overlaps(claim: Claim, workspace: Workspace) -> Measured:
    """Each image is a row of foreground as long as the union, of which a part is predicted.

    So every model has a truth of its own, and is a separate evaluation.
    """
    assert claim.overlaps is not None
    parent = workspace.folder
    folders = folder_names(claim.figures, str(parent)) if parent else {}
    values: _Values = {}
    results_folders: list[Path] = []
    for model in claim.figures:
        pairs = claim.overlaps[model]
        truth = [np.ones((1, union), bool) for _, union in pairs]
        predicted = [np.arange(union)[None] < shared for shared, union in pairs]
        folder = parent and parent / folders[model]
        settings = {"binary": True, **_run_settings(claim, Workspace(workspace.cluster, folder))}
        config, arrays = build_config(truth, {model: predicted}, settings)
        measured = _run_pipeline(claim, config, folder, arrays=arrays)
        values |= measured.values
        results_folders += measured.results_folders
    return Measured(values, results_folders=results_folders)


def score_matrices(claim: Claim, workspace: Workspace) -> Measured:
    assert claim.matrices is not None
    files = {model: claim.matrices.models[model] for model in claim.figures}
    settings = claim.matrices.model_dump(exclude={"models"}, exclude_unset=True)
    folder = workspace.folder
    results = evaluate_matrices(files, out=folder, conventions=claim.conventions, **settings)
    return _measured(claim, results.document, reopen_matrices(results.document), folder, {})


def _run_settings(claim: Claim, workspace: Workspace) -> dict[str, Any]:
    """The keys of a config besides its dataset. A published figure needs no interval."""
    settings = {
        "cluster": workspace.cluster,
        "conventions": claim.conventions,
        "uncertainty": Uncertainty(resamples=0),
    }
    return {**settings, "output": workspace.folder} if workspace.folder else settings


def _run_pipeline(claim: Claim, config: Config, folder: Path | None, **options: Any) -> Measured:
    with single_job(config, **options) as job:
        counted = count_all(job)
        document = score(job, counted)
        if folder:
            write_results(job, document, counted)
            write_report(job, document, counted)
        # The job's stores may be gone by the time a mismatch is explained.
        scorers = {model: counts.scorer.in_memory() for model, counts in counted.items()}
        of_parts = {
            (model, name): value
            for model, scorer in scorers.items()
            for name, value in _scores_of_parts(job, scorer, list(claim.figures[model]))
        }
    return _measured(claim, document, scorers, folder, of_parts)


def _scores_of_parts(
    job: Job, scorer: Scorer, figure_names: Sequence[str]
) -> Iterator[tuple[str, float | None]]:
    """Every score of each group or sample that some figure names, as in davis@blackswan."""
    wanted = dict.fromkeys(name.partition("@")[2] for name in figure_names if "@" in name)
    if not wanted:
        return
    ids = np.array(scorer.sample_ids, object)
    groups = np.array(sample_info(job, scorer.sample_ids).groups, object)
    members = {part: groups == part if part in groups else ids == part for part in wanted}
    parts = [part for part in wanted if members[part].any()]
    if not parts:
        return
    weights = np.array([members[part] for part in parts], np.uint8)
    for name, values in scorer.reweighted(weights).items():
        for part, value in zip(parts, values.tolist(), strict=True):
            yield f"{name}@{part}", value if math.isfinite(value) else None


def _measured(
    claim: Claim,
    document: Mapping[str, Any],
    scorers: Mapping[str, Scorer],
    folder: Path | None,
    of_parts: _Values,
) -> Measured:
    values = dict(of_parts)
    notes = []
    for model, results in document["models"].items():
        values |= {(model, name): value for name, value in _named_values(document, results)}
        notes += [
            f"{name} does not apply to {model}: {reason}"
            for name, reason in results["not_applicable"].items()
            if name in claim.figures[model]
        ]
    return Measured(
        values,
        notes=notes,
        warnings=document["warnings"],
        results_folders=[folder] if folder else [],
        explain=functools.partial(_explain, claim, document, scorers),
    )


def _named_values(
    document: Mapping[str, Any], results: Mapping[str, Any]
) -> Iterator[tuple[str, float | None]]:
    """One model's scores, and their values for each class, as in dataset/road."""
    yield from (results["scores"] | results["metrics"]).items()
    for name, per_class in results["per_class"].items():
        # A score over regions or categories has a list too, but not one of classes.
        if document["descriptions"][name]["axes"].get("labels", "classes") == "classes":
            for label, value in zip(document["classes"]["names"], per_class, strict=True):
                yield f"{name}/{label}", value


def _explain(
    claim: Claim,
    document: Mapping[str, Any],
    scorers: Mapping[str, Scorer],
    name: str,
    models: Sequence[str],
) -> list[str]:
    """Lines on the conventions that would give all these models their published figure."""
    if name not in document["descriptions"]:
        return []  # the search covers whole scores, not those of a class, group or sample
    published = {model: claim.figures[model][name] for model in models}
    if document["descriptions"][name]["unit"] == "fraction":
        for figure in published.values():
            if not figure.unit and figure.value > 1:
                return [f"Scores are fractions. If this is a percentage, write {figure.text}%."]
    explainer = Explainer.of(document, {model: scorers[model] for model in models})
    try:
        return explainer.describe({model: figure.text for model, figure in published.items()})
    except InputError:
        return []  # a figure such as "yes" or 955e-5 is not printed as a score
