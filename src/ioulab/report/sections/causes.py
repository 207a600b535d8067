"""Why each model fails: the main cause, what every cause costs, and the errors of each class."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from ioulab.report.causes import OBJECT_CAUSES, FailureCauses, cause_sentences, causes_of
from ioulab.report.findings import Findings
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.pictures.picture import ERROR_COLOURS
from ioulab.report.sections.parts import Section, figure, named, swatches, with_interval
from ioulab.report.wording import percentage

_TITLE = "Why does it fail?"
_VISIBLE_MODELS = 6
# Causes that mean much the same for pixels and for objects have one colour.
_COLOURS = ERROR_COLOURS | {
    "class": ERROR_COLOURS["confusion"],
    "location": ERROR_COLOURS["boundary"],
    "both": ERROR_COLOURS["extent"],
    "duplicate": (136, 136, 136),
    "background": ERROR_COLOURS["false"],
}
_PIXEL_KINDS = {
    "boundary": "in a narrow band at the contour",
    "extent": "elsewhere in a region that is partly right",
    "segment": "in a region that is wholly missed or wholly false",
}


def cause_section(findings: Findings) -> Section | None:
    models = findings.models if findings.conventions else {}
    explained = {model: found for model in models if (found := causes_of(findings, model))}
    if not explained:
        answer = "".join(cause_sentences(findings, 1))
        return Section("causes", "Causes", _TITLE, answer, []) if answer else None
    totals = [(found.currency, sum(c.cost for c in found.causes)) for found in explained.values()]
    # The greatest total in each currency, which fills the width of the bars.
    longest = {currency: total or 1 for currency, total in sorted(totals)}
    series = {model: at for at, model in enumerate(findings.models)}
    rows = [_row(m, series[m], found, longest[found.currency]) for m, found in explained.items()]
    shown, rest = rows[:_VISIBLE_MODELS], rows[_VISIBLE_MODELS:]
    first = next(iter(explained.values()))
    legend = [(cause.name.replace(" small", ""), _COLOURS[cause.key]) for cause in first.causes]
    details = [
        folded(f"The errors of {model} by kind", _by_kind(findings, model)) for model in explained
    ]
    figures = [
        tag("div", shown, class_="causes"),
        folded(f"The other {len(rest)}", tag("div", rest, class_="causes")) if rest else None,
        swatches(legend),
        folded("Every kind of error, by class", details) if len(details) > 1 else details[0],
    ]
    return Section("causes", "Causes", _TITLE, "", figures)


def _row(model: str, series: int, failure: FailureCauses, longest: float) -> Markup:
    parts = (
        tag(
            "span",
            style=f"width:{100 * cause.cost / longest:.2f}%;"
            f"background:#{bytes(_COLOURS[cause.key]).hex()}",
            title=f"{cause.name}: {failure.amount(cause)}",
        )
        for cause in failure.causes
    )
    before, cause, after = failure.words()
    words = [before, cause and tag("b", cause), after]
    return tag("div", tag("p", named(model, series), words), tag("div", parts, class_="stack"))


def _by_kind(findings: Findings, model: str) -> Markup:
    details = findings.models[model]["details"]
    if "pixel_errors" in details:
        return _pixel_kinds(findings, model, details["pixel_errors"])
    return _object_kinds(findings, model, details["object_errors"])


def _pixel_kinds(findings: Findings, model: str, errors: Mapping[str, Any]) -> Markup:
    results = findings.models[model]
    names = ["dataset", *(f"{kind}-error" for kind in _PIXEL_KINDS)]
    scored = [at for at, union in enumerate(errors["union"]) if union]

    def confused(name: str, classes: Sequence[int]) -> Markup | None:
        """How much of those classes' error of one kind is confusion, weighted as in the mean."""
        if not (pixels := errors["kinds"].get(name.removesuffix("-error"))):
            return None
        part, whole = (
            sum(pixels[key][at] / errors["union"][at] for key in keys for at in classes)
            for keys in (["confused"], ["missed", "false"])
        )
        return tag("small", f"{percentage(part / whole)} confusion") if whole else None

    rows = [
        [
            findings.class_names[at],
            *(joined(with_interval(results["per_class"][n][at]), confused(n, [at])) for n in names),
        ]
        for at in scored
    ]
    means = (
        joined(
            with_interval(findings.value(model, n), findings.interval(model, n)),
            confused(n, scored),
        )
        for n in names
    )
    meanings = "; ".join(f"{kind} errors {meaning}" for kind, meaning in _PIXEL_KINDS.items())
    background = errors["background"]
    other = (
        "any other class"
        if background is None
        else f"a class other than {findings.class_names[background]}"
    )
    caption = (
        f"Shares of each class's union, so a row adds up to 1. {meanings.capitalize()}. "
        f"Confusion is the part where the other mask has {other}."
    )
    headings = ["Class", "IoU", *map(str.capitalize, _PIXEL_KINDS)]
    return figure(None, caption, table(headings, [[tag("b", "Mean"), *means], *rows]))


def _object_kinds(findings: Findings, model: str, counts: Mapping[str, Sequence[int]]) -> Markup:
    def cost(key: str) -> Markup:
        value = findings.value(model, f"tide-{key}")
        return with_interval(value, findings.interval(model, f"tide-{key}"))

    totals: list[list[Any]] = [
        [tag("b", "AP50 lost"), *map(cost, OBJECT_CAUSES)],
        [tag("b", "All classes"), *(f"{sum(counts[key]):,}" for key in OBJECT_CAUSES)],
    ]
    by_kind = zip(*(counts[key] for key in OBJECT_CAUSES), strict=True)
    by_class = list(zip(findings.class_names, by_kind, strict=True))
    by_class.sort(key=lambda entry: -sum(entry[1]))
    rows = [[name, *(f"{count:,}" for count in row)] for name, row in by_class if any(row)]
    caption = (
        "TIDE's six kinds at IoU 0.5, among detections of every confidence. A cost is the AP that "
        "mending that kind alone would gain, so the costs need not add up to all that is lost."
    )
    return figure(None, caption, table(["", *map(str.capitalize, OBJECT_CAUSES)], totals + rows))
