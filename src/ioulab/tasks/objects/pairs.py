"""Pair a model's objects with the truth's, and find all that is wrong or doubtful about them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ioulab.config.source import Source
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.job.job import TRUTH, Job
from ioulab.phrases import some_names
from ioulab.readers.annotations.alignment import Aligned, align, merged
from ioulab.readers.annotations.object_tables import sampled_agreement
from ioulab.tasks.objects.ingest import annotations_of, classes_of, ingest, scores_masks, truth_of

_TELLING_COUNT = 5
# The share of a fold's images that may lack predictions. A detector writes nothing where it finds
# nothing, but predictions that were made for another split lack about half or more.
_MAY_LACK = 0.25


@dataclass(frozen=True)
class PairedImages:
    aligned: Aligned
    rows: dict[str, int]  # the images to score: each one's sample id and place in the tables
    missing: int
    warnings: list[str]


def pair_with_truth(job: Job, model: str) -> PairedImages:
    problems: list[Problem] = []
    for side in (TRUTH, model):
        try:
            ingest(job, side)
        except InputError as error:
            problems += error.problems
    refuse(dict.fromkeys(problems))
    is_by_fold = job.dataset.models[model].split is not None
    aligned = _out_of_fold(job, model) if is_by_fold else _aligned(job, model, job.source(model))
    images = truth_of(job).header.images
    missing, warnings = _check_missing(job, model, aligned)
    rows = {
        image.id: row
        for row, image in enumerate(images)
        if job.dataset.missing != "skip" or aligned.is_predicted[row]
    }
    if not rows:
        raise input_error(job.source(model).path, "has no sample to score", "add its predictions.")
    warnings = [*aligned.warnings, *warnings, *overlap_doubts(aligned)]
    return PairedImages(aligned, rows, missing, warnings)


def _aligned(job: Job, model: str, source: Source) -> Aligned:
    return align(
        truth_of(job),
        annotations_of(job, model, source),
        classes_of(job),
        (job.dataset.truth.path, source.path),
        wants_masks=scores_masks(job.dataset),
    )


def _out_of_fold(job: Job, model: str) -> Aligned:
    assert job.out_of_fold
    ids, parts = [image.id for image in truth_of(job).header.images], []

    def find(source: Source) -> dict[str, int]:
        parts.append(_aligned(job, model, source))
        return {ids[row]: len(parts) - 1 for row in np.flatnonzero(parts[-1].is_predicted)}

    part_of = job.out_of_fold.choose(model, find, _MAY_LACK)
    return merged(parts, np.array([part_of.get(sample_id, -1) for sample_id in ids]))


def _check_missing(job: Job, model: str, aligned: Aligned) -> tuple[int, list[str]]:
    """How many images have no prediction, and warnings.

    Detectors write nothing for an image in which they found nothing, but they always write a map,
    and in memory they give a dictionary.
    """
    images = truth_of(job).header.images
    absent = [images[row] for row in np.flatnonzero(~aligned.is_predicted)]
    if job.dataset.missing != "error" or not absent:
        return len(absent), []
    if aligned.header.format in ("id-maps", "dictionaries"):
        remedy = "add the predictions, or choose --missing empty or --missing skip."
        cause = f"has no prediction in {job.source(model).path}"
        refuse(Problem(image.file or f"image {image.id}", cause, remedy) for image in absent)
    if aligned.header.format == "coco-results" and 2 * len(absent) < len(images):
        return 0, []
    warning = (
        f"{len(absent):,} of {len(images):,} images are not in the predictions, and count as "
        f"having no detections: {some_names([image.id for image in absent])}. "
        "--missing skip leaves them out."
    )
    return len(absent), [warning]


def overlap_doubts(aligned: Aligned) -> Iterator[str]:
    found, agreeing = sampled_agreement(aligned.truth, aligned.prediction)
    if found >= _TELLING_COUNT and 2 * agreeing < found:
        yield (
            f"Of {found:,} sampled true objects that a detection fits, only {agreeing:,} have its "
            "class, so the two sides may number their classes differently. --classes names the "
            "predictions' numbers."
        )
    sizes = np.diff([aligned.truth.offsets, aligned.prediction.offsets])
    if not found and sizes[:, sizes.all(0)].sum(1).min() >= _TELLING_COUNT:
        yield "No sampled detection fits any true object. Check the box format and the scale."
