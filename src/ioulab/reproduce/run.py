"""Each claim from its data to its verdict."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ioulab.config.claim import Claim
from ioulab.config.cluster import Cluster
from ioulab.config.validation import validate
from ioulab.errors import InputError, input_error
from ioulab.reproduce.claims import ClaimFile, load_claims
from ioulab.reproduce.data import Inputs, find_inputs
from ioulab.reproduce.measured import Measured
from ioulab.reproduce.scores import score_dataset, score_matrices, score_overlaps
from ioulab.reproduce.set_functions import check_set_functions
from ioulab.reproduce.simulation import simulate
from ioulab.reproduce.split_quality import measure_splits
from ioulab.reproduce.verdicts import Outcome, judge, not_run

_PROTOCOLS: Mapping[str, Callable[[Claim, Cluster], Measured]] = {
    "evaluate": score_dataset,
    "matrices": score_matrices,
    "overlaps": score_overlaps,
    "split": measure_splits,
    "set_functions": check_set_functions,
    "box_regression": simulate,
}
_MOST_EXPLANATIONS = 3  # for one claim


def check_claims(
    choices: Sequence[str],
    data: Path | None,
    cluster: Mapping[str, Any],
    announce: Callable[[str], None],
) -> Iterator[Outcome]:
    """Check each claim in turn. With a `data` folder, nothing is downloaded."""
    if data is not None and not data.is_dir():
        raise input_error(data, "is not a folder", "give the folder that holds the claims' data.")
    placement = validate(Cluster, cluster, lambda keys: ".".join(map(str, keys)))
    for file in load_claims(choices):
        yield _check(file, find_inputs(file.claim(), file.path.parent, data, announce), placement)


def _check(file: ClaimFile, inputs: Inputs, cluster: Cluster) -> Outcome:
    claim = file.claim(inputs.locations)
    skipped, altered = (_models_reading(claim, own) for own in (inputs.absent, inputs.altered))
    outcome = Outcome(file.name, claim, not_run(claim), inputs.notes, bool(inputs.altered))
    runnable = {model: own for model, own in claim.figures.items() if model not in skipped}
    if not runnable:
        return outcome
    try:
        measured = _PROTOCOLS[claim.protocol](
            claim.model_copy(update={"figures": runnable}), cluster
        )
        figures = judge(str(file.path), claim, measured, skipped, altered)
    except InputError as error:
        return replace(outcome, problems=error.problems)
    notes = [*inputs.notes, *measured.notes]
    # On other data, a convention that fits would be a coincidence.
    puzzles = [f for f in figures if f.verdict == "mismatch" and f.model not in altered]
    for figure in puzzles[:_MOST_EXPLANATIONS]:
        if measured.explain:
            notes += measured.explain(figure.model, figure.score, figure.published)
    return replace(outcome, figures=figures, notes=notes, plots=measured.plots)


def _models_reading(claim: Claim, locations: Collection[str]) -> set[str]:
    """Predictions concern their own model, and any other input concerns them all."""
    paths = claim.matrices.models if claim.matrices else {}
    if claim.evaluate:
        paths = {name: model.path for name, model in claim.evaluate.models.items()}
    wanted = set(map(os.path.normpath, locations))
    if wanted - set(paths.values()):
        return set(claim.figures)
    return {model for model, path in paths.items() if path in wanted}
