"""The report: one HTML file with no script and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from ioulab.report.findings import Findings
from ioulab.report.markup import joined, tag
from ioulab.report.sections.areas import area_section
from ioulab.report.sections.causes import cause_section
from ioulab.report.sections.classes import class_section
from ioulab.report.sections.comparison import comparison_section
from ioulab.report.sections.distances import distance_section
from ioulab.report.sections.failures import failure_section
from ioulab.report.sections.folds import fold_section
from ioulab.report.sections.gallery import Gallery, gallery_section
from ioulab.report.sections.history import History, history_section
from ioulab.report.sections.parts import Section
from ioulab.report.sections.ranks import rank_section
from ioulab.report.sections.record import paper_section, provenance_section
from ioulab.report.sections.scores import convention_section, score_section
from ioulab.report.sections.thresholds import threshold_section
from ioulab.version import __version__

_TEMPLATES = Path(__file__).parent / "templates"


def render_page(findings: Findings, gallery: Gallery, history: History) -> str:
    sections = [
        score_section(findings),
        cause_section(findings),
        class_section(findings),
        area_section(findings),
        distance_section(findings),
        convention_section(findings),
        comparison_section(findings),
        rank_section(findings),
        gallery_section(findings, gallery),
        threshold_section(findings),
        failure_section(findings),
        fold_section(findings),
        history_section(findings, history),
        paper_section(findings),
        provenance_section(findings),
    ]
    name = findings.document.get("name") or "Evaluation"
    return frame(name, f"{findings.scope()} · {findings.document['task']}", sections)


def frame(
    name: str, subtitle: str, sections: Sequence[Section | None], extra_style: str = ""
) -> str:
    """A whole page around those sections. `extra_style` is CSS, and is not escaped."""
    shown = list(filter(None, sections))
    return _template("report.html").format(
        name=name,
        subtitle=subtitle,
        links=joined(tag("a", section.link, href=f"#{section.anchor}") for section in shown),
        sections=Markup("\n").join(map(_section, shown)),
        style=_template("report.css") + Markup(extra_style),
        version=__version__,
    )


def _section(section: Section) -> Markup:
    answer = tag("p", section.styled_answer, class_="answer") if section.answer else None
    return tag("section", tag("h2", section.title), answer, section.blocks, id=section.anchor)


def _template(name: str) -> Markup:
    """A template as `Markup`, whose `format` escapes every argument that is plain text."""
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))
