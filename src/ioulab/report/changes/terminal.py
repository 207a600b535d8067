"""What `ioulab compare` prints."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table

from ioulab.report.changes.reading import Change, PairReading
from ioulab.report.terminal import plain_table, plain_text, print_paragraphs, warning_text
from ioulab.report.wording import number, span

_MOST_CLASSES, _MOST_SAMPLES = 12, 3


def print_comparison(document: Mapping[str, Any], console: Console) -> None:
    """The warnings come first, since the rest may not compare like with like."""
    paragraphs = [p for reading in PairReading.all_of(document) for p in _paragraphs(reading)]
    print_paragraphs([list(map(warning_text, document["warnings"])), *paragraphs], console)


def _paragraphs(reading: PairReading) -> Iterator[Sequence[RenderableType]]:
    def of_scores(title: str, changes: Mapping[str, Change]) -> Table:
        return _changes(reading, title, [(reading.label(n), n, c) for n, c in changes.items()])

    yield [plain_text(reading.score_sentence(), "bold"), of_scores("score", reading.usual_scores)]
    errors = [of_scores("error", reading.error_scores)] if reading.error_scores else []
    yield [plain_text(reading.error_sentence()), *errors]
    if name := reading.class_score:
        classes = islice(reading.classes(name).items(), _MOST_CLASSES)
        rows = [(label, name, change) for label, change in classes]
        yield [plain_text(reading.class_sentence()), _changes(reading, "class", rows)]
    if samples := reading.pair["samples"]:
        table = plain_table("sample", ["first", "second", "change"])
        for direction in ("worse", "better"):
            for sample in samples[direction]["most"][:_MOST_SAMPLES]:
                before, after = sample["first"], sample["second"]
                cells = number(before), number(after), number(after - before, signed=True)
                table.add_row(plain_text(sample["id"]), *cells)
        yield [plain_text(reading.sample_sentence()), *([table] if table.rows else [])]


def _changes(reading: PairReading, title: str, rows: Sequence[tuple[str, str, Change]]) -> Table:
    """A row has its label, the name of its score, and the change."""
    table = plain_table(title, ["first", "second", "change", f"{reading.level} interval", ""])
    for label, name, change in rows:
        table.add_row(
            plain_text(label),
            *(number(change[side]) for side in ("first", "second")),
            number(change["difference"], signed=True),
            span(change["interval"], signed=True),
            reading.verdict(name, change),
        )
    return table
