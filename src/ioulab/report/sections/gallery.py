"""What the errors look like: the worst case of each kind and weak class, and the worst samples."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from markupsafe import Markup

from ioulab.report.causes import OBJECT_CAUSES, PIXEL_CAUSES, causes_of
from ioulab.report.findings import Findings
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.pictures.picture import GalleryItem, Overlay
from ioulab.report.pictures.view import REPORT_SIDE
from ioulab.report.sections.parts import Section, figure, swatches
from ioulab.report.wording import class_name, number

# For each model, its pictures.
Gallery = Mapping[str, Sequence[GalleryItem]]

# Noisy masks and photographs compress badly, and the page must stay small enough to mail.
PICTURE_BYTES = 6_000_000
_VISIBLE_PICTURES = 2
_TALLEST = 30  # rem


def gallery_section(findings: Findings, gallery: Gallery) -> Section | None:
    kept = _within_budget({model: _by_cost(findings, model, gallery) for model in findings.models})
    shown = {m: found for m in findings.models if any(found := _figures(findings, m, kept[m]))}
    if not shown or not findings.conventions:
        return None
    best = findings.best
    blocks = [
        folded(f"The errors of {model}", figures, is_open=model == best)
        if len(shown) > 1
        else joined(figures)
        for model, figures in shown.items()
    ]
    answer = ""
    # Where several samples tie at the bottom, none of them is the worst.
    if len(worst := findings.models[best]["worst"]) > 1 and worst[0]["score"] != worst[1]["score"]:
        answer = f"The worst sample of {best} is {worst[0]['id']} ({number(worst[0]['score'])})."
    return Section("pictures", "Pictures", "What do the errors look like?", answer, blocks)


def _by_cost(findings: Findings, model: str, gallery: Gallery) -> list[GalleryItem]:
    """A model's pictures, with those of errors first, by cost. The others keep their order."""
    failure = causes_of(findings, model)
    costs = {cause.key: cause.cost for cause in failure.causes} if failure else {}
    return sorted(
        gallery.get(model, ()),
        key=lambda c: -costs[c.subject] if c.topic == "error" and costs else 1,
    )


def _within_budget(gallery: Gallery) -> dict[str, list[GalleryItem]]:
    """The pictures that fit in the page: every model's first, then its second, and so on."""
    kept: dict[str, list[GalleryItem]] = {model: [] for model in gallery}
    room = PICTURE_BYTES
    for items in zip_longest(*gallery.values()):
        for model, item in zip(gallery, items, strict=True):
            if item and (room := room - item.overlay.bytes) >= 0:
                kept[model].append(item)
    return kept


def _figures(findings: Findings, model: str, items: Sequence[GalleryItem]) -> list[Markup | None]:
    results = findings.models[model]
    is_objects = "truth_objects" in results["details"]
    causes = OBJECT_CAUSES if is_objects else PIXEL_CAUSES
    kept = ""
    if (threshold := results["details"].get("confusion", {}).get("threshold")) is not None:
        kept = f" Detections are drawn from confidence {threshold:g}, where F1 is greatest."
    has_scores = "confidence" in results["details"]
    topics = {
        "error": ("The worst case of each kind of error", "The costliest kind comes first." + kept),
        "false positive": (
            f"{'Most confident' if has_scores else 'Largest'} false positives",
            kept,
        ),
        "class": (
            "The worst case of each weak class",
            kept if is_objects else "The last pane has the errors of that class alone.",
        ),
    }
    figures: list[Markup | None] = []
    for topic, (title, caption) in topics.items():
        pictures = [
            sample_figure(
                causes[item.subject][0].capitalize()
                if topic == "error"
                else class_name(item.subject),
                item.sample,
                item.note,
                item.overlay,
            )
            for item in items
            if item.topic == topic
        ]
        visible = _VISIBLE_PICTURES if topic == "false positive" else len(pictures)
        figures.append(
            figure(title, caption.strip(), first_few(pictures, visible)) if pictures else None
        )
    overlays = {item.sample: item.overlay for item in items if item.topic == "sample"}
    return [*figures, _worst_samples(findings, results, overlays)]


def _worst_samples(
    findings: Findings, results: Mapping[str, Any], overlays: Mapping[str, Overlay]
) -> Markup | None:
    if not results["worst"]:
        return None
    scores = {sample["id"]: number(sample["score"]) for sample in results["worst"]}
    pictured = [sample_figure("", s, scores[s], overlays[s]) for s in scores if s in overlays]
    others = [[sample, score] for sample, score in scores.items() if sample not in overlays]
    ranked_by = findings.label(results["worst_by"])
    listing = table(["Sample", ranked_by], others) if others else None
    caption = f"Ranked by {ranked_by} on each sample alone. “ioulab show” draws any at full size."
    return figure("Worst samples", caption, first_few(pictured, _VISIBLE_PICTURES), listing)


def first_few(pictures: Sequence[Markup], visible: int) -> Markup:
    rest = pictures[visible:]
    return joined(pictures[:visible], folded(f"The next {len(rest)}", rest) if rest else None)


def sample_figure(subject: str, sample: str, note: str, overlay: Overlay) -> Markup:
    """One sample's panes. Its photograph is their CSS background, so the page holds it once."""
    width, height = overlay.size
    coarse = "coarse" if max(width, height) < REPORT_SIDE else None
    panes = (
        tag(
            "div",
            tag("img", src=url, alt=name, width=width, height=height, class_=coarse),
            swatches(overlay.legends.get(name, ()), name),
        )
        for name, url in overlay.panes.items()
    )
    style = f"--panes:{len(overlay.panes)};--widest:{max(12, _TALLEST * width / height):.0f}rem"
    style += f";--photograph:url({overlay.photograph})" if overlay.photograph else ""
    words = [
        subject and tag("b", subject),
        tag("span", f"{'sample ' * sample.isdigit()}{sample} {overlay.part}"),
        tag("span", note),
    ]
    fault = tag("small", overlay.fault) if overlay.fault else None
    return tag(
        "div",
        tag("p", words),
        tag("div", panes, class_="panes", style=style),
        fault,
        class_="sample",
    )
