"""Questions about one model that its counts alone cannot answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from PIL import Image

from ioulab.conventions.scorer import Scorer
from ioulab.errors import InputError
from ioulab.job.job import Job, remembered
from ioulab.phrases import some_names
from ioulab.readers.photographs import find_photographs, photograph_shape, read_photograph
from ioulab.readers.source_file import Entry
from ioulab.report.pictures.picture import Framing, GalleryItem, Picture, Topic
from ioulab.report.pictures.view import View

_WEAK_CLASSES = 3


class Shot(NamedTuple):
    """A picture to draw."""

    sample: str
    framing: Framing = Framing()
    focus: Any = None  # what it is about, in the terms of the task's painter
    min_score: float | None = None  # for detections, in place of the threshold of greatest F1


class Wanted(NamedTuple):
    """A `GalleryItem` before it is drawn."""

    topic: Topic
    subject: str
    note: str
    shot: Shot


@dataclass(frozen=True, eq=False)
class Inspector(ABC):
    """Reads a model's masks or objects again for pictures and details, but only on demand."""

    job: Job
    model: str
    scorer: Scorer
    class_names: Sequence[str]

    @property
    def sample_ids(self) -> Sequence[str]:
        return self.scorer.sample_ids

    @abstractmethod
    def details(self) -> Mapping[str, Any]:
        """More for the model's `details` in the results, ready for JSON."""

    @abstractmethod
    def _draw(self, shots: Sequence[Shot]) -> Sequence[Picture | None]: ...

    @abstractmethod
    def _telling_cases(self, weak: Sequence[int]) -> Iterator[Wanted]:
        """The worst case of each kind of error, and of each of the `weak` classes."""

    def object_rows(self) -> Iterator[bytes] | None:
        """The model's lines of objects.csv, if it has any."""
        return None

    def blocks(self) -> Scorer | None:
        """For a single scene, a scorer whose samples are its spatial blocks."""
        return None

    def write_error_rasters(self) -> list[str]:
        """Write any that are wanted, and return their names below the output folder."""
        return []

    def warnings(self) -> list[str]:
        if not self.job.dataset.images:
            return []
        found = self._photographs
        if not (lacking := [sample for sample in self.sample_ids if sample not in found]):
            return []
        return [
            f"{len(lacking):,} of {len(self.sample_ids):,} samples have no photograph of their "
            f"name in {self.job.dataset.images}, and are drawn without: {some_names(lacking)}."
        ]

    def draw(self, shots: Sequence[Shot]) -> Sequence[Picture | None]:
        """Draw each shot, over its photograph if there is one. None if it is too large to draw."""
        found, as_stored = self._photographs, not self.job.dataset.truth.checks_geometry

        def with_photograph(shot: Shot) -> Shot:
            backdrop = Backdrop(found[shot.sample], as_stored) if shot.sample in found else None
            return shot._replace(framing=shot.framing._replace(photograph=backdrop))

        return self._draw(list(map(with_photograph, shots)))

    def cases(self, results: Mapping[str, Any]) -> list[GalleryItem]:
        """The pictures for the report, given the model's entry in the results."""
        # The first convention, unlike the headline, is always a fraction that is high if good.
        by_class: Sequence[float | None] = next(iter(results["per_class"].values()), ())
        scored = sorted((v, label) for label, v in enumerate(by_class) if v is not None and v < 1)
        weak = [label for _, label in scored[: min(_WEAK_CLASSES, len(by_class) // 2)]]
        wanted = [
            *self._telling_cases(weak),
            *(Wanted("sample", "", "", Shot(worst["id"])) for worst in results["worst"]),
        ]
        pictures = self.draw([case.shot for case in wanted])
        return [
            GalleryItem(topic, subject, shot.sample, note, picture.embedded())
            for (topic, subject, note, shot), picture in zip(wanted, pictures, strict=True)
            if picture
        ]

    @property
    def _photographs(self) -> Mapping[str, Entry]:
        location = self.job.dataset.images
        return _photographs(self.job, location, tuple(self.sample_ids)) if location else {}


@remembered
def _photographs(job: Job, location: str, sample_ids: Sequence[str]) -> Mapping[str, Entry]:
    return find_photographs(location, sample_ids)


@dataclass(frozen=True)
class Backdrop:
    """A `Photograph` in a file. If the file is damaged, the picture is drawn without it."""

    file: Entry
    as_stored: bool  # whether the truth is read without regard to its headers

    def shape(self) -> tuple[int, ...]:
        try:
            return photograph_shape(self.file.examine())
        except InputError:
            return ()

    def __call__(self, view: View, size: tuple[int, int]) -> Image.Image | str:
        try:
            return read_photograph(
                self.file.examine(), view.shape, view.spans, size, as_stored=self.as_stored
            )
        except InputError as error:
            return f"The photograph {self.file.name} {error.problems[0].cause}."
