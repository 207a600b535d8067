"""Sets of classes: the user's own table, and those of well-known datasets."""

import colorsys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ioulab.labels import _ade20k
from ioulab.labels.maps import Colour
from ioulab.labels.names import plain_name


@dataclass(frozen=True)
class ClassTable:
    """Classes as a user lists them. Rows that share a name are one class."""

    names: Sequence[str]
    ids: Sequence[int] | None = None  # the value of each row in the masks; else its position
    colours: Sequence[Colour] | None = None
    # What else the file says. Unions list mask values.
    void_ids: Sequence[int] = ()
    void_colours: Sequence[Colour] = ()
    background: str | None = None
    regions: Mapping[str, Sequence[int]] | None = None
    categories: Mapping[str, Sequence[int]] | None = None
    notes: Sequence[str] = ()  # warnings about what the file holds, and was not used

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", [plain_name(name) for name in self.names])


@dataclass(frozen=True)
class ClassSet:
    """A table of classes, with all else that a benchmark defines about them."""

    table: ClassTable
    void_ids: Sequence[int] = ()
    void_colours: Sequence[Colour] = ()
    # The dataset's own numbering, where the table has the train ids.
    label_ids: "ClassSet | None" = None
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    instance_sizes: Mapping[str, float] = field(default_factory=dict)  # mean pixels, for iIoU
    # Void ids that category iIoU nevertheless accepts as a prediction of that class's category.
    category_aliases: Mapping[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Unless void values or colours are given, take those that the table declares."""
        object.__setattr__(self, "void_ids", self.void_ids or self.table.void_ids)
        object.__setattr__(self, "void_colours", self.void_colours or self.table.void_colours)


def parse_colour(text: str) -> Colour:
    red, green, blue = bytes.fromhex(text.removeprefix("#"))
    return red, green, blue


def distinct_colours(count: int) -> list[Colour]:
    """Colours for classes that have none. Golden-ratio steps keep neighbours' hues apart."""
    shades = (
        colorsys.hsv_to_rgb((0.58 + i * 0.618034) % 1, 0.6, 0.9 - i % 3 * 0.14)
        for i in range(count)
    )
    return [(round(255 * r), round(255 * g), round(255 * b)) for r, g, b in shades]


def _table(listing: str, ids: Sequence[int] | None = None) -> ClassTable:
    """Read "name #rrggbb, name #rrggbb, ..."."""
    names, colours = zip(*(entry.strip().split(" #") for entry in listing.split(",")), strict=True)
    return ClassTable(names, ids, [parse_colour(colour) for colour in colours])


_BLACK = (0, 0, 0)
_CITYSCAPES_IDS = (7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33)
_CITYSCAPES_VOID = "000000 6f4a00 510051 faaaa0 e6968c b4a5b4 966464 96785a 00005a 00006e"
_CITYSCAPES = ClassSet(
    _table(
        """road #804080, sidewalk #f423e8, building #464646, wall #66669c, fence #be9999,
        pole #999999, traffic light #faaa1e, traffic sign #dcdc00, vegetation #6b8e23,
        terrain #98fb98, sky #4682b4, person #dc143c, rider #ff0000, car #00008e, truck #000046,
        bus #003c64, train #005064, motorcycle #0000e6, bicycle #770b20""",
        _CITYSCAPES_IDS,
    ),
    void_ids=[i for i in range(-1, 34) if i not in _CITYSCAPES_IDS],
    void_colours=[parse_colour(colour) for colour in _CITYSCAPES_VOID.split()],
    categories={
        "flat": ("road", "sidewalk"),
        "construction": ("building", "wall", "fence"),
        "object": ("pole", "traffic light", "traffic sign"),
        "nature": ("vegetation", "terrain"),
        "sky": ("sky",),
        "human": ("person", "rider"),
        "vehicle": ("car", "truck", "bus", "train", "motorcycle", "bicycle"),
    },
    instance_sizes={
        "person": 3462.4756337644,
        "rider": 3930.4788056518,
        "car": 12794.0202738185,
        "truck": 27855.1264367816,
        "bus": 35732.1511111111,
        "train": 67583.7075812274,
        "motorcycle": 6298.7200839748,
        "bicycle": 4672.3249222261,
    },
    category_aliases={29: "car", 30: "car"},  # caravan and trailer count as vehicles
)

PRESETS: Mapping[str, ClassSet] = {
    "cityscapes": _CITYSCAPES,
    "cityscapes-train-ids": replace(
        _CITYSCAPES,
        table=replace(_CITYSCAPES.table, ids=None),
        void_ids=[255, -1],
        label_ids=_CITYSCAPES,
        category_aliases={},
    ),
    "voc": ClassSet(
        _table(
            """background #000000, aeroplane #800000, bicycle #008000, bird #808000, boat #000080,
            bottle #800080, bus #008080, car #808080, cat #400000, chair #c00000, cow #408000,
            diningtable #c08000, dog #400080, horse #c00080, motorbike #408080, person #c08080,
            pottedplant #004000, sheep #804000, sofa #00c000, train #80c000, tvmonitor #004080"""
        ),
        void_ids=[255],
        void_colours=[(224, 224, 192)],
    ),
    "ade20k": ClassSet(_table(_ade20k.CLASSES, range(1, 151)), [0], [_BLACK]),
    "camvid": ClassSet(
        _table(
            """sky #808080, building #800000, pole #c0c080, road #804080, pavement #3c28de,
            tree #808000, sign #c08080, fence #404080, car #400080, pedestrian #404000,
            bicyclist #0080c0"""
        ),
        void_ids=[11, 255],
        void_colours=[_BLACK],
    ),
    "loveda": ClassSet(
        _table(
            """background #ffffff, building #ff0000, road #ffff00, water #0000ff, barren #9f81b7,
            forest #00ff00, agricultural #ffc380""",
            range(1, 8),
        ),
        void_ids=[0],
        void_colours=[_BLACK],
    ),
}
