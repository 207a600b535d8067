"""Splits as users keep them: a table of `id,fold`, a folder of id lists, or JSON."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ioulab.errors import Problem, input_error, refuse
from ioulab.labels.names import name_key
from ioulab.phrases import some_names
from ioulab.readers import headings
from ioulab.readers.documents import parse_json
from ioulab.readers.files import list_files
from ioulab.readers.numbers import parse_integer
from ioulab.readers.pairing import pair_samples
from ioulab.readers.samples import listed_id
from ioulab.readers.spreadsheet import Sheet, parse_sheet, table_text
from ioulab.readers.text import text_of, typed_file
from ioulab.splits.division import BUFFER, TEST, TRAIN, VAL, Division

# The columns in which a fold file says what a buffer or a validation part withholds.
ROLE_PREFIX, DROPPED_FROM = "role_in_fold_", "dropped_from"

_NO_FOLD = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_ROLE_HEADINGS = ("split", "subset", "set", "partition", "role", "phase")
_ROLE_HEADING = re.compile(ROLE_PREFIX.replace("_", r"[\W_]") + "(.+)", re.IGNORECASE)
_LEAK = "this is a leak; remove them from one list."
# The apostrophe that keeps a spreadsheet from running a cell as a formula.
_TEXT_MARK = re.compile(r"^'(?=\s*[=+\-@])")
# A fold's name becomes part of a path.
_UNSAFE_NAME = re.compile(r"[/\\\x00-\x1f]|^\.|.{65}")


class _Assignment(NamedTuple):
    where: str
    sample: str
    fold: str
    repeat: str = "0"
    withheld: Sequence[tuple[str, str]] = ()  # (fold, role), as in `Division.withheld`


def read_folds(location: str, encoding: str | None = None) -> list[dict[str, str]]:
    """Each listed sample's fold, for each repeat. A sample with a blank fold is not listed."""
    return [dict(division.folds) for division in read_divisions(location, encoding)]


def read_divisions(location: str, encoding: str | None = None) -> list[Division]:
    """Like `read_folds`, with what the file withholds from training."""
    repeats: dict[str, dict[str, str]] = {}
    withheld: dict[str, dict[str, dict[str, str]]] = {}
    spellings: dict[str, str] = {}
    problems = []

    def fold_named(typed: str) -> str:
        return spellings.setdefault(name_key(_plain(typed)), _plain(typed))

    for where, sample, typed, repeat, roles in _assignments(location, encoding):
        if typed.lower() in _NO_FOLD:
            continue
        fold = fold_named(typed)
        first = repeats.setdefault(_plain(repeat), {}).setdefault(sample, fold)
        for name, role in roles:
            by_fold = withheld.setdefault(_plain(repeat), {})
            by_fold.setdefault(fold_named(name), {})[sample] = role
        if not sample:
            problems.append(Problem(where, "has no id", "name the sample, or remove the row."))
        elif first != fold:
            cause = f"puts {sample} in fold {fold}, but it is also in fold {first}"
            problems.append(Problem(where, cause, "this is a leak; keep each sample in one fold."))
        elif _UNSAFE_NAME.search(fold):
            cause = f"has a fold named {fold[:80]!r}"
            problems.append(Problem(location, cause, "give folds short names without slashes."))
    refuse(problems)
    if not repeats:
        raise input_error(location, "puts no sample in a fold", "give a table of id,fold.")
    return [Division(folds, withheld.get(repeat, {})) for repeat, folds in repeats.items()]


def division_of_samples(listed: Division, ids: Sequence[str], location: str) -> Division:
    """A file's division under the ids that the dataset uses."""
    name_of = _listed_names(listed.folds, ids, location)
    withheld = {
        fold: {sample: roles[name] for sample, name in name_of.items() if name in roles}
        for fold, roles in listed.withheld.items()
    }
    return Division({sample: listed.folds[name] for sample, name in name_of.items()}, withheld)


def folds_of_samples(folds: Mapping[str, str], ids: Sequence[str], location: str) -> dict[str, str]:
    """The folds of those of `ids` that are listed, by id or by the path of a mask or an image."""
    return dict(division_of_samples(Division(folds), ids, location).folds)


def _listed_names(folds: Mapping[str, str], ids: Sequence[str], location: str) -> dict[str, str]:
    """What the file calls each of the samples that it lists."""
    present = set(ids)
    listed: dict[str, str] = {}
    problems = []
    for name, fold in folds.items():
        sample = name if name in present else listed_id(name)
        if (first := folds[listed.setdefault(sample, name)]) != fold:
            cause = f"puts {sample} in fold {fold} and in fold {first}"
            problems.append(Problem(location, cause, "keep each sample in one fold."))
    pairing = pair_samples(ids, listed)
    unmatched = set(pairing.extra)
    if shortened := [s for s in pairing.missing if _plain(s.rpartition("/")[2]) in unmatched]:
        cause = f"lists {some_names(shortened)} without the leading zeros"
        problems.append(Problem(location, cause, "restore them; a spreadsheet keeps them as text."))
    elif not pairing.matches and not set(listed) & {s.rpartition("/")[2] for s in ids}:
        cause = f"lists {some_names(list(listed))}, but the samples are {some_names(list(ids))}"
        problems.append(Problem(location, cause, "list the samples by id or by file name."))
    elif pairing.problems:
        problems += (
            Problem(
                location,
                problem.subject.removeprefix("prediction ") + " is ambiguous",
                "list the samples with their folders.",
            )
            for problem in pairing.problems
        )
    refuse(problems)
    return {sample: listed[name] for sample, name in pairing.matches.items()}


@lru_cache
def _plain(name: str) -> str:
    """A number as it is usually written, since spreadsheets turn 1 into 1.0."""
    try:
        return str(parse_integer(name))
    except ValueError:
        return name


def _assignments(location: str, encoding: str | None) -> Iterable[_Assignment]:
    if Path(location).is_dir():
        return _list_assignments(location, encoding)
    text = table_text(typed_file(location), headings.FOLD, encoding)
    if location.lower().endswith(".json"):
        return _json_assignments(text, location)
    return _table_assignments(text, location)


def _table_assignments(text: str, location: str) -> Iterator[_Assignment]:
    sheet = parse_sheet(text, location, (*headings.SAMPLE, *headings.FOLD), headerless=True)
    if sheet.header == ["", ""]:
        id_column, fold_column, repeat_column = 0, 1, None
    else:
        fold_column, repeat_column = sheet.require(*headings.FOLD), sheet.find(*headings.REPEAT)
        # Beside the folds, a lone other column can only hold the ids.
        id_column = 1 - fold_column if len(sheet.header) == 2 else sheet.require(*headings.SAMPLE)
    dropped_column, role_columns = sheet.find(DROPPED_FROM), _role_columns(sheet)
    for number in _held_out_rows(sheet, id_column, fold_column, repeat_column):
        row = sheet.rows[number]
        sample, fold = (_TEXT_MARK.sub("", row[column]) for column in (id_column, fold_column))
        repeat = "0" if repeat_column is None else row[repeat_column]
        where = sheet.where(number)
        withheld = _withheld(where, fold, {name: row[at] for name, at in role_columns.items()})
        if dropped_column is not None and row[dropped_column].lower() not in _NO_FOLD:
            fold = row[dropped_column]
            withheld = [(fold, BUFFER)]
        yield _Assignment(where, sample, fold, repeat, withheld)


def _role_columns(sheet: Sheet) -> dict[str, int]:
    """The index of each role_in_fold_N column, by the name of its fold."""
    found = (_ROLE_HEADING.fullmatch(heading) for heading in sheet.header)
    return {match[1]: column for column, match in enumerate(found) if match}


def _withheld(where: str, fold: str, cells: Mapping[str, str]) -> list[tuple[str, str]]:
    """The (fold, role) pairs that keep a row out of training. Roles must agree with its fold."""
    if not cells or fold.lower() in _NO_FOLD:
        return []
    tested = [name for name in cells if name_key(_plain(name)) == name_key(_plain(fold))]
    if not tested:
        cause = f"is in fold {fold}, but there is no column {ROLE_PREFIX}{fold}"
        raise input_error(where, cause, "give every fold a column of roles, or none.")
    for name, cell in cells.items():
        if cell.lower() not in (allowed := (TEST,) if name in tested else (TRAIN, VAL, BUFFER)):
            raise input_error(
                where,
                f"is in fold {fold}, and has the role '{cell[:40]}' in fold {name}",
                f"write {' or '.join(allowed)}, or remove the columns of roles.",
            )
    return [(name, cell.lower()) for name, cell in cells.items() if cell.lower() in (VAL, BUFFER)]


def _held_out_rows(
    sheet: Sheet, id_column: int, fold_column: int, repeat_column: int | None
) -> Sequence[int]:
    """All rows, unless the table lists each sample in every fold, with its role there."""
    rows = range(len(sheet.rows))
    role_column = sheet.find(*_ROLE_HEADINGS)
    if role_column is None or role_column in (id_column, fold_column):
        return rows
    roles: dict[tuple[str, str], dict[str, set[bool]]] = {}
    is_trained = [role.lower().startswith("train") for role in sheet.column(role_column)]
    for row, trained in zip(sheet.rows, is_trained, strict=True):
        sample = (row[id_column], "" if repeat_column is None else row[repeat_column])
        roles.setdefault(sample, {}).setdefault(row[fold_column], set()).add(trained)
    if all(len(by_fold) == 1 for by_fold in roles.values()):
        return rows
    refuse(
        Problem(sheet.location, f"both trains and tests fold {fold} on {sample}", _LEAK)
        for (sample, _), by_fold in roles.items()
        for fold, seen in by_fold.items()
        if len(seen) > 1
    )
    return [row for row in rows if not is_trained[row]]


def _list_assignments(folder: str, encoding: str | None) -> Iterator[_Assignment]:
    """A text file of ids for each fold, as in Pascal VOC's ImageSets."""
    lists = {
        file.name[: -len(".txt")]: [line.strip() for line in text_of(file, encoding).split("\n")]
        for file in list_files(folder, (".txt",))
    }
    for fold, samples in _without_unions(lists).items():
        yield from (
            _Assignment(f"{folder}/{fold}.txt", sample, fold) for sample in samples if sample
        )


def _without_unions(lists: dict[str, list[str]]) -> dict[str, list[str]]:
    """Leave out a list such as trainval, which only joins two or more of the others."""
    sets = {name: set(samples) - {""} for name, samples in lists.items()}
    return {
        name: samples
        for name, samples in lists.items()
        if set().union(*(part for part in sets.values() if part < sets[name])) != sets[name]
    }


def _json_assignments(text: str, location: str) -> Iterator[_Assignment]:
    """{"train": [ids], "test": [ids]}, or nnU-Net's [{"train": [ids], "val": [ids]}, ...]."""
    remedy = 'give {"fold": [ids], ...}, or [{"train": [ids], "val": [ids]}, ...].'
    document = parse_json(text, location)
    rounds = document if isinstance(document, list) else [document]
    if not all(map(_is_id_lists, rounds)) or (
        rounds is document and not all("val" in r for r in rounds)
    ):
        raise input_error(location, "does not hold lists of ids", remedy)
    for number, lists in enumerate(rounds):
        if rounds is not document:
            named = _without_unions({name: list(map(str, ids)) for name, ids in lists.items()})
        elif both := sorted({*map(str, lists["val"])} & {*map(str, lists.get("train", ()))}):
            cause = f"trains fold {number} on {some_names(both)}, which it also validates on"
            raise input_error(location, cause, _LEAK)
        else:
            named = {str(number): list(map(str, lists["val"]))}
        yield from (
            _Assignment(location, s, fold) for fold, samples in named.items() for s in samples
        )


def _is_id_lists(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(ids, list) and all(isinstance(sample, str | int) for sample in ids)
        for ids in value.values()
    )
