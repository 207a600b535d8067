"""A split as files: `id,fold`, and lists of ids for training code."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ioulab.errors import input_error
from ioulab.job.folders import folder_name
from ioulab.phrases import some_names
from ioulab.readers.folds import folds_of_samples, read_folds
from ioulab.report.tables import to_csv
from ioulab.splits.census import fold_names
from ioulab.store.folder import read_file, write_file

Repeats = Sequence[Mapping[str, str]]  # each sample's fold, for each repeat


def read_repeats(
    location: str, ids: Sequence[str], encoding: str | None = None
) -> tuple[list[dict[str, str]], list[str]]:
    """The folds that a file gives these samples, and a warning if it lists others too."""
    listed = read_folds(location, encoding)
    repeats = [folds_of_samples(folds, ids, location) for folds in listed]
    others = len(listed[0]) - len(repeats[0])
    warning = f"{others:,} of the {len(listed[0]):,} ids in {location} are not in the dataset."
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


def folds_csv(repeats: Repeats) -> str:
    if len(repeats) == 1:
        return to_csv([("id", "fold"), *repeats[0].items()])
    rows = ((*row, repeat) for repeat, folds in enumerate(repeats) for row in folds.items())
    return to_csv([("id", "fold", "repeat"), *rows])


def is_holdout(names: Sequence[str]) -> bool:
    """Whether one part is the training set, so that the parts are not held out in turn."""
    return any(name.lower().startswith("train") for name in names)


def list_folder(folder: Path, fold: str, repeat: int | None) -> Path:
    """Where the lists for testing on one fold lie. `repeat` is None in a split with only one."""
    return _repeat_folder(folder, repeat) / f"fold-{folder_name(fold)}"


def write_lists(folder: Path, repeats: Repeats) -> set[Path]:
    """Write fold-K/train.txt and test.txt for each fold, or for a holdout a list for each part."""
    written = set()
    for repeat, folds in enumerate(repeats):
        for path, ids in _lists(folder, folds, repeat if len(repeats) > 1 else None):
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
    folder: Path, folds: Mapping[str, str], repeat: int | None
) -> Iterator[tuple[Path, list[str]]]:
    if broken := [sample for sample in folds if "\n" in sample or "\r" in sample]:
        raise input_error(repr(broken[0]), "has a line break in its id", "rename the sample.")
    names = fold_names(folds.values())
    for name in names:
        own = [sample for sample, fold in folds.items() if fold == name]
        if is_holdout(names):
            yield _repeat_folder(folder, repeat) / f"{folder_name(name)}.txt", own
        else:
            others = [sample for sample, fold in folds.items() if fold != name]
            yield list_folder(folder, name, repeat) / "train.txt", others
            yield list_folder(folder, name, repeat) / "test.txt", own
