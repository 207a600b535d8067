"""What lies around YOLO's label files: the list of classes, data.yaml, and the pictures."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ioulab.config.base import is_url
from ioulab.errors import InputError, input_error
from ioulab.limits import MAX_CLASSES
from ioulab.readers.annotations.format import Files, base_name
from ioulab.readers.annotations.model import Category, Request, image_id
from ioulab.readers.annotations.sizes import PICTURES, without_role
from ioulab.readers.classes import read_class_table
from ioulab.readers.documents import parse_yaml_as_text
from ioulab.readers.files import SourceFile, list_files, split_extension
from ioulab.readers.pairing import pair_samples
from ioulab.readers.source_file import reading
from ioulab.readers.text import opening, text_of

YAML = (".yaml", ".yml")
LIST_EXTENSIONS = (".names", ".labels", *YAML)
_CLASS_LISTS = re.compile(r".*\.names|_darknet\.labels|classes\.txt")
_SUBSETS = ("train", "val", "validation", "test", "minival")


@dataclass(frozen=True)
class YoloDescription:
    """A data.yaml or a plain list of classes."""

    file: SourceFile
    classes: dict[int, Category]
    kpt_shape: tuple[int, int] | None = None
    subsets: dict[str, list[str]] = field(default_factory=dict)  # folders, or lists of pictures
    notes: Sequence[str] = ()  # warnings about its classes


@dataclass(frozen=True)
class Selection:
    """The files to score."""

    labels: Files
    pictures: Files
    subset: str = ""
    listed_only: Sequence[str] = ()  # images that a list names, with neither label nor picture
    notes: Sequence[str] = ()


def list_dataset(file: SourceFile, extensions: Collection[str]) -> list[SourceFile]:
    """A data.yaml, and the files in the folder that its `path` names, or else those beside it."""
    folder = posixpath.dirname(file.location)
    root = posixpath.join(folder, str(_parse_yaml(file, None).get("path") or ""))
    try:
        files = list_files(
            root.rstrip("/") if is_url(root) else posixpath.normpath(root), extensions
        )
    except InputError:  # `path` is often that of the machine on which the model was trained
        files = list_files(folder, extensions)
    return [file, *(other for other in files if not other.name.lower().endswith(YAML))]


def describe(beside: Files, request: Request) -> YoloDescription | None:
    """From the data.yaml or list of classes that lies nearest to the top of the source."""
    files = [file for file in beside if _is_description(file, request)]
    if not files:
        return None
    file = min(
        files,
        key=lambda file: (
            file.name.count("/"),
            not base_name(file).endswith(YAML),
            not base_name(file).startswith("data"),
        ),
    )
    if not base_name(file).endswith(YAML):
        classes, notes = _listed_classes(file, request)
        return YoloDescription(file, classes, notes=notes)
    document = _parse_yaml(file, request.encoding)
    subsets = {
        "val" if key == "validation" else key: [str(path) for path in _as_list(document[key])]
        for key in _SUBSETS
        if document.get(key) and document[key] not in ("null", "~")
    }
    with reading(file, "data.yaml"):
        count = 0 if document.get("names") else min(int(document["nc"]), MAX_CLASSES)
        points, numbers = map(int, document.get("kpt_shape") or (0, 0))
    numbered = {n: Category(number=n) for n in range(count)}
    classes, notes = (numbered, ()) if numbered else _listed_classes(file, request)
    return YoloDescription(file, classes, (points, numbers) if points else None, subsets, notes)


def _is_description(file: SourceFile, request: Request) -> bool:
    """Other YAML files, such as a run's settings or a model's layers, may have similar keys."""
    name = base_name(file)
    if not name.endswith(YAML):
        return bool(_CLASS_LISTS.fullmatch(name))
    is_expected = (
        split_extension(name)[0] in ("data", "dataset") or str(file) == request.source.path
    )
    keys = r"\b(names|nc)\W*:" if is_expected else r"(^|[\r\n])names *:"
    return bool(re.search(keys, opening(file)))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _parse_yaml(file: SourceFile, encoding: str | None) -> dict[str, Any]:
    document = parse_yaml_as_text(text_of(file, encoding), str(file))
    return document if isinstance(document, dict) else {}


def _listed_classes(
    file: SourceFile, request: Request
) -> tuple[dict[int, Category], Sequence[str]]:
    table = read_class_table(file.location, request.encoding)
    numbers = map(int, table.ids or range(len(table.names)))
    return {n: Category(name, n) for n, name in zip(numbers, table.names, strict=True)}, table.notes


def select(
    labels: Files, beside: Files, description: YoloDescription | None, request: Request
) -> Selection:
    """The truth's files that are in the subset to score, which by default is `val`."""
    everything = Selection(labels, [f for f in beside if f.name.lower().endswith(PICTURES)])
    asked, place = request.settings.subset, request.source.path
    if not (description and description.subsets and request.is_truth) or asked == "all":
        return everything
    subset, source = asked or "val", description.file.name
    entries = description.subsets.get(subset, [])
    chosen = _of_entries(entries, everything, beside, request)
    if not chosen.labels and not chosen.pictures:
        cause = f"{subset}: {', '.join(entries)}" if entries else f"no {subset}"
        cause = f"{source} has {cause}" + ", which is not among its files" * bool(entries)
        if asked:
            remedy = f"pass --subset with all, or one of {', '.join(description.subsets)}."
            raise input_error(place, f"its {cause}", remedy)
        return replace(everything, notes=[f"All labels in {place} are scored, since its {cause}."])
    if len(chosen.labels) == len(labels):
        return chosen
    note = (
        f"Only the images under '{subset}' in {description.file} are scored, with "
        f"{len(chosen.labels):,} of the {len(labels):,} label files. --subset chooses others."
    )
    return replace(chosen, subset=subset, notes=[] if asked else [note])


def _of_entries(entries: list[str], files: Selection, beside: Files, request: Request) -> Selection:
    keys = {file.name: _key(file.name) for file in (*files.labels, *files.pictures)}
    known, chosen, listed_only = set(keys.values()), set[str](), []
    for entry in entries:
        if not entry.lower().endswith(".txt"):
            chosen |= _in_folder(entry, keys)
            continue
        by_name = {file.name: file for file in beside}
        name = next((ending for ending in _endings(entry) if ending in by_name), None)
        lines = text_of(by_name[name], request.encoding).splitlines() if name else []
        for line in filter(None, map(str.strip, lines)):
            paths = [posixpath.join(posixpath.dirname(name or ""), line), *_endings(line)]
            found = (key for path in paths if (key := _key(posixpath.normpath(path))) in known)
            if match := next(found, None):
                chosen.add(match)
            else:
                listed_only.append(image_id(_endings(line)[-1]))
    labels, pictures = (
        [file for file in candidates if keys[file.name] in chosen]
        for candidates in (files.labels, files.pictures)
    )
    return Selection(labels, pictures, listed_only=listed_only)


def _key(path: str) -> str:
    """What a picture and its label file have in common."""
    return without_role(split_extension(path)[0])


def _endings(path: str) -> list[str]:
    """A path and ever shorter endings of it, since it may start from another machine's root."""
    parts = [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..")]
    return ["/".join(parts[start:]) for start in range(len(parts))] or [""]


def _in_folder(entry: str, keys: dict[str, str]) -> set[str]:
    """The keys of the pictures in a folder, and of the labels that Ultralytics finds for them."""
    for ending in _endings(entry):
        folders = (f"{ending}/".lstrip("/"), _label_path(f"{ending}/"))
        if found := {key for name, key in keys.items() if name.startswith(folders)}:
            return found
    return set()


def _label_path(picture_path: str) -> str:
    return "/labels/".join(f"/{picture_path}".rsplit("/images/", 1))[1:]


def backgrounds(ids: Collection[str], selection: Selection) -> list[str]:
    """Ids for the pictures that have no label file, which in YOLO means that they are empty."""
    labelled = {without_role(sample_id) for sample_id in ids}
    folders = set(map(posixpath.dirname, labelled))
    pictures = {
        _key(file.name): _label_path(split_extension(file.name)[0])
        for file in selection.pictures
        if selection.subset or posixpath.dirname(_key(file.name)) in folders
    }
    pairing = pair_samples(labelled, pictures)
    # If no label has a picture, these are other pictures, such as the plots of a training run.
    extra = pairing.extra if pairing.matches or selection.subset else []
    return sorted({*map(pictures.__getitem__, extra), *selection.listed_only} - set(ids))
