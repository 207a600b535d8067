"""Every file that is written beside results.json."""

from collections.abc import Mapping, Sequence
from typing import Any

from ioulab.report.findings import Findings
from ioulab.report.page import render_page
from ioulab.report.paper import to_latex, to_markdown
from ioulab.report.public import for_publication
from ioulab.report.sections.gallery import Gallery
from ioulab.report.tables import csv_tables


def render_files(
    document: Mapping[str, Any],
    *,
    gallery: Gallery | None = None,
    history: Sequence[Mapping[str, Any]] | None = None,
    public: bool = False,
) -> dict[str, str]:
    """The text of each file, by name. Write it as UTF-8, without translating line ends.

    If `public`, no file holds a picture of a sample, a sample's name or a path.
    """
    if public:
        document, gallery = for_publication(document), None
    findings = Findings(document)
    return {
        "report.html": render_page(findings, gallery or {}, history or []),
        "tables.md": to_markdown(findings),
        "tables.tex": to_latex(findings),
        **csv_tables(document),
    }
