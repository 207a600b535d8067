"""Tables to paste into a paper or a pull request, as Markdown and LaTeX."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ioulab.report.findings import Findings
from ioulab.report.fold_spread import fold_spreads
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
    """The leaderboard first, then conventions, classes and folds where there are any."""
    for make in (_leaderboard, _conventions, _classes, _folds):
        if findings.conventions and (table := make(findings)).rows:
            yield table


def _percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{100 * value:z.2f}"


def _cells(values: Sequence[float | None]) -> list[Cell]:
    """One figure of each model, the best marked."""
    defined = [value for value in values if value is not None]
    best = _percent(max(defined)) if len(defined) > 1 else None
    return [Cell(text, text == best) for text in map(_percent, values)]


def _leaderboard(findings: Findings) -> PaperTable:
    models, figures = findings.models, [findings.headline, *findings.beside_headline]
    headings = ["Model", *figures]
    columns = [[Cell(model) for model in models]]
    columns += [_cells([findings.value(m, name) for m in models]) for name in figures]
    if findings.has_intervals:
        intervals = (findings.interval(model, findings.headline) or [] for model in models)
        headings.insert(2, f"{findings.level} interval")
        columns.insert(2, [Cell(" to ".join(map(_percent, e)) or UNDEFINED) for e in intervals])
    caption = f"Scores in percent. “{findings.headline}” is {findings.summary(findings.headline)}."
    return PaperTable(caption, headings, list(zip(*columns, strict=True)))


def _conventions(findings: Findings) -> PaperTable:
    rows = [
        [Cell(name), *_cells([findings.value(model, name) for model in findings.models])]
        for name in findings.conventions
    ]
    return PaperTable("Every convention, in percent.", ["Convention", *findings.models], rows)


def _classes(findings: Findings) -> PaperTable:
    rows = [[Cell(name), *_cells(values)] for name, values in findings.class_scores]
    caption = f"Each class under “{findings.headline}”, in percent."
    return PaperTable(caption, ["Class", *findings.models], rows)


def _folds(findings: Findings) -> PaperTable:
    rows = [
        [
            Cell(f"{spread.model}, {spread.split}"),
            *(
                Cell(f"{_percent(spread.mean(name))} ± {_percent(spread.deviation(name))}")
                for name in findings.key_figures
            ),
        ]
        for spread in fold_spreads(findings)
    ]
    caption = f"Mean ± standard deviation over folds, in percent. {findings.fold_note()}".strip()
    return PaperTable(caption, ["Model, split", *findings.key_figures], rows)
