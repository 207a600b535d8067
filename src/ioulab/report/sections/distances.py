"""How far off the contours are, and how many lesions were found."""

from collections.abc import Sequence

from markupsafe import Markup

from ioulab.report.distances import (
    DEFAULT_DISTANCES,
    definitions_of,
    heading,
    in_unit,
    score_groups,
    spread_sentence,
)
from ioulab.report.findings import Findings
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.sections.parts import Section, figure

_BY_STRUCTURE = ("hd95", "assd", "nsd", "lesion-dice", "missed-lesions", "false-lesions")


def distance_section(findings: Findings) -> Section | None:
    if not (groups := list(score_groups(findings))):
        return None
    blocks = [figure(title, "", _by_model(findings, names)) for title, names in groups]
    blocks += [
        folded(f"{heading(findings, name)} by structure", by_structure)
        for name in _BY_STRUCTURE
        if (by_structure := _by_structure(findings, name))
    ]
    answer = ""
    if findings.values("hd95"):
        blocks.append(folded("Every definition of the distances", _definitions(findings)))
        answer = spread_sentence(findings)
    if findings.values("lesion-dice"):
        answer = f"{answer} {_lesion_sentence(findings)}".strip()
    title = "How far off are the contours?" if findings.values("hd95") else "Lesions and volumes"
    return Section("distances", groups[0].title, title, answer, blocks)


def _by_model(findings: Findings, names: Sequence[str]) -> Markup:
    rows = ([model, *(_cell(findings, model, name) for name in names)] for model in findings.models)
    return table(["Model", *(heading(findings, name) for name in names)], rows)


def _cell(findings: Findings, model: str, name: str) -> Markup:
    value, values = findings.value(model, name), findings.values(name)
    text = in_unit(findings, name, value)
    is_best = len(set(values)) > 1 and value == findings.best_of(name, values)
    ends = [in_unit(findings, name, end) for end in findings.interval(model, name) or ()]
    interval = joined(Markup("<br>"), tag("small", " to ".join(ends))) if ends else None
    return joined(tag("b", text) if is_best else text, interval)


def _by_structure(findings: Findings, name: str) -> Markup | None:
    """None unless the score has a value for several classes or regions."""
    columns = [
        results["per_class"].get(name) or results.get("per_region", {}).get(name)
        for results in findings.models.values()
    ]
    if not all(columns):
        return None
    is_by_class = name in findings.models[findings.best]["per_class"]
    labels = findings.document["classes"]["names" if is_by_class else "regions"]
    rows = [
        [label, *(in_unit(findings, name, value) for value in values)]
        for label, *values in zip(labels, *columns, strict=True)
        if any(value is not None for value in values)
    ]
    return table(["Structure", *findings.models], rows) if len(rows) > 1 else None


def _definitions(findings: Findings) -> Markup:
    rows = (
        [
            tag("span", heading(findings, name), title=findings.summary(name)),
            *(in_unit(findings, name, findings.value(model, name)) for model in findings.models),
        ]
        for default in DEFAULT_DISTANCES
        for name in definitions_of(findings, default)
    )
    return table(["Definition", *findings.models], rows)


def _lesion_sentence(findings: Findings) -> str:
    best, results = next(iter(findings.models.items()))
    found, missed, false = (
        sum(results["details"]["lesions"][k].values()) for k in ("found", "missed", "false")
    )
    return f"{best} finds {found:,} of {found + missed:,} lesions, and adds {false:,} false."
