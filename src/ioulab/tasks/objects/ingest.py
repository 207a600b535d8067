"""Ingest: bring a side's store of objects up to date with its files."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ioulab.config.detection import READING_SETTINGS
from ioulab.config.project import Dataset
from ioulab.config.source import Source
from ioulab.digests import digest_texts, versioned
from ioulab.errors import input_error
from ioulab.job.folders import folder_name
from ioulab.job.job import TRUTH, Job, Side, remembered, side_name
from ioulab.job.locks import exclusive
from ioulab.labels.presets import ClassSet
from ioulab.readers.annotations.classes import ObjectClasses, declared_classes, void_labels
from ioulab.readers.annotations.in_memory import annotations_of_held, hold
from ioulab.readers.annotations.model import Annotations, Request
from ioulab.readers.annotations.open_images import list_companions
from ioulab.readers.annotations.sizes import list_sizes
from ioulab.readers.annotations.sources import list_source, read_source
from ioulab.readers.files import SourceFile
from ioulab.store.annotations import KIND
from ioulab.store.manifests import Manifest
from ioulab.tasks.objects.stores import load_annotations, publish_annotations, save_annotations

# Raise this when the same files and settings would give other objects.
VERSION = 2


def fingerprint(job: Job, side: Side) -> str:
    if isinstance(side, str) and job.dataset.models[side].split:
        assert job.out_of_fold
        stamps = job.out_of_fold.stamps(side)
    else:
        stamps = [_stamp(files(job, side))]
    of_truth = [fingerprint(job, TRUTH)] if _needs_true_sizes(job, side) else []
    return digest_texts([_rule(job, side), *stamps, *of_truth])


def scores_masks(dataset: Dataset) -> bool:
    return dataset.task in ("instances", "panoptic")


def _needs_true_sizes(job: Job, side: Side) -> bool:
    """Polygons in a list of results are drawn at the sizes that the truth gives."""
    return side is not TRUTH and scores_masks(job.dataset)


def files(job: Job, side: Side) -> list[SourceFile]:
    return [file for source in _sources(job, side) for file in _files(job, side, source)]


def decoded(job: Job, side: Side) -> int:
    """How many files this job opened to bring the store up to date."""
    ingest(job, side)
    return job.memo.get((decoded, side), 0)


@remembered
def declared_of(job: Job) -> ClassSet | None:
    return declared_classes(job.dataset)


def ingest(job: Job, side: Side) -> list[Annotations]:
    return [annotations_of(job, side, source) for source in _sources(job, side)]


def truth_of(job: Job) -> Annotations:
    return annotations_of(job, TRUTH, job.dataset.truth)


@remembered
def classes_of(job: Job) -> ObjectClasses:
    return ObjectClasses(
        job.dataset, declared_of(job), truth_of(job).header, job.dataset.truth.path
    )


@remembered
def annotations_of(job: Job, side: Side, source: Source) -> Annotations:
    """Read the files unless the store is current. Of id maps, only changed ones are opened."""
    location = job.store(side, _sources(job, side)[source])
    if side not in job.arrays:
        return _update(job, side, source, location)
    request = _request(job, side, source, None)
    annotations = annotations_of_held(list(hold(job.arrays[side], request).values()), request)
    # `compare` and `explain` read the store. No file has the empty stamp.
    save_annotations(job, location, annotations, {"rule": _rule(job, side), "stamp": ""})
    return annotations


def _sources(job: Job, side: Side) -> dict[Source, str]:
    """A side's sources with the names of their stores: one, or one for each of a model's folds."""
    if not (isinstance(side, str) and job.dataset.models[side].split):
        return {job.source(side): "objects"}
    assert job.out_of_fold
    sources = job.out_of_fold.sources(side)
    return {source: f"objects-{folder_name(fold)}" for fold, source in sources.items()}


def _update(job: Job, side: Side, source: Source, location: str) -> Annotations:
    rule = _rule(job, side)
    sizes = _true_shapes(job) if _needs_true_sizes(job, side) else {}
    with exclusive(job.out, job.folder(side)):
        store = Manifest.read(location, KIND)
        # An ingested store is taken as it is, even if an earlier version or other settings made it.
        is_usable = store and (job.is_ingested or store.facts.get("rule") == rule)
        before = load_annotations(job, store) if store and is_usable else None
        if before and job.is_ingested:
            return before
        listed = _files(job, side, source)
        stamp = digest_texts([_stamp(listed), repr(sizes)])
        if before and store and stamp == store.facts.get("stamp"):
            if job.verifies:
                publish_annotations(job, store)
            return before
        if late := [f for f in listed if f.modified > (job.settled_before or float("inf"))]:
            return _while_unsettled(before, late[0])
        request = _request(job, side, source, before)
        annotations = read_source(list_source(source), request)
        kept = _maps_of(annotations) & _maps_of(before)
        job.memo[decoded, side] = job.memo.get((decoded, side), 0) + len(listed) - len(kept)
        save_annotations(job, location, annotations, {"rule": rule, "stamp": stamp})
        return annotations


def _maps_of(annotations: Annotations | None) -> set[tuple[str, str]]:
    images = annotations.header.images if annotations else ()
    return {(image.file, image.stamp) for image in images if image.stamp}


def _while_unsettled(before: Annotations | None, file: SourceFile) -> Annotations:
    """Half a set of detections would pass for a worse model, so none of the change is taken."""
    if before is None:
        raise input_error(file, "may still be being written", "run again once it is complete.")
    note = f"{file} may still be being written, so new content is left for the next run."
    return before.changed(notes=[*before.header.notes, note])


def _files(job: Job, side: Side, source: Source) -> list[SourceFile]:
    settings = job.dataset.detection
    if side is not TRUTH:
        return list_source(source)
    return list_source(source) + list_sizes(settings.image_sizes) + list_companions(settings)


def _stamp(files: Sequence[SourceFile]) -> str:
    return digest_texts(f"{file}\0{file.stamp}" for file in files)


def _rule(job: Job, side: Side) -> str:
    """Every setting that changes what is read from the same files."""
    settings = digest_texts(
        [
            job.source(side).model_dump_json(include=set(Source.model_fields) - {"path"}),
            job.dataset.detection.model_dump_json(include=READING_SETTINGS),
            str(job.dataset.task == "boxes"),
            *["polygons"] * (job.dataset.task == "polygons"),
            *sorted(map(repr, _void(job.dataset, declared_of(job)))),
            *filter(None, [job.dataset.encoding]),
        ]
    )
    return versioned(settings, VERSION)


def _void(dataset: Dataset, declared: ClassSet | None) -> frozenset[int | str]:
    """A preset's void classes are not ids of instances."""
    has_classes = dataset.detection.id_divisor is not None
    return void_labels(dataset, declared if has_classes else None)


def request_for(
    dataset: Dataset, declared: ClassSet | None, source: Source, *, is_truth: bool
) -> Request:
    """The request that reads a side in this process, without workers."""
    return Request(
        source,
        is_truth=is_truth,
        wants_masks=scores_masks(dataset),
        wants_polygons=dataset.task == "polygons",
        settings=dataset.detection,
        void=_void(dataset, declared),
        encoding=dataset.encoding,
    )


def _request(job: Job, side: Side, source: Source, previous: Annotations | None) -> Request:
    def on_workers(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        calls = [functools.partial(_map_chunk, function, part) for part in job.runner.chunks(items)]
        chunks = job.runner.map(f"read {side_name(side)}", calls, reads=source.path)
        return [result for chunk in chunks for result in chunk]

    return replace(
        request_for(job.dataset, declared_of(job), source, is_truth=side is TRUTH),
        map=on_workers,
        true_shapes=dict if side is TRUTH else functools.partial(_true_shapes, job),
        previous=previous,
    )


def _map_chunk(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return list(map(function, items))


@remembered
def _true_shapes(job: Job) -> dict[int | str, tuple[int, ...]]:
    images = truth_of(job).header.images
    return {image.id if image.coco_id is None else image.coco_id: image.shape for image in images}
