"""A short HTML summary that takes its look from the notebook around it."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from ioulab.report.causes import cause_sentences
from ioulab.report.changes.reading import PairReading
from ioulab.report.findings import Findings
from ioulab.report.markup import folded, tag
from ioulab.report.paper import PaperTable, paper_tables

_MOST_CAUSES = 3


def notebook_html(findings: Findings) -> str:
    """The verdicts and the leaderboard, with the other tables folded away."""
    tables = list(paper_tables(findings))
    return _in_notebook(
        tag("p", tag("b", findings.score_sentence())),
        map(_table, tables[:1]),
        tag("p", " ".join(cause_sentences(findings, _MOST_CAUSES))),
        tag("p", " ".join(findings.verdicts())),
        map(_warning, findings.cautions()),
        (folded(table.caption, _table(table)) for table in tables[1:]),
    )


def comparison_html(document: Mapping[str, Any]) -> str:
    pairs = (
        tag(
            "p",
            tag("b", pair.score_sentence()),
            f" {pair.error_sentence()} {pair.class_sentence()} {pair.sample_sentence()}",
        )
        for pair in PairReading.all_of(document)
    )
    return _in_notebook(map(_warning, document["warnings"]), pairs)


def _in_notebook(*content: Any) -> str:
    # These classes keep MathJax from reading a name such as $x$ as a formula.
    return str(tag("div", *content, class_="tex2jax_ignore mathjax_ignore"))


def _warning(text: str) -> Markup:
    return tag("p", tag("b", "Warning:"), " ", text)


def _table(table: PaperTable) -> Markup:
    headings = tag("tr", (tag("th", heading) for heading in table.headings))
    rows = (
        tag("tr", (tag("td", tag("b", cell.text) if cell.is_best else cell.text) for cell in row))
        for row in table.rows
    )
    return tag("table", tag("thead", headings), tag("tbody", rows))
