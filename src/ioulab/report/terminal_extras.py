"""The terminal's tables of distances, lesions, areas and a challenge's ranks."""

from collections.abc import Iterator, Sequence

from ioulab.report.distances import heading, in_unit, score_groups
from ioulab.report.findings import Findings
from ioulab.report.maps import area_table
from ioulab.report.sections.ranks import rank_sentence, rank_table

# Its headings, its rows, and a sentence to follow it.
PlainTable = tuple[Sequence[str], Sequence[Sequence[str]], str]
_MOST_COLUMNS, _MOST_AREAS = 4, 24
# These names would not fit in 80 columns, and their table's title already says the task.
_SHORT_HEADINGS = {
    "davis-unsupervised": "J",
    "davis-unsupervised-jf": "J&F",
    "davis-unsupervised-f": "F",
    "davis-unsupervised-recall": "J recall",
}


def further_tables(findings: Findings) -> Iterator[PlainTable]:
    """Volumes are left out, and ranks unless asked for, since nearly every scan's run has both."""
    for title, all_names in score_groups(findings):
        if title != "Volumes":
            names = all_names[:_MOST_COLUMNS]
            rows = [
                [model, *(in_unit(findings, n, findings.value(model, n)) for n in names)]
                for model in findings.models
            ]
            headings = [_SHORT_HEADINGS.get(name) or heading(findings, name) for name in names]
            yield [title, *headings], rows, ""
    best = findings.best
    if (areas := area_table(findings.models[best], findings.class_names)) is not None:
        (_, *headings), rows = areas
        if len(rows) <= _MOST_AREAS:
            yield [f"{best} by area", *(text.lower() for text in headings)], rows, ""
    if findings.setting("ranking") and (challenge := findings.document["challenge"]):
        headings, rows = rank_table(challenge)
        yield [text.lower() for text in headings], rows, rank_sentence(findings)
