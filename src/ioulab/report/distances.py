"""Which scores of contours, distances, volumes and lesions a summary shows, and their text."""

from collections.abc import Iterator
from typing import NamedTuple

from ioulab.report.findings import Findings
from ioulab.report.wording import UNDEFINED, number

_OF_DAVIS = ("jf", "f", "recall", "f-recall", "decay", "f-decay")
DEFAULT_DISTANCES = ("hausdorff", "hd95", "assd", "nsd")
_GROUPS = {
    "Distances": DEFAULT_DISTANCES,
    "DAVIS": tuple(f"davis-{figure}" for figure in _OF_DAVIS),
    "DAVIS, unsupervised": (
        "davis-unsupervised",
        *(f"davis-unsupervised-{figure}" for figure in _OF_DAVIS),
    ),
    "Lesions": ("lesion-dice", "lesion-f1", "missed-lesions", "false-lesions"),
    "Volumes": (
        "dice-per-case",
        "dice-by-volume",
        "volume-difference",
        "relative-volume-difference",
    ),
}
# A group is shown if this score was computed.
_SHOWN_WITH = {
    "Distances": "hd95",
    "DAVIS": "davis-f",
    "DAVIS, unsupervised": "davis-unsupervised",
    "Lesions": "lesion-dice",
    "Volumes": "dice-by-volume",
}


class ScoreGroup(NamedTuple):
    title: str
    names: list[str]


def score_groups(findings: Findings) -> Iterator[ScoreGroup]:
    for title, names in _GROUPS.items():
        if findings.values(_SHOWN_WITH[title]):
            yield ScoreGroup(title, [name for name in names if findings.values(name)])


def heading(findings: Findings, name: str) -> str:
    """A score's label, with an arrow down if lower is better."""
    is_error = not findings.document["descriptions"][name]["higher_is_better"]
    return findings.label(name) + " ↓" * is_error


def in_unit(findings: Findings, name: str, value: float | None) -> str:
    """A value as text, with as many digits as suit the score's unit."""
    unit = findings.unit(name)
    if value is None:
        return UNDEFINED
    if unit == "fraction":
        return number(value)
    return f"{value:,.0f}" if unit == "lesions" or abs(value) >= 1000 else f"{value:#.4g}"


def definitions_of(findings: Findings, name: str) -> list[str]:
    """All the scores that define the same quantity as this one."""
    described = findings.document["descriptions"]
    return [
        other
        for other in described
        if described[other].get("quantity") == described[name]["quantity"]
    ]


def spread_sentence(findings: Findings) -> str:
    """How far the definitions of HD95 move the best model's figure."""
    best = findings.best
    values = {
        name: value
        for name in definitions_of(findings, "hd95")
        if (value := findings.value(best, name)) is not None
    }
    if "hd95" not in values:
        return ""
    unit = findings.unit("hd95")
    text = {name: in_unit(findings, name, value) for name, value in values.items()}
    sentence = f"{best} has an HD95 of {text['hd95']} {unit}."
    low, high = min(values, key=values.__getitem__), max(values, key=values.__getitem__)
    if text[low] == text[high]:
        return sentence
    return f"{sentence} Its definitions give from {text[low]} ({low}) to {text[high]} ({high})."
