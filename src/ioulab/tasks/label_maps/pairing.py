"""The client's half of pairing: it pairs samples by name, and notes their store positions."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ioulab.array_types import Flags
from ioulab.conventions.roster import Codes
from ioulab.counting.tables import offsets_of
from ioulab.errors import Problem
from ioulab.job.job import INSTANCES, TRUTH, Job, Side, remembered
from ioulab.phrases import some_names
from ioulab.readers.maps.grid import map_grid
from ioulab.readers.pairing import Pairing, pair_samples
from ioulab.store.manifests import Manifest
from ioulab.store.masks import find_stored, read_all
from ioulab.tasks.label_maps.ingest import ingest
from ioulab.tasks.label_maps.ingested import Ingested
from ioulab.tasks.label_maps.pairs import PairedShard, Partners
from ioulab.tasks.label_maps.placing import has_data
from ioulab.tasks.label_maps.vetting import invalid_predictions

_MOST_INVALID_NAMED = 10
_TILES_HINT = " To score tiles against one scene, declare 'align: truth' (--align truth)."


@dataclass(frozen=True)
class SidePairing:
    """How the truth's samples pair with those of another side."""

    partners: Codes  # for each stored truth, the position of the other's mask, or -1
    missing: Sequence[str] = ()
    problems: Sequence[Problem] = ()
    warnings: Sequence[str] = ()
    unreadable: Mapping[str, Sequence[Problem]] = field(default_factory=dict)  # by the truth's id
    is_hopeless: bool = False  # no names pair at all, so to list the missing would be noise

    @property
    def all_problems(self) -> list[Problem]:
        return [*self.problems, *itertools.chain(*self.unreadable.values())]


@dataclass(frozen=True)
class Paired:
    sample_ids: Sequence[str]  # those to score
    shards: Sequence[PairedShard]
    missing: int
    problems: Sequence[Problem]  # all that is wrong with the names, and the unreadable files
    warnings: Sequence[str]

    @property
    def spans(self) -> list[range]:
        """Each shard's part of `sample_ids`."""
        starts = offsets_of([shard.samples for shard in self.shards]).tolist()
        return [range(*ends) for ends in itertools.pairwise(starts)]


@remembered
def pair_with_truth(job: Job, model: str, keeps_uncovered: bool = False) -> Paired:
    """Under `align`, a truth without any predicted data is left out unless `keeps_uncovered`."""
    truth, predictions = ingest(job, TRUTH), ingest(job, model)
    matched = match(job, model)
    if job.dataset.missing == "worst":
        matched = _without_invalid(job, model, matched)
    problems = [*matched.all_problems, *(p for faults in truth.unreadable.values() for p in faults)]
    if job.dataset.missing == "error" and not matched.is_hopeless:
        problems += _missing_predictions(job, model, matched.missing)
    sides = [(predictions.store, matched.partners)]
    if job.dataset.instances:
        instances = match(job, INSTANCES)
        cause = f"has no instance map in {job.dataset.instances.path}"
        problems += [
            *instances.all_problems,
            *(Problem(s, cause, "add it.") for s in instances.missing),
        ]
        sides.append((ingest(job, INSTANCES).store, instances.partners))
    is_scored = (matched.partners >= 0) | (job.dataset.missing != "skip")
    if job.dataset.align and not keeps_uncovered:
        is_covered = np.append(has_data(predictions.store), True)  # -1: no prediction
        is_scored &= is_covered[matched.partners]
        if not (problems or is_scored.any()):
            cause = "has no data on any ground that the truth covers"
            problems.append(Problem(job.source(model).path, cause, "check its no-data value."))
    ids = truth.stored_ids
    warnings = [
        *matched.warnings,
        *(note for side in (truth, predictions) for note in side.store.facts.get("notes", ())),
        *_unsettled(truth, "truths"),
        *_unsettled(predictions, "files"),
    ]
    return Paired(
        ids if is_scored.all() else list(itertools.compress(ids, is_scored)),
        list(_paired_shards(truth.store, is_scored, sides)),
        len(matched.missing),
        problems,
        warnings,
    )


def match(job: Job, side: Side) -> SidePairing:
    """Pair that side with the truth. An unreadable file is a fault only if it has a truth."""
    truth, other = ingest(job, TRUTH), ingest(job, side)
    if truth.stored_ids == other.stored_ids and not (truth.unreadable or other.unreadable):
        return SidePairing(np.arange(len(truth.stored_ids), dtype=np.int32))
    if _is_one_file(job, TRUTH) and _is_one_file(job, side):
        pairing = Pairing({truth.sample_ids[0]: other.sample_ids[0]}, [], [], [], [])
    else:
        pairing = pair_samples(truth.sample_ids, other.sample_ids)
    position: dict[str | None, int] = {
        sample_id: at for at, sample_id in enumerate(other.stored_ids)
    }
    partners = [position.get(pairing.matches.get(true_id), -1) for true_id in truth.stored_ids]
    place = job.source(side).path
    is_hopeless = bool(pairing.problems) and not pairing.matches
    hint = _TILES_HINT if is_hopeless and _may_be_tiles_and_scene(truth, other) else ""
    problems = [
        Problem(f"{place}: {p.subject}", p.cause, p.remedy + hint) for p in pairing.problems
    ]
    unreadable = {
        true_id: other.unreadable[other_id]
        for true_id, other_id in pairing.matches.items()
        if other_id in other.unreadable
    }
    return SidePairing(
        np.array(partners, np.int32),
        pairing.missing,
        problems,
        pairing.warnings,
        unreadable,
        is_hopeless,
    )


def _may_be_tiles_and_scene(*sides: Ingested) -> bool:
    scenes = (read_all(side.store).values() for side in sides if len(side.stored_ids) == 1)
    return any(map_grid(scene.grid) for (scene,) in scenes)


def _without_invalid(job: Job, model: str, matched: SidePairing) -> SidePairing:
    """The predictions that cannot be scored become missing ones, each with a warning."""
    truth = ingest(job, TRUTH)
    sides = [(ingest(job, model).store, matched.partners)]
    shards = list(_paired_shards(truth.store, matched.partners >= 0, sides))
    faults = {sample_id: problems[0] for sample_id, problems in matched.unreadable.items()}
    faults |= invalid_predictions(job, model, shards)
    warnings = [
        f"{fault.subject} is invalid, so is scored as the worst: it {fault.cause}."
        for fault in itertools.islice(faults.values(), _MOST_INVALID_NAMED)
    ]
    if others := list(faults)[_MOST_INVALID_NAMED:]:
        warnings.append(f"So are {len(others):,} more predictions: {some_names(others)}.")
    is_invalid = np.fromiter(map(faults.__contains__, truth.stored_ids), bool)
    return replace(
        matched,
        partners=np.where(is_invalid, -1, matched.partners).astype(np.int32),
        missing=[*matched.missing, *faults],
        warnings=[*matched.warnings, *warnings],
        unreadable={},
    )


def _paired_shards(
    truth: Manifest, is_scored: Flags, sides: Sequence[tuple[Manifest, Codes]]
) -> Iterator[PairedShard]:
    for shard, (start, stop) in zip(truth.shards, itertools.pairwise(truth.starts), strict=True):
        chosen = np.flatnonzero(is_scored[start:stop]).astype(np.int32)
        if len(chosen):
            others = (Partners.at(store, partners[start + chosen]) for store, partners in sides)
            truths = Partners(truth.location, (shard.name,), chosen)
            yield PairedShard(truths, *others)


def _is_one_file(job: Job, side: Side) -> bool:
    ingested = ingest(job, side)
    if len(ingested.sample_ids) != 1:
        return False
    files = [mask.file for mask in read_all(ingested.store).values()]
    files += [problems[0].subject for problems in ingested.unreadable.values()]
    return files == [job.source(side).path] or (side in job.arrays and ingested.sample_ids == ["0"])


def _missing_predictions(job: Job, model: str, sample_ids: Sequence[str]) -> Iterator[Problem]:
    truths = find_stored(ingest(job, TRUTH).store, sample_ids) if sample_ids else {}
    for sample_id in sample_ids:
        yield Problem(
            truths[sample_id].file if sample_id in truths else sample_id,
            f"has no prediction in {job.source(model).path}",
            "add the predictions, or choose --missing empty (score them as wrong), "
            "--missing worst (as a challenge does) or --missing skip (leave them out).",
        )


def _unsettled(ingested: Ingested, what: str) -> Iterator[str]:
    if ids := sorted(ingested.unsettled):
        yield (
            f"{len(ids):,} {what} may still be being written, so their new content is left for "
            f"the next run: {some_names(ids)}."
        )
