"""Each claim from its data to its verdict."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ioulab.config.claim import Claim
from ioulab.config.cluster import Cluster
from ioulab.config.validation import validate
from ioulab.errors import InputError, MissingExtra, input_error
from ioulab.job.folders import folder_names
from ioulab.reproduce.claims import ClaimFile, load_claims
from ioulab.reproduce.data import Located, locate_inputs
from ioulab.reproduce.measured import Measured, Workspace
from ioulab.reproduce.scores import score_dataset, score_matrices, score_overlaps
from ioulab.reproduce.set_functions import check_set_functions
from ioulab.reproduce.simulation import simulate
from ioulab.reproduce.split_quality import measure_splits
from ioulab.reproduce.verdicts import Figure, Outcome, judge, unjudged

_PROTOCOLS: Mapping[str, Callable[[Claim, Workspace], Measured]] = {
    "evaluate": score_dataset,
    "matrices": score_matrices,
    "overlaps": score_overlaps,
    "split": measure_splits,
    "set_functions": check_set_functions,
    "box_regression": simulate,
}
_MOST_SCORES_EXPLAINED = 3  # of one claim


def check_claims(
    choices: Sequence[str], data: Path | None, cluster: Mapping[str, Any], out: Path | None
) -> Iterator[Outcome]:
    """Check each claim in turn. With a `data` folder, nothing is downloaded.

    With `out`, each claim keeps its results in a folder there that is named after it.
    """
    if data is not None and not data.is_dir():
        raise input_error(data, "is not a folder", "give the folder that holds the claims' data.")
    placement = validate(Cluster, cluster, lambda keys: ".".join(map(str, keys)))
    files = load_claims(choices)
    folders = folder_names([file.name for file in files], str(out)) if out else {}
    for file in files:
        inputs = locate_inputs(file.claim(), file.path.parent, data)
        yield _check(file, inputs, Workspace(placement, out and out / folders[file.name]))


def _check(file: ClaimFile, inputs: Mapping[str, Located], workspace: Workspace) -> Outcome:
    claim = file.claim({name: found.location for name, found in inputs.items()})
    absent = [found for found in inputs.values() if not found.is_present]
    differing = [found for found in inputs.values() if found.differs]
    lacking_data, on_other_data = _models_reading(claim, absent), _models_reading(claim, differing)
    notes = list(dict.fromkeys(found.note for found in inputs.values() if found.note))
    if claim.obtain and (absent or differing):
        notes.append(claim.obtain)
    outcome = Outcome(file.name, claim, unjudged(claim), notes, data_differs=bool(differing))
    runnable = {model: row for model, row in claim.figures.items() if model not in lacking_data}
    if not runnable:
        return outcome
    protocol = _PROTOCOLS[claim.protocol]
    try:
        measured = protocol(claim.model_copy(update={"figures": runnable}), workspace)
        figures = judge(str(file.path), claim, measured, lacking_data, on_other_data)
    except InputError as error:
        if all(isinstance(problem, MissingExtra) for problem in error.problems):
            return replace(outcome, notes=[*notes, *str(error).splitlines()])
        return replace(outcome, problems=error.problems)
    # On other data, a convention that fits would be a coincidence.
    explainable = [f for f in figures if f.model in runnable and f.model not in on_other_data]
    return replace(
        outcome,
        figures=figures,
        notes=[*notes, *measured.notes, *_explanations(explainable, measured)],
        plots=measured.plots,
        results_folders=measured.results_folders,
    )


def _explanations(figures: Collection[Figure], measured: Measured) -> Iterator[str]:
    """What may lie behind mismatches: warnings, and the conventions that would fit instead."""
    models_by_score: dict[str, list[str]] = {}
    for figure in figures:
        if figure.verdict == "mismatch":
            models_by_score.setdefault(figure.score, []).append(figure.model)
    if models_by_score:
        yield from (f"Warning: {warning}" for warning in measured.warnings)
    if measured.explain:
        for score, models in list(models_by_score.items())[:_MOST_SCORES_EXPLAINED]:
            yield from measured.explain(score, models)


def _models_reading(claim: Claim, inputs: Iterable[Located]) -> set[str]:
    """Predictions concern only their model. Any other input, such as the truth, concerns all."""
    predictions = claim.matrices.models if claim.matrices else {}
    if claim.evaluate:
        predictions = {name: model.path for name, model in claim.evaluate.models.items()}
    locations = {os.path.normpath(found.location) for found in inputs}
    if locations - set(predictions.values()):
        return set(claim.figures)
    return {model for model, path in predictions.items() if path in locations}
