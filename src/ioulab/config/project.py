"""The config file as a whole."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, ValidationInfo, field_validator, model_validator

from ioulab.config.base import Location, Names, Settings, as_tuple, is_url
from ioulab.config.boundary import Boundary
from ioulab.config.classes import ClassSettings
from ioulab.config.cluster import Cluster
from ioulab.config.conventions import CustomConvention
from ioulab.config.detection import Detection
from ioulab.config.nightly import Gate, Refresh
from ioulab.config.ranking import Ranking
from ioulab.config.source import Source
from ioulab.config.spacing import Length, Spacing, or_length
from ioulab.config.split import Split
from ioulab.config.structures import Lesions
from ioulab.config.surface import Surface
from ioulab.config.uncertainty import Uncertainty
from ioulab.limits import MAX_PROPOSALS

TaskName = Literal["semantic", "boxes", "instances", "panoptic", "polygons"]
Missing = Literal["error", "empty", "skip", "worst"]
# The keys of a dataset that choose only what is shown. They change no count and no score.
DISPLAY_KEYS = {"headline", "ranking", "cases", "columns", "images", "block_size", "error_raster"}

_MAP_FILE = re.compile(r"\.(tiff?|vrt|zarr|(geo)?json|gpkg|shp)$", re.IGNORECASE)


class Model(Source):
    """A model's predictions. A bare path is enough; one with `*` names a model for each match."""

    command: str | None = None
    """A Bash command that writes the predictions to {output}. With a split it runs once a fold,
    and otherwise in every `ioulab refresh`."""
    workdir: Location | None = None
    """Where the command runs; by default the folder of the config file."""
    timeout: float | None = Field(None, gt=0, le=10**6)
    """Seconds after which the command is stopped and counts as failed."""
    split: str | None = None
    """For cross-validation, the split whose folds it predicts; the path then holds {fold}."""

    @model_validator(mode="before")
    @classmethod
    def _default_workdir(cls, value: Any) -> Any:
        has_command = isinstance(value, dict) and value.get("command")
        return {"workdir": ".", **value} if has_command else value


class Dataset(ClassSettings):
    """One truth, and the models to score against it."""

    truth: Source
    """The ground truth: a folder, an archive or a file."""
    models: dict[str, Model] = Field(default_factory=dict)
    """The predictions of each model, by its name."""
    task: TaskName = "semantic"
    """Label maps (semantic), or objects to be matched."""
    group: str | None = None
    """A regular expression that finds a sample's group, such as its patient, in its id."""
    manifest: Location | None = None
    """A table with the columns id and group, and any others to break scores down by."""
    missing: Missing = "error"
    """What a truth without a prediction gets: an error, an all-void prediction, exclusion, or the
    worst score, which an invalid prediction then gets too."""
    resize: Literal["nearest"] | None = None
    """Resize each prediction to its truth, where unequal sizes would be an error."""
    align: Literal["truth"] | None = None
    """Reproject georeferenced predictions onto the truth's grid, and score the ground where both
    have data. Without it, grids that differ are an error."""
    block_size: Annotated[int | Length, or_length(NonNegativeInt)] | None = None
    """The side of the blocks that give a single map its intervals: pixels, or a length such as
    2km. By default there are about 64 blocks, and with 0 none."""
    error_raster: bool | None = None
    """Write a GeoTIFF of where each map is right and wrong. By default `errors` implies it for up
    to 100 samples."""
    boundary: Boundary | None = None
    """Also compute the scores that look only near contours."""
    objects: bool = False
    """Also compute the scores in which every object weighs the same."""
    instances: Source | None = None
    """Maps of instance ids for those scores. Without them, objects are connected components."""
    pixiou: bool = False
    """Also compute pixiou-reconstructed."""
    surface: Surface | None = None
    """Also compute the distances between contours or surfaces, and DAVIS's F."""
    proposals: bool = False
    """Score DAVIS's unsupervised task: match each true object of a video with a predicted id."""
    lesions: Lesions | None = None
    """Also score each lesion on its own, and count the missed and the false ones."""
    spacing: Spacing | None = None
    """A pixel's length: one for all axes, one for each, those for each sample id, or `pixels`. By
    default it comes from the truth's files."""
    spacing_unit: str = Field("mm", pattern=r"^\w[\w ]{0,19}$")
    """The unit of `spacing`."""
    headline: str | None = None
    """The score that orders the models; by default the first convention that applies."""
    ranking: Ranking | None = None
    """The scores that a challenge ranks the models by; by default the headline."""
    cases: bool | None = None
    """Write cases.csv, with a row for each model, sample and class. By default it is written if
    it has at most 100,000 rows."""
    errors: bool = False
    """Also say what kind of error each wrong pixel or detection is."""
    error_width: float = Field(0.01, gt=0)
    """How far boundary errors reach: pixels, or below 1 a share of the diagonal."""
    columns: Names = ()
    """The columns of the per-class table: iou, precision, recall, f1, or any score that has values
    by class."""
    images: Location | None = None
    """The photographs, named like the samples, to draw the pictures over."""
    detection: Detection = Field(default_factory=Detection)
    """How objects are read and matched."""
    splits: dict[str, Split] = Field(default_factory=dict)
    """Folds to make or to read, by name. Scores are also given for each fold."""

    @property
    def warnings(self) -> list[str]:
        """Sentences about settings that were given, but that this task does not use."""
        if self.task == "semantic":
            given = self.detection.model_dump(exclude_defaults=True)
            unused = [f"detection.{key}" for key in given]
        else:
            keys = ("regions", "categories", "class_weights", "allow_strays", "objects")
            unused = [key for key in keys if getattr(self, key)]
        return [f"{key} is not used by the task '{self.task}'." for key in unused]

    @model_validator(mode="before")
    @classmethod
    def _default_to_davis(cls, value: Any) -> Any:
        """Proposals may have ids that no truth has, so their classes cannot be inferred."""
        if not (isinstance(value, dict) and value.get("proposals") is True):
            return value
        has_classes = value.get("classes") or value.get("binary")
        classes = {} if has_classes else {"classes": MAX_PROPOSALS + 1, "ignore": 255}
        return {"headline": "davis-unsupervised-jf", **classes, **value}

    @field_validator("boundary", "surface", "lesions", mode="before")
    @classmethod
    def _false_is_off(cls, value: Any) -> Any:
        return None if value is False else value

    @field_validator("group")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"is not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        for name, model in self.models.items():
            if model.split is None:
                continue
            # The repeats of a split are named NAME.0, NAME.1 and so on.
            if not {model.split, model.split.rpartition(".")[0]} & self.splits.keys():
                raise ValueError(f"model {name!r} names the split {model.split!r}, not in splits")
            if "{fold}" not in model.path:
                raise ValueError(f"model {name!r} names a split, so its path needs {{fold}}")
        if self.task != "semantic":
            keys = ("resize", "instances", "pixiou", "surface", "lesions", "spacing", "cases")
            asked = [key for key in keys if getattr(self, key)]
            asked += ["proposals"] * self.proposals
            asked += [key for key in ("align", "block_size", "error_raster") if getattr(self, key)]
            asked += ["missing: worst"] * (self.missing == "worst")
            if self.boundary and isinstance(self.boundary.width, Length):
                asked.append(f"a boundary width in {self.boundary.width.unit}")
            if asked:
                raise ValueError(f"{asked[0]} applies only to the task 'semantic'")
        return self

    @model_validator(mode="after")
    def _find_tiles(self) -> Self:
        """A folder that is aligned with one scene holds its tiles. Only the names are looked at."""
        has_scene = any(_MAP_FILE.search(model.path) for model in self.models.values())
        is_folder = not (_MAP_FILE.search(self.truth.path) or self.truth.path.startswith("array:"))
        if self.align and has_scene and is_folder and not self.truth.layout:
            object.__setattr__(self, "truth", self.truth.model_copy(update={"layout": "tiles"}))
        for name, model in self.models.items():
            if model.layout == "tiles" and not self.align:
                raise ValueError(f"model {name!r} has the layout tiles, which needs 'align: truth'")
        return self

    @model_validator(mode="after")
    def _size_run_lengths(self) -> Self:
        """A table of run lengths seldom says how large its images are, but the other side does."""
        if self.task != "semantic" or self.resize:
            return self
        on_disk = [m for m in self.models.values() if not (m.command or m.split or "*" in m.path)]
        self.models.update({name: m.sized_like(self.truth) for name, m in self.models.items()})
        if on_disk:
            object.__setattr__(self, "truth", self.truth.sized_like(on_disk[0]))  # it is frozen
        return self


class Config(Settings):
    """An ioulab config. Relative paths start from the folder of the config file."""

    datasets: dict[str, Dataset] = Field(min_length=1)
    """The datasets, by name."""
    output: Location = Field("results", validate_default=True)
    """The folder for results, reports and logs. Each dataset gets a folder in it."""
    stores: Location | None = None
    """Another home for the Zarr stores, such as s3://bucket/benchmark."""
    cluster: Cluster = Field(default_factory=Cluster)
    """Where the work runs."""
    conventions: dict[str, CustomConvention] = Field(default_factory=dict)
    """Your own conventions for label maps, by name."""
    uncertainty: Uncertainty = Field(default_factory=Uncertainty)
    """The bootstrap."""
    gates: tuple[Gate, ...] = ()
    """The regression checks of `ioulab refresh`."""
    refresh: Refresh = Field(default_factory=Refresh)
    """Its other settings."""
    public: bool = False
    """Leave pictures of the truth, sample ids and local paths out of the pages, to publish them."""

    @field_validator("gates", mode="before")
    @classmethod
    def _listed(cls, gates: Any) -> Any:
        return as_tuple(gates)

    @field_validator("gates")
    @classmethod
    def _check_gates(cls, gates: tuple[Gate, ...], info: ValidationInfo) -> tuple[Gate, ...]:
        for name in (name for gate in gates for name in gate.datasets):
            if name not in info.data.get("datasets", [name]):
                raise ValueError(f"a gate names the dataset {name!r}, not in datasets")
        return gates

    @field_validator("output")
    @classmethod
    def _check_output(cls, output: str) -> str:
        if is_url(output):
            raise ValueError("must be a folder on disk; 'stores' may name an object store")
        return output
