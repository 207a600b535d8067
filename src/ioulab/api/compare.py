"""`ioulab.compare`."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ioulab.api.reopen import check_models, reopened
from ioulab.api.run_differences import differing_settings, differing_truths
from ioulab.conventions.changes import paired_changes, sample_changes, stated_changes
from ioulab.conventions.uncertainty import Bootstrap
from ioulab.errors import InputError, input_error
from ioulab.job.job import Job
from ioulab.job.samples import roster_of
from ioulab.ordering import in_natural_order
from ioulab.phrases import some_names
from ioulab.report.changes.page import PICTURED_SAMPLES, ChangePictures
from ioulab.report.pictures.picture import Framing, Overlay
from ioulab.results import Comparison, Results
from ioulab.store.folder import write_file
from ioulab.tasks.counted import Counted
from ioulab.tasks.inspector import Shot

PathOrText = str | os.PathLike[str]

FORMAT = 1
PAGE_FILE = "comparison.html"


@dataclass(frozen=True)
class _Run:
    results: Results
    job: Job | None = None  # None, like `counted`, if the run's stores are gone
    counted: Mapping[str, Counted] | None = None

    @property
    def document(self) -> Mapping[str, Any]:
        return self.results.document

    def figures(self, model: str) -> Mapping[str, Any]:
        """Each sample's id and scores, from the counts if they are at hand. Empty if unknown."""
        if not self.counted:
            return self.results.per_sample.get(model, {})
        scorer = self.counted[model].scorer
        return {"id": scorer.sample_ids, **scorer.per_sample()}


def compare(
    first: PathOrText | Results,
    second: PathOrText | Results,
    *,
    models: str | Sequence[str] = (),
    out: PathOrText | None = None,
    images: PathOrText | None = None,
) -> Comparison:
    """What changed from one saved run to another. Every difference is the second less the first.

    Args:
        first: An output folder, its results.json, or the `Results` of a run that had an `out`.
        second: The same, and perhaps the same run.
        models: One name that both runs have, or the first run's model and the second's. By default
            each run's only model, or else every model that they share.
        out: A folder for comparison.html, comparison.json and comparison.csv, or an HTML file.
        images: The photographs, in place of those that the runs had.

    Raises:
        InputError: If a run cannot be read, or the two have nothing in common.

    >>> import ioulab
    >>> before = ioulab.evaluate([0, 0, 1, 1], [0, 1, 1, 0], classes=2, out="before")
    >>> after = ioulab.evaluate([0, 0, 1, 1], [0, 0, 1, 1], classes=2, out="after")
    >>> ioulab.compare(before, after).differences["prediction"]["pixel-accuracy"]
    0.5
    """
    loaded = [run if isinstance(run, Results) else Results.load(run) for run in (first, second)]
    names = _names(loaded)
    if (tasks := [run.document["task"] for run in loaded])[0] != tasks[1]:
        cause = f"are of the tasks {tasks[0]} and {tasks[1]}, whose scores mean different things"
        raise input_error(" and ".join(names), cause, "compare two runs of one task.")
    pairs = _pair_models(loaded, names, [models] if isinstance(models, str) else models)
    with _opened(loaded, pairs, images) as runs:
        compared = [_compare_pair(runs, names, pair) for pair in pairs]
        pictures = [_pictures(runs, pair) for pair in compared]
        truths = differing_truths([run.document for run in runs], [run.job for run in runs])
    settings = differing_settings([run.document for run in runs], pairs)
    gone = [name for name, run in zip(names, runs, strict=True) if not run.counted]
    document = {
        "format": FORMAT,
        "task": tasks[0],
        "runs": names,
        "same_truth": not truths,
        "same_settings": not settings,
        "warnings": [*truths, *settings, *_about_samples(runs, compared), *_about_counts(gone)],
        "uncertainty": runs[1].document["uncertainty"],
        "pairs": compared,
        "descriptions": runs[1].document["descriptions"],
    }
    comparison = Comparison(document, pictures)
    if out is not None:
        _write(comparison, Path(out))
    return comparison


def page_of(out: Path) -> Path:
    return out if out.suffix.lower() == ".html" else out / PAGE_FILE


def _write(comparison: Comparison, out: Path) -> None:
    write_file(page_of(out), comparison.to_html())
    if page_of(out) != out:
        write_file(out / "comparison.json", json.dumps(comparison.document, allow_nan=False) + "\n")
        write_file(out / "comparison.csv", comparison.to_csv())


def _names(runs: Sequence[Results]) -> list[str]:
    """The shortest ends of the folders' paths that tell the runs apart."""
    folders = [run.folder.resolve().parts for run in runs if run.folder]
    for depth in range(1, max(map(len, folders)) + 1) if len(folders) == 2 else ():
        names = [Path(*parts[-depth:]).as_posix() for parts in folders]
        if names[0] != names[1] or folders[0] == folders[1]:
            return names
    return ["first", "second"]


def _pair_models(
    runs: Sequence[Results], names: Sequence[str], chosen: Sequence[str]
) -> list[tuple[str, str]]:
    before, after = (run.document["rankings"]["order"] for run in runs)
    if len(chosen) > 2:
        raise input_error("--model", f"is given {len(chosen)} times", "give it once or twice.")
    if chosen:
        for run, name, model in zip(runs, names, (chosen[0], chosen[-1]), strict=True):
            check_models(name, run.document, [model])
        return [(chosen[0], chosen[-1])]
    if len(before) == len(after) == 1:
        return [(before[0], after[0])]
    if not (shared := [(model, model) for model in after if model in before]):
        found = " and ".join(some_names(models) or "none" for models in (before, after))
        remedy = "choose one of each, as in --model OLD --model NEW."
        raise input_error(" and ".join(names), f"share no model; they have {found}", remedy)
    return shared


@contextlib.contextmanager
def _opened(
    loaded: Sequence[Results], pairs: Sequence[tuple[str, str]], images: PathOrText | None
) -> Iterator[list[_Run]]:
    wanted = [[pair[side] for pair in pairs] for side in (0, 1)]
    folders = [run.folder and run.folder.resolve() for run in loaded]
    is_one_run = folders[0] == folders[1] and loaded[0].document == loaded[1].document
    with contextlib.ExitStack() as stack:

        def opened(run: Results, models: Sequence[str]) -> _Run:
            if not run.folder:
                return _Run(run)
            try:
                return _Run(
                    run, *stack.enter_context(reopened(run.folder, run.document, models, images))
                )
            except InputError:
                return _Run(run)

        if is_one_run:  # its folder can be locked only once
            yield [opened(loaded[0], [*wanted[0], *wanted[1]])] * 2
        else:
            yield list(map(opened, loaded, wanted))


def _compare_pair(
    runs: Sequence[_Run], names: Sequence[str], models: tuple[str, str]
) -> dict[str, Any]:
    sides = list(zip(runs, models, strict=True))
    class_names = [run.document["classes"]["names"] for run in runs]
    scorers = [run.counted[model].scorer for run, model in sides if run.counted]
    figures = [run.figures(model) for run, model in sides]
    ids = [of_model.get("id") for of_model in figures]
    shared = in_natural_order(set(ids[0]) & set(ids[1])) if ids[0] and ids[1] else None
    if shared is not None and not shared:
        examples = " and ".join(some_names(side or []) for side in ids)
        cause = f"have no sample in common; they have {examples}"
        raise input_error(" and ".join(names), cause, "compare two runs on one dataset.")
    if shared and len(scorers) == 2 and (job := runs[1].job):
        scales = scorers[1].scales()
        roster = roster_of(job, shared)[0]
        bootstrap = Bootstrap(roster, np.ones(len(shared), bool), job.config.uncertainty, scales)
        changes = paired_changes(scorers, class_names, bootstrap)
    else:
        changes = stated_changes([run.document["models"][m] for run, m in sides], class_names)
    if not changes.scores:
        raise input_error(" and ".join(names), "have no score in common", "check their warnings.")
    headline, described = runs[1].document["headline"], runs[1].document["descriptions"]
    figure = next((name for name in figures[1] if name != "id" and name in figures[0]), None)
    is_rising = described.get(figure, {}).get("higher_is_better", True)
    return {
        "models": list(models),
        "headline": headline if headline in changes.scores else next(iter(changes.scores)),
        "shared_samples": len(shared) if shared else None,
        **changes._asdict(),
        "samples": sample_changes(figures[0], figures[1], figure, is_rising) if figure else None,
    }


def _pictures(runs: Sequence[_Run], pair: Mapping[str, Any]) -> ChangePictures:
    """The samples that changed most. Both models are shown where the worse of them fails."""
    inspectors = [
        run.counted[model].inspector if run.counted else None
        for run, model in zip(runs, pair["models"], strict=True)
    ]
    pictures: dict[str, Sequence[Overlay]] = {}
    for direction, step in (("worse", -1), ("better", 1)) if pair["samples"] else ():
        worse, better = inspectors[::step]
        ids = [sample["id"] for sample in pair["samples"][direction]["most"][:PICTURED_SAMPLES]]
        if not (worse and better):
            continue
        leading = {s: p for s, p in zip(ids, worse.draw([Shot(s) for s in ids]), strict=True) if p}
        following = better.draw([Shot(s, Framing(view=p.view)) for s, p in leading.items()])
        for (sample, picture), other in zip(leading.items(), following, strict=True):
            if other:
                pictures[sample] = [picture.embedded(), other.embedded()][::step]
    return pictures


def _about_samples(runs: Sequence[_Run], pairs: Sequence[Mapping[str, Any]]) -> list[str]:
    sentences = []
    for pair in pairs:
        sides, shared = zip(runs, pair["models"], strict=True), pair["shared_samples"]
        before, after = (run.document["models"][model]["samples"] for run, model in sides)
        if len({before, after, shared or before}) > 1:
            is_paired = all(run.counted for run in runs)
            used = f"the {shared:,} that they share" if is_paired else "each run's own"
            sentences.append(f"The runs have {before:,} and {after:,} samples. Scored: {used}.")
    return list(dict.fromkeys(sentences))


def _about_counts(gone: Sequence[str]) -> list[str]:
    if not gone:
        return []
    return [
        f"The counts behind {' and '.join(dict.fromkeys(gone))} were not kept, or have changed. "
        "Differences are those of the saved scores, without intervals or pictures."
    ]
