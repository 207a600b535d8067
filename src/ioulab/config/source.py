"""Where a set of masks is, and how to read it."""

import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from ioulab.config.base import Location, Settings

_TABLE = re.compile(r"\.(csv|tsv|xls[xmb]?|ods)(\.zip)?$", re.IGNORECASE)
_BURN_SPELLINGS = {"center": "centre", "all_touched": "all-touched", "touched": "all-touched"}

Layout = Literal["file-per-sample", "file-per-class", "slices", "numbered-parts", "tiles"]
Burn = Literal["centre", "all-touched"]
# The settings that only polygons have.
POLYGON_SETTINGS = frozenset({"class_field", "burn", "fill", "grid"})


class Source(Settings):
    """A set of masks. A bare path stands for `{path: ...}`."""

    path: Location
    """A folder, one file, a zip or tar archive, a folder inside one, or an s3:// address."""

    suffix: str | None = None
    """Read only files whose names end like this (`_mask`, `_mask.png`, `.png`), and leave it out
    of the sample id."""

    prefix: str | None = None
    """Read only files whose names start like this, and leave it out of the sample id."""

    layout: Layout | None = None
    """What makes a sample, by default one file. `file-per-class`: binary masks named for their
    classes. `slices`: a folder's files, stacked. `numbered-parts`: x_mask with x_mask_1. `tiles`:
    the files are pieces of one map, and where they overlap the last counts."""

    labels: tuple[str, ...] | dict[str, Annotated[int, Field(gt=0, lt=2**30)]] | None = None
    """The label of each class that class files, a run-length table, COCO JSON or polygons name: a
    list, counted from 1, or a mapping. By default COCO's ids, or else alphabetical order."""

    sizes: "tuple[PositiveInt, PositiveInt] | Source | None" = None
    """For a run-length table without them, the images' sizes: WIDTHxHEIGHT, or the path of images
    or masks that are named alike."""

    run_order: Literal["columns", "rows"] | None = None
    """Whether a run-length table counts down the columns (the default) or along the rows."""

    threshold: FiniteFloat | None = None
    """Values above this are 1 and the rest 0: 127 for JPEG and 8-bit scores, 0.5 for
    probabilities, 0 for logits. It follows any scaling that the file declares."""

    channels: Literal["argmax", "overlapping", "colours", "alpha", "depth"] | None = None
    """What the channels hold: `argmax` for scores or one-hot classes, `overlapping` for one mask
    per class, `colours` for RGB (or the colours of a palette), `alpha` for a mask drawn in the
    transparency, `depth` if they are no channels but the slices of a volume."""

    channel: NonNegativeInt | None = None
    """Read only this channel, counted from 0."""

    channel_axis: int | None = None
    """The axis of the channels. By default the one the file names, or else the first or the
    last, where the shape leaves no doubt."""

    transpose: bool | tuple[NonNegativeInt, ...] | None = None
    """`true` reverses the order of the spatial axes and a list gives their new order; either
    implies `geometry: ignore`. `false` confirms that they are in the other side's order."""

    key: str | None = None
    """The array to read from an .npz, .mat or HDF5 file or a Zarr group that holds several, the
    layer of a GeoPackage, or the part of a SemanticKITTI label: `semantic`, `instance` or
    `panoptic`."""

    nodata: Literal["void", "label", "void-even-zero"] = "void"
    """Whether the pixels that a file marks as no data are void, or labels like any other. Under
    `void`, a no-data value of 0 is still a label."""

    geometry: Literal["check", "ignore"] = "check"
    """`check` reorients masks as their headers say and compares their grids; `ignore` takes the
    pixels in the order stored."""

    affine: Literal["sform", "qform"] | None = None
    """Which of a NIfTI header's two positions to follow. By default the sform, if it has one."""

    white_is_zero: Literal["keep", "invert"] | None = None
    """For a MinIsWhite TIFF: `keep` the stored values (the default), or `invert` them so that
    black is 0."""

    class_field: str | Literal[False] | None = None
    """For polygons, the field that holds each one's label or class name. `false` gives them all
    the label 1. By default a field with a usual name such as `class` is taken."""

    burn: Burn | None = None
    """A polygon takes the pixels whose `centre` it holds (the default), or `all-touched`."""

    fill: Annotated[int, Field(gt=-(2**31), lt=2**30)] | Literal["void"] | None = None
    """The label outside every polygon, by default 0. With `void`, only the polygons are scored."""

    grid: "Source | None" = None
    """The rasters on whose grids polygons are burned; by default the first model's predictions."""

    @model_validator(mode="before")
    @classmethod
    def _from_bare_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | os.PathLike) else value

    @field_validator("sizes", mode="before")
    @classmethod
    def _from_width_by_height(cls, value: Any) -> Any:
        size = re.fullmatch(r"(\d+) ?[x×] ?(\d+)", value) if isinstance(value, str) else None
        return size.groups() if size else value

    @field_validator("burn", mode="before")
    @classmethod
    def _one_spelling(cls, value: Any) -> Any:
        return _BURN_SPELLINGS.get(str(value), value)

    @model_validator(mode="after")
    def _one_rule_for_channels(self) -> Self:
        if self.channels == "argmax" and self.threshold is not None:
            raise ValueError("'channels: argmax' and 'threshold' exclude each other; keep one")
        if self.channels is not None and self.channel is not None:
            raise ValueError("'channels' and 'channel' exclude each other; keep one")
        return self

    @model_validator(mode="after")
    def _parts_have_a_suffix(self) -> Self:
        if self.layout == "numbered-parts" and not self.suffix:
            raise ValueError("'layout: numbered-parts' needs the 'suffix' that the numbers follow")
        return self

    def sized_like(self, other: "Source") -> Self:
        """A table of run lengths that declares no `sizes` takes them from the other side."""
        is_in_memory = other.path.startswith("array://")
        if self.sizes is not None or is_in_memory or not _TABLE.search(self.path):
            return self
        settings = other.model_dump(include=set(Source.model_fields), exclude_defaults=True)
        return self.model_copy(update={"sizes": Source(**settings)})

    @property
    def checks_geometry(self) -> bool:
        return self.geometry == "check" and not self.transpose

    @property
    def overlaps(self) -> bool:
        """Whether raw labels are sets of classes, bit `c` standing for channel `c`."""
        return self.channels == "overlapping"

    @property
    def reading_rule(self) -> str:
        """Every setting that changes the labels read from a file, for use in cache keys."""
        # These reach the keys through each file's name or stamp.
        in_stamps = {"path", "suffix", "prefix", "sizes", *POLYGON_SETTINGS}
        return self.model_dump_json(include=set(Source.model_fields) - in_stamps)
