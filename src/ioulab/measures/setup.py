"""All that a measure may depend on, besides the pixels."""

from collections.abc import Mapping
from dataclasses import dataclass

from ioulab.config.project import Dataset
from ioulab.config.spacing import PIXELS, Length
from ioulab.config.structures import StructureSettings
from ioulab.errors import input_error
from ioulab.labels.space import LabelSpace, build_label_space
from ioulab.measures.structures import Structures
from ioulab.phrases import some_names


@dataclass(frozen=True)
class Setup:
    dataset: Dataset
    space: LabelSpace
    # Each unit in which the truth's files give their spacing, with one of those files.
    units: Mapping[str, str]
    dimensions: frozenset[int]  # the numbers of axes that the masks have

    @classmethod
    def example(cls) -> "Setup":
        """A dataset of scans with every option on, for listing the measures' scores."""
        options = dict.fromkeys(("binary", "surface", "lesions", "errors"), True)
        dataset = Dataset.model_validate({"truth": "scans", **options})
        return cls(dataset, build_label_space(dataset), {"mm": "scan"}, frozenset({3}))

    @property
    def unit(self) -> str:
        """The unit of all lengths. Mixed units are refused, since their mean has no meaning."""
        if self.dataset.spacing is not None:
            return PIXELS if self.dataset.spacing == PIXELS else self.dataset.spacing_unit
        if len(self.units) > 1:
            examples = some_names([f"{file} in {unit}" for unit, file in self.units.items()])
            raise input_error(
                self.dataset.truth.path,
                f"gives lengths in several units: {examples}",
                "give every file its spacing, or declare 'spacing' (--spacing), which may be "
                "'pixels'.",
            )
        return next(iter(self.units), PIXELS)

    def in_unit(self, setting: str, length: float | Length) -> float:
        """Convert a setting's length to `unit`. A bare number is taken to be in that unit."""
        if not isinstance(length, Length):
            return float(length)
        if (converted := length.converted_to(self.unit)) is None:
            cause = f"is {length}, but the truth's lengths are in {self.unit}"
            raise input_error(setting, cause, "declare 'spacing' (--spacing), or give no unit.")
        return converted

    def structures(self, settings: StructureSettings) -> Structures:
        """The regions if any are declared and wanted, and otherwise the scored classes."""
        space, forfeits = self.space, self.dataset.missing == "worst"
        if settings.labels == "regions" and not space.regions:
            raise input_error("labels: regions", "finds no regions", "declare them in 'regions'.")
        if space.regions and settings.labels != "classes":
            members = dict(enumerate(map(tuple, space.regions.values())))
            return Structures(space, members, tuple(space.regions), forfeits)
        left_out = {*space.ignored, *space.excluded}
        if settings.background == "exclude" and not space.truth.overlaps:
            left_out.add(space.background)
        members = {c: (c,) for c in range(len(space.names)) if c not in left_out}
        return Structures(space, members, (), forfeits)

    def refuse_many_axes(self, option: str) -> None:
        if (axes := max(self.dimensions, default=0)) > 3:
            cause = f"has masks with {axes} axes, but {option} takes images and volumes"
            raise input_error(self.dataset.truth.path, cause, "save each volume as its own sample.")
