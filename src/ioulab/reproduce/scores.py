"""The protocols whose figures are scores of the ordinary pipeline."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ioulab.api.arguments import build_config
from ioulab.api.explain import explain_mismatch
from ioulab.api.matrix import evaluate_matrices, reopen_matrices
from ioulab.config.claim import Claim, Printed
from ioulab.config.cluster import Cluster
from ioulab.config.project import Config
from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.scorer import Scorer
from ioulab.errors import InputError
from ioulab.pipeline.run import single_job
from ioulab.pipeline.score import count_all, score
from ioulab.reproduce.measured import Key, Measured


def score_dataset(claim: Claim, cluster: Cluster) -> Measured:
    assert claim.evaluate is not None
    models = {model: claim.evaluate.models[model] for model in claim.figures}
    dataset = claim.evaluate.model_copy(update={"models": models})
    return _through_pipeline(claim, Config(datasets={"claim": dataset}, **_shared(claim, cluster)))


def score_overlaps(claim: Claim, cluster: Cluster) -> Measured:
    """Each image is a row of foreground as long as the union, of which a part is predicted."""
    assert claim.overlaps is not None
    values: dict[Key, float | None] = {}
    for model in claim.figures:
        pairs = claim.overlaps[model]
        truth = [np.ones((1, union), bool) for _, union in pairs]
        predicted = [np.arange(union)[None] < shared for shared, union in pairs]
        settings = {"binary": True, **_shared(claim, cluster)}
        config, arrays = build_config(truth, {model: predicted}, settings)
        values |= _through_pipeline(claim, config, arrays=arrays).values
    return Measured(values)


def score_matrices(claim: Claim, cluster: Cluster) -> Measured:
    assert claim.matrices is not None
    files = {model: claim.matrices.models[model] for model in claim.figures}
    settings = claim.matrices.model_dump(exclude={"models"}, exclude_unset=True)
    document = evaluate_matrices(files, conventions=claim.conventions, **settings).document
    return _measured(claim, document, reopen_matrices(document))


def _shared(claim: Claim, cluster: Cluster) -> dict[str, Any]:
    return {
        "cluster": cluster,
        "conventions": claim.conventions,
        "uncertainty": Uncertainty(resamples=0),
    }


def _through_pipeline(claim: Claim, config: Config, **options: Any) -> Measured:
    with single_job(config, **options) as job:
        counted = count_all(job)
        document = score(job, counted)
        scorers = {model: own.scorer.in_memory() for model, own in counted.items()}
    return _measured(claim, document, scorers)


def _measured(claim: Claim, document: Mapping[str, Any], scorers: Mapping[str, Scorer]) -> Measured:
    values: dict[Key, float | None] = {}
    notes = []
    for model, own in document["models"].items():
        overall = own["scores"] | own["metrics"]
        values |= {(model, name): value for name, value in overall.items()}
        for name, per_class in own["per_class"].items():
            # Regions and categories have per-class values too, but not under these names.
            if document["descriptions"][name]["axes"].get("labels", "classes") == "classes":
                named = zip(document["classes"]["names"], per_class, strict=True)
                values |= {(model, f"{name}/{label}"): value for label, value in named}
        notes += [
            f"{name} does not apply to {model}: {reason}"
            for name, reason in own["not_applicable"].items()
            if name in claim.figures[model]
        ]

    def explain(model: str, name: str, published: Printed) -> list[str]:
        if name not in document["descriptions"]:
            return []  # the search covers whole scores, not those of one class
        is_fraction = document["descriptions"][name]["unit"] == "fraction"
        if is_fraction and not published.unit and published.value > 1:
            return [f"Scores are fractions. If this is a percentage, write {published.text}%."]
        try:
            return explain_mismatch(document, model, published.text, scorers[model])
        except InputError:
            return []  # it is not printed as a score, so no convention gives it

    return Measured(values, notes=notes, explain=explain)
