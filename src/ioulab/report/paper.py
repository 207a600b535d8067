"""Tables to paste into a paper or a pull request, as Markdown and LaTeX."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ioulab.report.class_table import ClassColumn, PerClassTable, class_tables
from ioulab.report.findings import Findings
from ioulab.report.fold_spread import FoldSpread, fold_spreads
from ioulab.report.wording import UNDEFINED, printable

_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # In braces, so that a row's first cell is not taken for an argument of the \\ before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "…": r"\ldots{}",
        "−": "$-$",
        "–": "--",
        "“": "``",
        "”": "''",
    }
)


@dataclass(frozen=True)
class Cell:
    text: str
    is_best: bool = False


@dataclass(frozen=True)
class PaperTable:
    """A table whose first column holds names and whose others hold numbers."""

    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def markdown(self) -> str:
        lines = [
            [escape_markdown(heading) for heading in self.headings],
            [":--", *["--:"] * (len(self.headings) - 1)],
            *(
                [("**{}**" if c.is_best else "{}").format(escape_markdown(c.text)) for c in row]
                for row in self.rows
            ),
        ]
        table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"{escape_markdown(self.caption)}\n\n{table}"

    def latex(self) -> str:
        def line(cells: Sequence[Cell]) -> str:
            texts = (
                (r"\textbf{%s}" if cell.is_best else "%s") % _escape_latex(cell.text)
                for cell in cells
            )
            return "    " + " & ".join(texts) + r" \\"

        lines = [
            r"\begin{table}",
            r"  \centering",
            rf"  \caption{{{_escape_latex(self.caption)}}}",
            rf"  \begin{{tabular}}{{l{'r' * (len(self.headings) - 1)}}}",
            r"    \toprule",
            line([Cell(heading) for heading in self.headings]),
            r"    \midrule",
            *map(line, self.rows),
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def escape_markdown(text: str) -> str:
    """Text that stays text in a Markdown paragraph or table cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))


def _escape_latex(text: str) -> str:
    return printable(text).translate(_LATEX_ESCAPES)


def to_markdown(findings: Findings) -> str:
    """The methods sentences and every table."""
    tables = [table.markdown() for table in paper_tables(findings)]
    return "\n".join([escape_markdown(findings.methods()) + "\n", *tables])


def to_latex(findings: Findings) -> str:
    tables = [table.latex() for table in paper_tables(findings)]
    methods = _escape_latex(findings.methods())
    return "\n".join([f"% Needs \\usepackage{{booktabs}}.\n{methods}\n", *tables])


def paper_tables(findings: Findings) -> Iterator[PaperTable]:
    """The leaderboard first, then classes, conventions and folds where there are any."""
    if not findings.conventions:
        return
    yield _leaderboard(findings)
    yield from (_class_table(findings, table) for table in class_tables(findings))
    further = [_classes(findings)] * (len(findings.models) > 1)
    yield from (t for t in (*further, _conventions(findings), _folds(findings)) if t.rows)


def _printed(value: float | None, unit: str) -> str:
    """A fraction in percent, and anything else as it is."""
    if value is None:
        return UNDEFINED
    if isinstance(value, int) or unit == "confidence":
        return f"{value:g}" if unit == "confidence" else str(value)
    return f"{value * (100 if unit == 'fraction' else 1):z.2f}"


def _units(findings: Findings, names: Sequence[str]) -> str:
    """The end of a caption. Other units stand in the scores' labels."""
    are_fractions = [findings.unit(name) == "fraction" for name in names]
    return ", in percent" if all(are_fractions) else ", fractions in percent" * any(are_fractions)


def _cells(findings: Findings, name: str, values: Sequence[float | None]) -> list[Cell]:
    """One figure of each model, the best marked."""
    defined, unit = [value for value in values if value is not None], findings.unit(name)
    best = _printed(findings.best_of(name, defined), unit) if len(defined) > 1 else None
    return [Cell(text, text == best) for text in (_printed(value, unit) for value in values)]


def _of_models(findings: Findings, name: str) -> list[Cell]:
    return _cells(findings, name, [findings.value(model, name) for model in findings.models])


def _leaderboard(findings: Findings) -> PaperTable:
    models, headline = findings.models, findings.headline
    figures, unit = [headline, *findings.beside_headline], findings.unit(headline)
    headings = ["Model", *map(findings.label, figures)]
    columns = [[Cell(model) for model in models], *(_of_models(findings, n) for n in figures)]
    if findings.has_intervals:
        intervals = (findings.interval(model, headline) or [] for model in models)
        texts = (" to ".join(_printed(end, unit) for end in ends) for ends in intervals)
        headings.insert(2, f"{findings.level} interval")
        columns.insert(2, [Cell(text or UNDEFINED) for text in texts])
    caption = f"Scores{_units(findings, figures)}. {headings[1]} is {findings.summary(headline)}."
    return PaperTable(caption, headings, list(zip(*columns, strict=True)))


def _class_table(findings: Findings, table: PerClassTable) -> PaperTable:
    def cell(column: ClassColumn, value: float | None, interval: Sequence[float] | None) -> Cell:
        ends = ", ".join(_printed(end, column.unit) for end in interval or ())
        return Cell(_printed(value, column.unit) + f" [{ends}]" * bool(ends))

    columns = table.columns
    rows = [
        [Cell(name), *(cell(c, c.values[at], c.intervals[at]) for c in columns)]
        for at, name in table.rows.items()
    ]
    rows.append([Cell("All classes"), *(cell(c, c.mean, c.mean_interval) for c in columns)])
    caption = f"{table.model} by class{_units(findings, [column.key for column in columns])}"
    caption += f", with {findings.level} intervals" * any(any(c.intervals) for c in columns)
    headings = ["Class", *(column.heading for column in columns)]
    return PaperTable(f"{caption}. {table.note}".strip(), headings, rows)


def _conventions(findings: Findings) -> PaperTable:
    names = findings.conventions
    rows = [[Cell(findings.label(name)), *_of_models(findings, name)] for name in names]
    caption = f"Every convention{_units(findings, names)}."
    return PaperTable(caption, ["Convention", *findings.models], rows)


def _classes(findings: Findings) -> PaperTable:
    headline = findings.headline
    rows = [[Cell(n), *_cells(findings, headline, values)] for n, values in findings.class_scores]
    caption = f"Each class under {findings.label(headline)}{_units(findings, [headline])}."
    return PaperTable(caption, ["Class", *findings.models], rows)


def _folds(findings: Findings) -> PaperTable:
    def cell(spread: FoldSpread, name: str) -> Cell:
        values = spread.mean(name), spread.deviation(name)
        return Cell(" ± ".join(_printed(value, findings.unit(name)) for value in values))

    figures = findings.key_figures
    rows = [
        [Cell(f"{spread.model}, {spread.split}"), *(cell(spread, name) for name in figures)]
        for spread in fold_spreads(findings)
    ]
    caption = f"Mean ± standard deviation over folds{_units(findings, figures)}."
    headings = ["Model, split", *map(findings.label, figures)]
    return PaperTable(f"{caption} {findings.fold_note()}".strip(), headings, rows)
