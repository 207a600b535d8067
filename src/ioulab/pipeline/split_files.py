"""A split as files: `id,fold`, and lists of ids for training code."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ioulab.errors import input_error
from ioulab.job.folders import folder_name
from ioulab.phrases import some_names
from ioulab.readers.folds import (
    DROPPED_FROM,
    ROLE_PREFIX,
    division_of_samples,
    folds_of_samples,
    read_divisions,
    read_folds,
)
from ioulab.report.tables import to_csv
from ioulab.splits.class_table import class_rows
from ioulab.splits.division import Division
from ioulab.store.folder import read_file, write_file


def read_repeats(
    location: str, ids: Sequence[str], encoding: str | None = None
) -> tuple[list[Division], list[str]]:
    """The folds that a file gives these samples, and a warning if it lists others too."""
    listed = read_divisions(location, encoding)
    repeats = [division_of_samples(division, ids, location) for division in listed]
    total = len(listed[0].folds)
    others = total - len(repeats[0].folds)
    warning = f"{others:,} of the {total:,} ids in {location} are not in the dataset."
    return repeats, [warning] if others else []


def read_pins(
    location: str | None, ids: Sequence[str], encoding: str | None = None
) -> dict[str, str]:
    """A pin that fits no sample is refused, since a typing error would quietly free a sample."""
    if location is None:
        return {}
    listed, *others = read_folds(location, encoding)
    if others:
        raise input_error(location, "has several repeats", "list each pin once; it holds in all.")
    pins = folds_of_samples(listed, ids, location)
    if len(pins) < len(listed):
        present = set(ids)
        unknown = [name for name in listed if name not in present]
        cause = f"pins samples that are not in the dataset, among {some_names(unknown, 10)}"
        raise input_error(location, cause, "correct or remove their rows.")
    return pins


def folds_csv(repeats: Sequence[Mapping[str, str]]) -> str:
    """The fold file of a split that withholds nothing, from each sample's fold in each repeat."""
    return divisions_csv([Division(folds) for folds in repeats])


def divisions_csv(repeats: Sequence[Division]) -> str:
    """`id,fold`, then `repeat` if there are several, then what a buffer or validation withholds.

    For cross-validation that is each sample's role while each fold is tested. In a holdout a
    dropped sample has no fold, so that code which looks only at that column leaves it out too.
    """
    first = repeats[0]
    withholds = any(division.withheld for division in repeats)
    notes_drops = withholds and first.is_holdout
    tested = first.names if withholds and not first.is_holdout else []
    header = ["id", "fold", *["repeat"] * (len(repeats) > 1), *[DROPPED_FROM] * notes_drops]
    rows: list[list[Any]] = [header + [ROLE_PREFIX + fold for fold in tested]]
    for repeat, division in enumerate(repeats):
        for sample, fold in division.folds.items():
            is_kept = sample in division.kept
            row = [sample, fold if is_kept else "", *[repeat] * (len(repeats) > 1)]
            row += ["" if is_kept else fold] * notes_drops
            rows.append(row + [division.role(sample, name) for name in tested])
    return to_csv(rows)


def classes_csv(qualities: Sequence[Mapping[str, Any]]) -> str:
    return to_csv(class_rows(qualities))


def list_folder(folder: Path, fold: str, repeat: int | None) -> Path:
    """Where the lists for testing on one fold lie. `repeat` is None in a split with only one."""
    return _repeat_folder(folder, repeat) / f"fold-{folder_name(fold)}"


def write_lists(folder: Path, repeats: Sequence[Division]) -> set[Path]:
    """Write train.txt, test.txt and any val.txt in each fold-K, or each part of a holdout."""
    written = set()
    for repeat, division in enumerate(repeats):
        for path, ids in _lists(folder, division, repeat if len(repeats) > 1 else None):
            write_changed(path, "".join(f"{sample}\n" for sample in ids))
            written.add(path)
    return written


def write_changed(path: Path, text: str) -> None:
    """Leave an unchanged file alone, so that tools which watch its date do not train again."""
    if read_file(str(path)) != text.encode(errors="backslashreplace"):
        write_file(path, text)


def _repeat_folder(folder: Path, repeat: int | None) -> Path:
    return folder if repeat is None else folder / f"repeat-{repeat}"


def _lists(
    folder: Path, division: Division, repeat: int | None
) -> Iterator[tuple[Path, list[str]]]:
    if broken := [sample for sample in division.folds if "\n" in sample or "\r" in sample]:
        raise input_error(repr(broken[0]), "has a line break in its id", "rename the sample.")
    if division.is_holdout:
        for part, ids in division.part_lists().items():
            yield _repeat_folder(folder, repeat) / f"{folder_name(part)}.txt", ids
        return
    for fold in division.names:
        for role, ids in division.fold_lists(fold).items():
            yield list_folder(folder, fold, repeat) / f"{role}.txt", ids
