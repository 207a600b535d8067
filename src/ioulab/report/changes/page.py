"""The page of a comparison."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from ioulab.report.changes.reading import Change, PairReading
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.page import frame
from ioulab.report.pictures.picture import Overlay
from ioulab.report.row_chart import Mark, Row, row_chart
from ioulab.report.sections.gallery import PICTURE_BYTES, first_few, sample_figure
from ioulab.report.sections.parts import Section, bullets, figure
from ioulab.report.wording import counted, number, span

# For some samples, the picture of each of the two models.
ChangePictures = Mapping[str, Sequence[Overlay]]

PICTURED_SAMPLES = 3  # in each direction
_VISIBLE_CLASSES = 12
# A gain, a loss, and what may be chance.
_SERIES = {"better": 0, "worse": 1}
_UNCLEAR = 5


def comparison_page(document: Mapping[str, Any], pictures: Sequence[ChangePictures]) -> str:
    readings = PairReading.all_of(document)
    room = PICTURE_BYTES // len(readings)
    of_pairs = [[*_sections(r, _fitting(p, room))] for r, p in zip(readings, pictures, strict=True)]
    sections = of_pairs[0]
    if len(readings) > 1:
        sections = [
            Section(
                f"pair-{at}",
                model := reading.pair["models"][1],
                model,
                first.answer,
                [*first.blocks, *map(_folded, rest)],
            )
            for at, (reading, (first, *rest)) in enumerate(zip(readings, of_pairs, strict=True))
        ]
    subtitle = "Each difference is the second less the first."
    names = readings[0].names if len(readings) == 1 else document["runs"]
    return frame(" → ".join(names), subtitle, [_likeness(document), *sections])


def _folded(section: Section) -> Markup:
    return folded(f"{section.link}: {section.answer}", section.blocks)


def _fitting(pictures: ChangePictures, room: int) -> ChangePictures:
    kept = {}
    for sample, overlays in pictures.items():
        if (room := room - sum(overlay.bytes for overlay in overlays)) >= 0:
            kept[sample] = overlays
    return kept


def _likeness(document: Mapping[str, Any]) -> Section:
    warnings = document["warnings"]
    section = Section(
        "likeness", "Inputs", "Is it like for like?", "", [tag("aside", bullets(warnings))]
    )
    if warnings:
        return section
    return replace(
        section, answer="Yes: the truth, the samples and the settings are the same.", blocks=[]
    )


def _sections(reading: PairReading, pictures: ChangePictures) -> Iterator[Section]:
    def of_scores(title: str, changes: Mapping[str, Change]) -> Markup:
        """Scores in different units cannot share an axis."""
        by_unit: dict[str, list[tuple[str, str, Change]]] = {}
        for name, change in changes.items():
            unit = reading.document["descriptions"][name].get("unit")
            by_unit.setdefault(unit, []).append((reading.label(name), name, change))
        return joined(_chart(reading, title, rows) for rows in by_unit.values())

    pair = reading.pair
    others = {
        name: change for name, change in pair["scores"].items() if name not in reading.usual_scores
    }
    caption = ""
    if pair["scores"][pair["headline"]]["interval"]:
        caption = (
            f"Lines are {reading.level} intervals, from the same resamples of the "
            f"{counted(pair['shared_samples'], 'shared sample')} for both."
        )
    blocks = [
        figure(None, caption, of_scores("Score", reading.usual_scores)),
        folded(f"The other {len(others)}", of_scores("Score", others)) if others else None,
    ]
    yield Section("score", "Score", "What changed?", reading.score_sentence(), blocks)
    errors = [of_scores("Error", reading.error_scores)]
    yield Section("errors", "Errors", "Which errors changed?", reading.error_sentence(), errors)
    if shown := reading.class_score:
        charts = {
            name: _chart(
                reading,
                "Class",
                [(c, name, change) for c, change in reading.classes(name).items()],
                _VISIBLE_CLASSES,
            )
            for name, classes in pair["classes"].items()
            if name == shown or any(change["interval"] for change in classes.values())
        }
        blocks = [
            figure(
                None, f"In {reading.label(shown)}, the greatest change first.", charts.pop(shown)
            ),
            *(
                folded(f"By class in {reading.label(name)}", chart)
                for name, chart in charts.items()
            ),
        ]
        yield Section(
            "classes", "Classes", "Which classes changed?", reading.class_sentence(), blocks
        )
    if pair["samples"]:
        blocks = [_samples(reading, direction, pictures) for direction in ("worse", "better")]
        yield Section(
            "samples", "Samples", "Which samples changed?", reading.sample_sentence(), blocks
        )


def _chart(
    reading: PairReading,
    title: str,
    changes: Sequence[tuple[str, str, Change]],
    visible: int | None = None,
) -> Markup:
    """A row has its label, the name of its score, and the change."""
    rows = []
    for label, name, change in changes:
        verdict, interval = reading.verdict(name, change), change["interval"]
        difference = tag(
            "b" if verdict in _SERIES else "span", number(change["difference"], signed=True)
        )
        cells = [
            *(number(change[side]) for side in ("first", "second")),
            joined(difference, interval and tag("small", span(interval, signed=True))),
        ]
        mark = Mark(_SERIES.get(verdict, _UNCLEAR), change["difference"], interval)
        rows.append(Row(label, [mark], cells, verdict))
    headings = [title, *reading.names, "Difference"]
    return row_chart(rows, headings, from_zero=True, visible=visible, cell_width=8.8)


def _samples(reading: PairReading, direction: str, pictures: ChangePictures) -> Markup | None:
    samples = reading.pair["samples"][direction]["most"]
    if not samples:
        return None
    drawn = [
        sample_figure(name, sample["id"], number(sample[side]), overlay)
        for sample in samples
        if sample["id"] in pictures
        for name, side, overlay in zip(
            reading.names, ("first", "second"), pictures[sample["id"]], strict=True
        )
    ]
    rows = [
        [
            s["id"],
            number(s["first"]),
            number(s["second"]),
            number(s["second"] - s["first"], signed=True),
        ]
        for s in samples
    ]
    listing = table(["Sample", *reading.names, "Difference"], rows)
    title = f"The samples that {'lost' if direction == 'worse' else 'gained'} most"
    return figure(title, "", first_few(drawn, 2), folded("As a table", listing, is_open=not drawn))
