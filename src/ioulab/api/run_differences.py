"""What differs between two runs besides the predictions, in sentences."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel

from ioulab.config.project import DISPLAY_KEYS, Dataset, Model
from ioulab.config.source import Source
from ioulab.job.job import Job
from ioulab.phrases import some_names
from ioulab.pipeline.tasks import task_of

Documents = Sequence[Mapping[str, Any]]

# Settings that cannot change a score: what is only shown, and where the inputs came from.
_HARMLESS: dict[type[BaseModel] | None, set[str]] = {
    Dataset: {"models", "splits", *DISPLAY_KEYS},
    Source: {"path", "sizes"},
    Model: {"path", "sizes", "command", "workdir", "timeout"},
}


def differing_truths(documents: Documents, jobs: Sequence[Job | None]) -> list[str]:
    """Warnings about the runs' truths: their classes, their labels and their sets of samples."""
    sentences = []
    before, after = (set(document["classes"]["names"]) for document in documents)
    if before != after:
        only = (some_names(sorted(names)) or "none" for names in (before - after, after - before))
        sentences.append(
            "The classes differ, so the means are over different things. Only in the first run: "
            "{}. Only in the second: {}.".format(*only)
        )
    digests = [
        document.get("provenance", {}).get("inputs", {}).get("truth") for document in documents
    ]
    consequence = "so a difference need not come from the models"
    if None in digests:
        return [*sentences, f"Nothing records whether the truths are the same, {consequence}."]
    if digests[0] == digests[1]:
        return sentences
    if not all(jobs):
        return [*sentences, f"The truths differ, {consequence}."]
    old, new = (task_of(job).truth_digests() for job in jobs if job)
    shared = [sample for sample in new if sample in old]
    if changed := [sample for sample in shared if old[sample] != new[sample]]:
        sentences.append(
            f"The truths differ in {len(changed):,} of {len(shared):,} shared samples "
            f"({some_names(changed)}), {consequence}."
        )
    if old.keys() != new.keys():
        sentences.append(
            f"The truths have different samples: {len(old) - len(shared):,} only in the first "
            f"run, and {len(new) - len(shared):,} only in the second."
        )
    return sentences


def differing_settings(documents: Documents, pairs: Sequence[tuple[str, str]]) -> list[str]:
    changes: dict[str, None] = {}
    for models in pairs:
        before, after = (dict(_settings(d, m)) for d, m in zip(documents, models, strict=True))
        for key in {**before, **after}:
            if before.get(key) != after.get(key):
                old, new = before.get(key, "unset"), after.get(key, "unset")
                changes[f"{key} is {old} and then {new}"] = None
    return [f"The settings differ: {'; '.join(changes)}."] if changes else []


def _settings(document: Mapping[str, Any], model: str) -> Iterator[tuple[str, str]]:
    provenance = document.get("provenance", {})
    config = provenance.get("config", {})
    yield from _flattened(config, Dataset, "")
    yield from _flattened(config.get("models", {}).get(model, {}), Model, "the model's ")
    yield from _flattened(provenance.get("conventions", {}), None, "conventions.")
    if version := provenance.get("versions", {}).get("ioulab"):
        yield "ioulab's version", version


def _flattened(
    settings: Mapping[str, Any], kind: type[BaseModel] | None, prefix: str
) -> Iterator[tuple[str, str]]:
    """Dotted keys with their values, less those that only spell out a default."""
    for key, value in settings.items():
        field = kind.model_fields.get(key) if kind else None
        default = field.get_default(call_default_factory=True) if field else None
        is_default = value == (list(default) if isinstance(default, tuple) else default)
        if is_default or key in _HARMLESS.get(kind, ()):
            continue
        if field and Source in (field.annotation, *get_args(field.annotation)):
            yield from _flattened(value, Source, f"{prefix}{key}.")
        elif isinstance(value, Mapping) and (value or default is not None):
            inner = type(default) if isinstance(default, BaseModel) else None
            yield from _flattened(value, inner, f"{prefix}{key}.")
        else:
            yield prefix + key, "on" if value == {} else json.dumps(value, ensure_ascii=False)
