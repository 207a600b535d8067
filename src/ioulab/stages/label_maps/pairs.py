"""Pair a model's masks with the truth, and find all that forbids counting them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ioulab.counting.encode import encode
from ioulab.counting.runs import NO_PREDICTION, Runs
from ioulab.errors import InputError, Problem, refuse
from ioulab.labels.space import LabelSpace
from ioulab.phrases import some_names
from ioulab.readers.mismatches import axis_doubts, mismatches
from ioulab.readers.pairing import Pairing, pair_samples
from ioulab.stages.job import INSTANCES, TRUTH, Job, Side, remembered
from ioulab.stages.label_maps.labels import label_space, undeclared_values
from ioulab.stages.label_maps.stores import Ingested, ingest
from ioulab.store.masks import StoredMask
from ioulab.store.parts import PartReader


class Pair(NamedTuple):
    """The stored masks of one sample."""

    truth: StoredMask
    prediction: StoredMask | None
    instances: StoredMask | None = None

    @property
    def is_resized(self) -> bool:
        return self.prediction is not None and self.prediction.shape != self.truth.shape

    def read_prediction(self, parts: PartReader, start: int, stop: int) -> Runs:
        """Those rows of the prediction, on the grid of the truth."""
        shape = self.truth.shape
        if self.prediction is None:
            return Runs.filled((stop - start, *shape[1:]), NO_PREDICTION)
        if not self.is_resized:
            return self.prediction.read(parts, start, stop)
        # Each pixel takes the value under its centre.
        rows, *others = (
            (2 * np.arange(wanted) + 1) * given // (2 * wanted)
            for given, wanted in zip(self.prediction.shape, shape, strict=True)
        )
        window = self.prediction.read(parts, int(rows[start]), int(rows[stop - 1]) + 1)
        return encode(window.sampled([rows[start:stop] - rows[start], *others]))


@dataclass(frozen=True)
class Paired:
    pairs: dict[str, Pair]
    space: LabelSpace
    missing: int
    warnings: list[str]
    strays: list[Problem]  # left for after counting, when the counts can suggest their cause


@remembered
def pair_with_truth(job: Job, model: str) -> Paired:
    """The pairs to count, or an error that lists every fault of the files."""
    truth, predictions = ingest(job, TRUTH), ingest(job, model)
    pairing, matched, problems = _match(job, model)
    problems += [problem for faults in truth.unreadable.values() for problem in faults]
    if pairing.matches or not pairing.problems:
        problems += _missing_predictions(job, model, pairing.missing)
    instances: dict[str, StoredMask] = {}
    if job.dataset.instances:
        with_instances, instances, instance_problems = _match(job, INSTANCES)
        problems += instance_problems
        cause = f"has no instance map in {job.dataset.instances.path}"
        problems += [Problem(id_, cause, "add it.") for id_ in with_instances.missing]
    pairs = {
        sample_id: Pair(mask, matched.get(sample_id), instances.get(sample_id))
        for sample_id, mask in truth.store.masks.items()
        if sample_id in matched or job.dataset.missing != "skip"
    }
    problems += [problem for pair in pairs.values() for problem in _mismatches(job, pair)]
    if not pairs:
        refuse(problems or [Problem(model, "has no sample to score", "add its predictions.")])
    try:
        space = label_space(job, model, matched.values())
    except InputError as error:
        raise InputError(*problems, *error.problems) from None
    strays = [
        *undeclared_values(job, [pair.truth for pair in pairs.values()], space.truth),
        *undeclared_values(job, list(matched.values()), space.prediction),
    ]
    if problems:
        refuse([*problems, *strays])
    warnings = [*pairing.warnings, *_unsettled(truth, "truths"), *_unsettled(predictions, "files")]
    for side in (TRUTH, model):
        masks = ingest(job, side).store.masks.values()
        warnings += job.memo.get(("notes", side), ())
        warnings += [f"{mask.file} {note}" for mask in masks for note in mask.notes]
    warnings += [
        f"{prediction.file} {doubt}"
        for true, prediction, _ in pairs.values()
        if prediction is not None
        for doubt in axis_doubts(true, prediction)
    ]
    return Paired(pairs, space, len(pairing.missing), warnings, strays)


def _match(job: Job, side: Side) -> tuple[Pairing, dict[str, StoredMask], list[Problem]]:
    """A side's masks by the id of their truth. Files without a truth need not be readable."""
    truth, other = ingest(job, TRUTH), ingest(job, side)
    if _is_one_file(job, TRUTH) and _is_one_file(job, side):
        pairing = Pairing({truth.sample_ids[0]: other.sample_ids[0]}, [], [], [], [])
    else:
        pairing = pair_samples(truth.sample_ids, other.sample_ids)
    masks = other.store.masks
    matched = {own: masks[id_] for own, id_ in pairing.matches.items() if id_ in masks}
    place = job.source(side).path
    problems = [Problem(f"{place}: {p.subject}", p.cause, p.remedy) for p in pairing.problems]
    problems += [p for id_ in pairing.matches.values() for p in other.unreadable.get(id_, ())]
    return pairing, matched, problems


def _is_one_file(job: Job, side: Side) -> bool:
    ingested = ingest(job, side)
    files = [mask.file for mask in ingested.store.masks.values()]
    files += [problems[0].subject for problems in ingested.unreadable.values()]
    return files == [job.source(side).path] or (side in job.arrays and ingested.sample_ids == ["0"])


def _missing_predictions(job: Job, model: str, sample_ids: list[str]) -> Iterator[Problem]:
    if job.dataset.missing != "error":
        return
    truths = ingest(job, TRUTH).store.masks
    for sample_id in sample_ids:
        yield Problem(
            truths[sample_id].file if sample_id in truths else sample_id,
            f"has no prediction in {job.source(model).path}",
            "add the predictions, or choose --missing empty (score them as wrong) or "
            "--missing skip (leave them out).",
        )


def _mismatches(job: Job, pair: Pair) -> Iterator[Problem]:
    for other in filter(None, (pair.prediction, pair.instances)):
        resize = other is pair.prediction and job.dataset.resize is not None
        yield from mismatches(pair.truth, other, resize)


def _unsettled(ingested: Ingested, what: str) -> Iterator[str]:
    if ids := sorted(ingested.unsettled):
        yield (
            f"{len(ids):,} {what} may still be being written, so their new content is left for "
            f"the next run: {some_names(ids)}."
        )
