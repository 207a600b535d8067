"""The client's half of count: it brings a model's tables up to date, and makes its scorer."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from ioulab.array_types import Indices
from ioulab.conventions.label_maps import LabelMapScorer, take_overview
from ioulab.conventions.roster import Partition
from ioulab.conventions.sequences import Frames
from ioulab.document import MissingAs
from ioulab.errors import InputError, Problem, refuse
from ioulab.job.job import TRUTH, Job, remembered
from ioulab.job.samples import roster_of, sample_info
from ioulab.labels.mistakes import likely_mistakes
from ioulab.labels.space import LabelSpace
from ioulab.measures import LabelPairs, Measure, Setup, requested_measures
from ioulab.readers.metadata import ZERO_NO_DATA
from ioulab.store.masks import find_stored, values_in
from ioulab.tasks.counted import Counted
from ioulab.tasks.label_maps.counting import CountedShard
from ioulab.tasks.label_maps.ingest import ingest, with_repair
from ioulab.tasks.label_maps.inspector import MaskInspector
from ioulab.tasks.label_maps.labels import label_space, undeclared_values
from ioulab.tasks.label_maps.pairing import Paired, pair_with_truth
from ioulab.tasks.label_maps.pairs import PairedShard
from ioulab.tasks.label_maps.tables import update_table
from ioulab.tasks.shards import shards_for_scoring

_MISSING_AS: dict[str, MissingAs | None] = {
    "error": None,
    "empty": "empty",
    "skip": "left out",
    "worst": "the worst",
}


@remembered
def count(job: Job, model: str) -> Counted:
    return with_repair(job, lambda: _count(job, model))


def _count(job: Job, model: str) -> Counted:
    paired = pair_with_truth(job, model)
    pairs = update_table(job, model, LabelPairs(), paired)
    space, strays = _checked_space(job, model, paired, pairs.outcomes)
    tables = {LabelPairs.name: pairs.publish(job)}
    overview = take_overview(space, shards_for_scoring(job, model, tables))
    mistakes = likely_mistakes(
        overview.pooled, space, job.dataset, ids_agree=not job.dataset.proposals
    )
    # Undeclared values are refused only now, when the counts can suggest their cause.
    stopping = [mistake for mistake in mistakes if mistake.fatal or strays]
    refuse([*(Problem(model, m.message, m.remedy) for m in stopping), *strays])
    measures = further_measures(job, space, pairs.outcomes)
    for measure in measures:
        tables[measure.name] = update_table(job, model, measure, paired).publish(job)
    shards = shards_for_scoring(job, model, tables)
    scorer = LabelMapScorer(
        paired.sample_ids,
        roster_of(job, paired.sample_ids)[0].groups,
        space,
        shards,
        job.config.conventions,
        overview=overview if len(tables) == 1 else None,
        measures=measures,
        headline=job.dataset.headline,
        forfeits=job.dataset.missing == "worst",
        frames=_frames(job, space, paired.sample_ids),
    )
    truth, notes = ingest(job, TRUTH), _folded_notes(pairs.outcomes, space)
    return Counted(
        scorer,
        space.names,
        space.colours,
        truth.digest,
        ingest(job, model).digest,
        paired.missing,
        sum(outcome.facts["resized"] for outcome in pairs.outcomes),
        [*paired.warnings, *notes, *space.warnings, *map(str, mistakes)],
        MaskInspector(job, model, scorer, space.names, space, shards),
        is_in_natural_order=True,
        missing_as=_MISSING_AS[job.dataset.missing],
    )


def _frames(job: Job, space: LabelSpace, scored_ids: Sequence[str]) -> Frames | None:
    """A video's first and last frame stay those of its truth, even if they are skipped."""
    truth = ingest(job, TRUTH)
    ids = truth.stored_ids
    if len(ids) == len(scored_ids):
        return None
    try:
        groups = Partition.of(sample_info(job, ids).groups)
    except InputError:  # only the scored samples need to have a group
        return None

    def greatest_classes(positions: Indices) -> list[int]:
        masks = find_stored(truth.store, [ids[at] for at in positions])
        return [space.truth.classes(values_in([masks[ids[at]]])).max() for at in positions]

    is_scored = np.fromiter(map(set(scored_ids).__contains__, ids), bool)
    return Frames.of_some(groups.codes, is_scored, greatest_classes)


def _checked_space(
    job: Job, model: str, paired: Paired, outcomes: Sequence[CountedShard]
) -> tuple[LabelSpace, list[Problem]]:
    """The classes and the files with undeclared values; or else an error with every fault."""
    problems = [*paired.problems, *(fault for outcome in outcomes for fault in outcome.problems)]
    if not paired.shards:
        refuse(problems or [Problem(model, "has no sample to score", "add its predictions.")])
    true_values = ingest(job, TRUTH).values
    predicted = sorted({value for shard in outcomes for value in shard.facts["predicted values"]})
    try:
        space = label_space(job, true_values, model, predicted)
    except InputError as error:
        raise InputError(*problems, *error.problems) from None
    strays = []
    sides = ((space.truth, true_values), (space.prediction, predicted))
    has_strays = any(
        labels.undeclared(np.array(values, np.int64)).any() for labels, values in sides
    )
    if has_strays and not job.dataset.allow_strays:
        searches = [functools.partial(_files_with_strays, shard, space) for shard in paired.shards]
        found = job.runner.map(f"find strays {model}", searches)
        by_side = zip(*found, strict=True)  # the truth's files are listed first
        strays = [problem for side in by_side for of_shard in side for problem in of_shard]
    if problems:
        refuse([*problems, *strays])
    return space, strays


def _files_with_strays(shard: PairedShard, space: LabelSpace) -> tuple[list[Problem], ...]:
    pairs = shard.pairs().values()
    return (
        list(undeclared_values([pair.truth for pair in pairs], space.truth)),
        list(undeclared_values([p.prediction for p in pairs if p.prediction], space.prediction)),
    )


def further_measures(job: Job, space: LabelSpace, pairs: Sequence[CountedShard]) -> list[Measure]:
    """What is counted besides the label pairs, whose shards tell what the masks are like."""
    facts = [shard.facts for shard in pairs]
    setup = Setup(
        job.dataset,
        space,
        {unit: file for known in facts[::-1] for unit, file in known.get("units", {}).items()},
        frozenset(axes for known in facts for axes in known.get("dimensions", ())),
    )
    return requested_measures(setup)


def _folded_notes(outcomes: Sequence[CountedShard], space: LabelSpace) -> Iterator[str]:
    """Each of the readers' warnings once, with the first file that it concerns."""
    counts: dict[str, int] = {}
    first: dict[str, str] = {}
    for note, files, example in (row for outcome in outcomes for row in outcome.facts["notes"]):
        counts[note] = counts.get(note, 0) + files
        first.setdefault(note, example)
    if space.ignores_zero:
        counts.pop(ZERO_NO_DATA, None)
    for note, files in counts.items():
        others = f", like {files - 1:,} other file{'s' * (files > 2)}," if files > 1 else ""
        yield f"{first[note]}{others} {note}"
