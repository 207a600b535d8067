"""A second look at a model's objects: what each was taken for, and why the wrong ones are wrong."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from ioulab.array_types import Flags
from ioulab.conventions.detection.analysis import Analysis
from ioulab.counting.matching.axes import Matching
from ioulab.counting.matching.diagnosis import ERROR_KINDS, MISSED, Diagnosis
from ioulab.counting.matching.matcher import Matcher
from ioulab.counting.matching.objects import BOX
from ioulab.counting.pairs import pooled_pairs
from ioulab.counting.tables import Rows, SampleTable
from ioulab.readers.annotations.model import image_shape
from ioulab.report.object_table import object_lines
from ioulab.report.pictures.objects import ObjectFocus, ObjectPainter
from ioulab.report.pictures.picture import Picture
from ioulab.report.wording import counted
from ioulab.tasks.inspector import Inspector, Shot, Wanted
from ioulab.tasks.objects.matching import Images

Result = TypeVar("Result")

_FALSE_POSITIVES = 4
_CHUNKS_AT_ONCE = 32  # the client holds the text of so many
_EXTENTS = (("y", "height"), ("x", "width"))
_UNKNOWN_SIDE = 640  # of an image whose boxes are fractions of it
_MAP_SIDE = 2048


@dataclass(frozen=True, eq=False)
class ObjectInspector(Inspector):
    """`rows` says where in `images` each sample is."""

    images: Images
    rows: Mapping[str, int]
    scored: Flags
    analysis: Analysis
    in_pixels: bool
    is_on_map: bool = False

    def details(self) -> Mapping[str, Any]:
        pairs = pooled_pairs(SampleTable.of([found for found, _ in self._at_best]).columns)
        matrix = {name: column.tolist() for name, column in pairs.items()}
        return {"confusion": {**matrix, "threshold": self._best_threshold}}

    def object_rows(self) -> Iterator[bytes] | None:
        if not self.analysis.diagnosed:
            return None
        tabulate = functools.partial(_lines, self.analysis.diagnosed, self.model, self.class_names)
        return self._in_chunks("tabulate objects", tabulate)

    @cached_property
    def _best_threshold(self) -> float | None:
        """None stands for every detection."""
        curves = self.scorer.details().get("confidence")
        best = curves and curves["pooled"][0]["best"]
        return best["threshold"] if best else None

    @cached_property
    def _at_best(self) -> list[tuple[Rows, Rows]]:
        assert self.analysis.matching
        judge = functools.partial(_judge, self.analysis.matching, self._best_threshold)
        return list(self._in_chunks("confuse", judge))

    def _in_chunks(
        self, verb: str, work: Callable[[Images, Sequence[str]], Result]
    ) -> Iterator[Result]:
        chunks = self.job.runner.chunks(self.sample_ids)
        calls = (functools.partial(work, self._images_of(ids), ids) for ids in chunks)
        yield from self.job.runner.stream(f"{verb} {self.model}", calls, _CHUNKS_AT_ONCE)

    def _images_of(self, sample_ids: Sequence[str]) -> Images:
        return self.images.take([self.rows[sample] for sample in sample_ids])

    def _telling_cases(self, weak: Sequence[int]) -> Iterator[Wanted]:
        wrong = self._gravest_first(self._at_best)
        if self.analysis.diagnosed:
            judge = functools.partial(_judge, self.analysis.diagnosed, None)
            errors = self._gravest_first(list(self._in_chunks("find errors", judge)))
            for kind, name in enumerate(ERROR_KINDS):
                is_kind = (errors["error"] == kind) & (errors["is_truth"] == (kind == MISSED))
                # An error that also loses its truth is graver than one beside a match.
                rows = np.flatnonzero(is_kind)
                for at in rows[np.argsort(~errors["loses_truth"][rows], kind="stable")][:1]:
                    yield Wanted("error", name, *self._about(errors, at))
        for at in np.flatnonzero(~wrong["is_truth"])[:_FALSE_POSITIVES]:
            yield Wanted("false positive", "", *self._about(wrong, at))
        for label in weak:
            if len(rows := np.flatnonzero(wrong["label"] == label)):
                _, first, counts = np.unique(
                    wrong["sample"][rows], return_index=True, return_counts=True
                )
                _, shot = self._about(wrong, rows[first[counts.argmax()]])
                note = f"{counted(int(counts.max()), 'object')} missed or false"
                yield Wanted("class", self.class_names[label], note, shot)

    def _gravest_first(self, judged: Sequence[tuple[Rows, Rows]]) -> Rows:
        """The wrong objects of scored classes: the confident, and then the large."""
        wrong = SampleTable.of([objects for _, objects in judged]).columns
        order = np.lexsort((-wrong["size"], -wrong["score"]))
        return {
            name: column[order[self.scored[wrong["label"][order]]]]
            for name, column in wrong.items()
        }

    def _about(self, wrong: Rows, at: int) -> tuple[str, Shot]:
        """A note on one wrong object, and its picture."""
        name, score = self.class_names[wrong["label"][at]], float(wrong["score"][at])
        sample, place, least = wrong["sample"][at], int(wrong["place"][at]), self._best_threshold
        if wrong["is_truth"][at]:
            return name, Shot(sample, focus=ObjectFocus("truth", place))
        focus = ObjectFocus("prediction", place)
        note = f"{name}, confidence {score:.2f}" if self.analysis.scores else name
        return note, Shot(
            sample, focus=focus, min_score=None if least is None else min(least, score)
        )

    def _draw(self, shots: Sequence[Shot]) -> Sequence[Picture | None]:
        """Shots of the same objects share one matching, which in a large scene takes long."""
        alike: dict[tuple[str, float | None], list[int]] = {}
        for at, shot in enumerate(shots):
            min_score = self._best_threshold if shot.min_score is None else shot.min_score
            alike.setdefault((shot.sample, min_score), []).append(at)
        calls = [
            functools.partial(
                _draw,
                self._images_of([sample]),
                min_score,
                [shots[at] for at in places],
                self.analysis,
                self.class_names,
                self.in_pixels,
                self.is_on_map,
            )
            for (sample, min_score), places in alike.items()
        ]
        drawn = self.job.runner.map(f"draw {self.model}", calls)
        pictures = dict(zip(chain(*alike.values()), chain(*drawn), strict=True))
        return [pictures[at] for at in range(len(shots))]


def _is_kept(images: Images, min_score: float | None) -> Flags:
    return images.prediction["score"] >= (-np.inf if min_score is None else min_score)


def _diagnose(images: Images, matching: Matching, is_kept: Flags) -> Diagnosis:
    return Diagnosis(
        Matcher(images.truth, images.prediction.where(is_kept), images.layouts), matching
    )


def _judge(
    matching: Matching, min_score: float | None, images: Images, sample_ids: Sequence[str]
) -> tuple[Rows, Rows]:
    """The pairs of classes, and the wrong objects with their places in their images."""
    is_kept = _is_kept(images, min_score)
    diagnosis = _diagnose(images, matching, is_kept)
    truth, prediction = (labels.astype(np.int32) for labels in diagnosis.confusions())
    pairs: Rows = {"truth": truth, "prediction": prediction, "count": np.ones(len(truth), np.int64)}
    wrong, is_lost = [], np.append(diagnosis.truths.is_wrong, False)
    for table, pane in ((images.truth, "truth"), (images.prediction, "prediction")):
        objects, verdicts = diagnosis.sides[pane]
        rows = np.flatnonzero(verdicts.is_wrong)
        places = (
            objects.rows[rows] if pane == "truth" else np.flatnonzero(is_kept)[objects.rows[rows]]
        )
        wrong.append(
            {
                "sample": np.array(sample_ids, object)[objects.images[rows]],
                "place": places - table.offsets[objects.images[rows]],
                "is_truth": np.full(len(rows), pane == "truth"),
                "loses_truth": is_lost[verdicts.partner[rows] if pane == "prediction" else rows],
                "error": verdicts.error[rows],
                "size": objects.sizes[rows],
                **{name: objects.column(name)[rows] for name in ("label", "score")},
            }
        )
    return pooled_pairs(pairs), SampleTable.of(wrong).columns


def _lines(
    matching: Matching, model: str, names: Sequence[str], images: Images, sample_ids: Sequence[str]
) -> bytes:
    diagnosis = Diagnosis(Matcher(*images), matching)
    return object_lines(diagnosis, model, sample_ids, names).encode(errors="backslashreplace")


def _draw(
    image: Images,
    min_score: float | None,
    shots: Sequence[Shot],
    analysis: Analysis,
    names: Sequence[str],
    in_pixels: bool,
    is_on_map: bool,
) -> list[Picture]:
    assert analysis.matching
    is_kept = _is_kept(image, min_score)
    diagnosis = _diagnose(image, analysis.matching, is_kept)
    (layout,) = image.layouts
    shape = layout[::-1] if len(layout) == 2 else layout
    shape = shape or _photographed_shape(shots[0]) or _extent(image, in_pixels)
    scale = (1, 1) if in_pixels else (shape[1], shape[0])
    painter = ObjectPainter(diagnosis, names, shape, bool(analysis.scores), scale)
    painter, pictures = _fitted(painter, image) if is_on_map else painter, []
    for shot in shots:
        framing, focus = shot.framing, shot.focus
        if is_on_map:  # nothing says where on the map a photograph lies
            framing = framing._replace(photograph=None)
        if focus and focus.pane == "prediction":
            focus = focus._replace(place=int(is_kept[: focus.place].sum()))
        pictures.append(painter.draw(framing, focus))
    return pictures


def _fitted(painter: ObjectPainter, image: Images) -> ObjectPainter:
    """The painter for the part of a map that holds the objects, with north at the top."""
    x, y, width, height = (np.append(image.truth[name], image.prediction[name]) for name in BOX)
    if not (has_area := width * height > 0).any():
        return painter
    west, east = x[has_area].min(), (x + width)[has_area].max()
    south, north = y[has_area].min(), (y + height)[has_area].max()
    scale = _MAP_SIDE / max(east - west, north - south)
    shape = int((north - south) * scale) + 1, int((east - west) * scale) + 1
    return replace(painter, shape=shape, scale=(scale, -scale), origin=(west, north))


def _photographed_shape(shot: Shot) -> tuple[int, ...]:
    return shot.framing.photograph.shape() if shot.framing.photograph else ()


def _extent(image: Images, in_pixels: bool) -> tuple[int, ...]:
    """For an image whose size nothing states, one that holds its boxes."""
    if not in_pixels:
        return _UNKNOWN_SIDE, _UNKNOWN_SIDE
    true, predicted = (
        np.array([(side[start] + side[size]).max(initial=0) for start, size in _EXTENTS])
        for side in image[:2]
    )
    # One wild detection must not shrink the truths to nothing.
    reach = np.maximum(true, np.minimum(predicted, 4 * max(_UNKNOWN_SIDE, true.max())))
    return image_shape(*(1.02 * reach + 1)) or (_UNKNOWN_SIDE, _UNKNOWN_SIDE)
