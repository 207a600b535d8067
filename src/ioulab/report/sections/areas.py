"""How much ground each class of a map covers."""

from ioulab.report.findings import Findings
from ioulab.report.maps import area_table
from ioulab.report.markup import folded, table
from ioulab.report.sections.parts import Section, figure

_CAPTION = "On the ground that was scored. Missed is true but not predicted, and false the reverse."


def area_section(findings: Findings) -> Section | None:
    tables = {
        model: table(*areas)
        for model, results in findings.models.items()
        if (areas := area_table(results, findings.class_names))
    }
    if not tables:
        return None
    (best, first), *others = tables.items()
    blocks = [figure(best, _CAPTION, first), *(folded(model, areas) for model, areas in others)]
    return Section("areas", "Areas", "How much ground is it?", "", blocks)
