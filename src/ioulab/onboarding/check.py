"""Look at a dataset before a long run: every name, and the pixels of a spread of the files."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from ioulab.config.project import Config
from ioulab.conventions.summary import merge_warnings
from ioulab.counting.runs import NO_PREDICTION
from ioulab.counting.tables import SampleTable
from ioulab.errors import InputError, Problem, refuse
from ioulab.job.job import INSTANCES, TRUTH, Job, Side
from ioulab.job.samples import sample_info
from ioulab.labels.mistakes import likely_mistakes
from ioulab.labels.space import describe_raw
from ioulab.phrases import some_names
from ioulab.pipeline.run import single_job
from ioulab.pipeline.tasks import task_of
from ioulab.readers.files import SourceFile, split_extension
from ioulab.readers.layouts.listing import list_masks
from ioulab.readers.pairing import pair_samples
from ioulab.readers.survey import palette_clash, spread
from ioulab.scales import Scale
from ioulab.store.masks import histograms_of, values_in
from ioulab.tasks.label_maps.labels import label_space
from ioulab.tasks.label_maps.task import LabelMapTask
from ioulab.tasks.registry import reads_label_maps

_Files = Mapping[str, SourceFile]


@dataclass
class Checkup:
    """What a check saw in one dataset."""

    facts: dict[str, str] = field(default_factory=dict)  # by subject
    warnings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # these would stop an evaluation
    scales: dict[str, Scale] = field(default_factory=dict)  # of the scores, once a model is counted

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems = list(dict.fromkeys([*self.problems, *error.problems]))


@contextmanager
def scratch_job(config: Config, name: str) -> Iterator[Job]:
    """A job on this machine that leaves the dataset's real stores and results alone."""
    alone = Config.model_construct(
        datasets={name: config.datasets[name]}, conventions=config.conventions
    )
    with single_job(alone) as job:
        yield job


def check_dataset(config: Config, name: str, most: int | None) -> Checkup:
    """Run the checks of a real evaluation on at most `most` samples of each model, or on all."""
    checkup, warnings = Checkup(warnings=list(config.datasets[name].warnings)), {}
    with scratch_job(config, name) as job, checkup.noting_problems():
        truths = _files_of(job, TRUTH, checkup.warnings) if reads_label_maps(job.dataset) else None
        models = job.dataset.models
        waiting = [model for model in models if models[model].command or models[model].split]
        for model in (model for model in models if model not in waiting):
            with checkup.noting_problems():
                warnings[model] = _check_model(job, model, truths, most, checkup)
        if len(waiting) == len(models):
            _check_truth(job, truths, most, checkup)
        for model in waiting:
            command = "`ioulab run` or `refresh`" if models[model].split else "`ioulab refresh`"
            checkup.facts[f"model {model}"] = f"not checked until {command}"
    if classes := checkup.facts.pop("classes", None):
        checkup.facts["classes"] = classes  # below all the models
    # A note on the truth comes back with each model that was counted against it.
    unsaid = {m: [w for w in warnings[m] if w not in checkup.warnings] for m in warnings}
    checkup.warnings = list(dict.fromkeys([*merge_warnings(unsaid), *checkup.warnings]))
    return checkup


def with_files(job: Job, files: Mapping[Side, _Files]) -> Job:
    """The same job on chosen files only."""
    return replace(job, arrays=files, memo={})


def _files_of(job: Job, side: Side, warnings: list[str]) -> _Files:
    """A side's masks. What the listing has to say is added to `warnings`."""
    source, encoding = job.source(side), job.dataset.encoding
    listing = list_masks(source, instances=side is INSTANCES, encoding=encoding)
    warnings += listing.notes
    return {sample_id: entry.examine() for sample_id, entry in listing.entries.items()}


def _check_model(
    job: Job, model: str, truths: _Files | None, most: int | None, checkup: Checkup
) -> list[str]:
    warnings: list[str] = []
    if truths is not None:
        files: dict[Side, _Files] = {TRUTH: truths, model: _files_of(job, model, warnings)}
        # Tiles pair by place, so no choice of names would keep the pairs whole.
        has_tiles = "tiles" in (job.dataset.truth.layout, job.source(model).layout)
        if most is not None and len(truths) > most and not has_tiles:
            job, of_pairing = _subsampled(job, model, files, most, checkup)
            warnings += of_pairing
        for side, listed in files.items():
            _describe(job, side, listed, checkup)
    counted = task_of(job).count(model)
    checkup.facts["classes"] = _count_and_names(list(counted.class_names))
    checkup.scales |= counted.scorer.scales()
    checkup.facts.setdefault(f"model {model}", f"{len(counted.scorer.sample_ids):,} samples")
    warnings += sample_info(job, counted.scorer.sample_ids).warnings
    return [*warnings, *counted.warnings, *counted.scorer.warnings()]


def _subsampled(
    job: Job, model: str, files: Mapping[Side, _Files], most: int, checkup: Checkup
) -> tuple[Job, list[str]]:
    """Pair all the names, and keep a spread of the pairs and of the truths that have none."""
    truths, predictions = files[TRUTH], files[model]
    pairing = pair_samples(truths, predictions)
    place = job.source(model).path
    refuse(Problem(f"{place}: {p.subject}", p.cause, p.remedy) for p in pairing.problems)
    missing = [] if job.dataset.missing == "skip" else pairing.missing
    if pairing.missing:
        checkup.facts[f"missing from {model}"] = f"{len(pairing.missing):,} of the truths"
    with checkup.noting_problems():
        sample_info(job, [*pairing.matches, *missing])
    paired = spread(list(pairing.matches), most)
    chosen: dict[Side, _Files] = {
        TRUTH: {sample: truths[sample] for sample in [*paired, *spread(missing, most)]},
        model: {sample: predictions[pairing.matches[sample]] for sample in paired},
    }
    if job.dataset.instances:
        maps = _files_of(job, INSTANCES, checkup.warnings)
        matches = pair_samples(truths, maps).matches
        chosen[INSTANCES] = {s: maps[matches[s]] for s in chosen[TRUTH] if s in matches}
    return with_files(job, chosen), list(pairing.warnings)


def _check_truth(job: Job, truths: _Files | None, most: int | None, checkup: Checkup) -> None:
    if truths is not None:
        with checkup.noting_problems():
            checkup.warnings += sample_info(job, list(truths)).warnings
        job = with_files(job, {TRUTH: dict(spread(list(truths.items()), most or len(truths)))})
        _describe(job, TRUTH, truths, checkup)
    census = task_of(job).truth_classes()
    checkup.facts.setdefault("truth", f"{len(census.sample_ids):,} samples")
    checkup.facts["classes"] = _count_and_names(list(census.class_names))
    if truths is not None:
        masks = LabelMapTask(job).masks(TRUTH).values()
        space, seen = label_space(job, values_in(masks)), histograms_of(masks)
        nothing = np.full_like(seen["value"], NO_PREDICTION)
        columns = {"truth": seen["value"], "prediction": nothing, "count": seen["pixels"]}
        mistakes = likely_mistakes(SampleTable(seen.offsets, columns), space, job.dataset)
        refuse(Problem(job.dataset.truth.path, m.message, m.remedy) for m in mistakes if m.fatal)
        checkup.warnings += [*space.warnings, *map(str, mistakes)]


def _describe(job: Job, side: Side, files: _Files, checkup: Checkup) -> None:
    subject = f"model {side}" if isinstance(side, str) else side.value
    masks = LabelMapTask(job).masks(side)
    kinds = sorted({split_extension(file.name)[1].lower() for file in files.values()})
    parts = [f"{len(files):,} {'/'.join(kinds)} file{'s' * (len(files) > 1)}"]
    by_place = {str(file): file for file in files.values()}
    of_one_file = [mask for mask in masks.values() if mask.file in by_place]  # unlike a mosaic
    if len(of_one_file) == len(masks) < len(files):
        parts[0] += f", {len(masks):,} of them read"
    if masks:
        shapes = Counter(" × ".join(map(str, mask.shape)) for mask in masks.values())
        parts.append(f"size {some_names([shape for shape, _ in shapes.most_common()])}")
        parts.append(f"values {some_names(list(map(describe_raw, values_in(masks.values()))), 12)}")
    checkup.facts.setdefault(subject, "; ".join(parts))
    used = {by_place[mask.file]: mask.histogram[:, 0].tolist() for mask in of_one_file}
    if job.source(side).channels is None and (clash := palette_clash(used)):
        checkup.warnings.append(
            f"The palettes of the {subject} differ from file to file, and their indices are what "
            f"is scored: {clash}. To fix: if the colours are the labels, declare "
            "'channels: colours' for this source."
        )


def _count_and_names(names: list[str]) -> str:
    return f"{len(names):,}: {some_names(names, 12)}"
