"""How boxes, polygons, instances and panoptic segments are read and matched."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from ioulab.config.base import Location, Settings, as_tuple

MAX_THRESHOLDS = 16  # a detection's outcomes at all of them share one integer

BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yolo"]
Overlap = Literal["iou", "giou", "diou", "boundary"]
Rule = Literal["coco", "voc", "optimal", "best-for-truth", "first"]
Crowd = Literal[
    "absorb", "excuse", "ignore", "drop", "count", "do-not-care", "group", "optional-group"
]
WithoutTruth = Literal["skip", "zero", "nan-if-detected"]
Credit = Literal["match", "iou", "tiou"]
Integration = Literal[
    "101-point", "101-point-float32", "11-point", "all-point", "trapezoid", "trapezoid-ramp"
]
Statistic = Literal[
    "ap", "recall", "pq", "sq", "rq", "object-iou", "pooled-iou", "aji", "cell-ap", "cell-accuracy",
    "precision", "f1",
]  # fmt: skip
VocPixels = Literal["as-written", "zero-based", "edges"]

# The settings that change what is read from the same files, for use in cache keys.
READING_SETTINGS = {
    *("box_format", "truth_box_format", "results_box_format", "score_column", "file_per"),
    *("kpt_shape", "voc_pixels", "subset", "image_sizes", "area", "truth_area"),
    *("id_divisor", "class_channel", "components", "class_field", "image_labels", "hierarchy"),
}

Thresholds = Annotated[
    tuple[Annotated[float, Field(ge=0, le=1)], ...],
    BeforeValidator(as_tuple),
    Field(min_length=1, max_length=MAX_THRESHOLDS),
]


class CustomMatching(Settings):
    """A convention of your own: a preset with some of its axes changed."""

    base: str = "coco-ap"
    """The preset that supplies every axis not given here."""
    overlap: Overlap | None = None
    """IoU of the boxes or masks, GIoU or DIoU of boxes, or the lesser of mask and Boundary IoU."""
    extra_pixel: bool | None = None
    """Whether a box is `max - min + 1` wide and high, as in Pascal VOC."""
    thresholds: Thresholds | None = None
    """The overlaps that a match needs; the score is the mean over them. Objects that do not
    intersect never match."""
    strict: bool | None = None
    """Whether an overlap must exceed the threshold (>) or only reach it (>=)."""
    rule: Rule | None = None
    """In order of score, take the best free truth (coco) or the best truth if it is free (voc);
    or choose the pairs of greatest total overlap (optimal); or give each truth its best detection,
    even if another has it too (best-for-truth); or in order of score, take the first free truth in
    the file (first)."""
    equal_overlaps: Literal["first", "last"] | None = None
    """Which of two truths that it overlaps equally a detection takes."""
    crowd: Crowd | None = None
    """A crowd absorbs any detections inside it, excuses unmatched ones that lie mostly on it,
    is ignored like a difficult object, is dropped, counts as an ordinary object, or as a
    do-not-care region removes the detections that lie mostly on it before any is matched. As
    Open Images' group it takes the detections inside it that match nothing else, of which the
    first finds it; an optional-group takes them too, but need not be found."""
    difficult: Literal["ignore", "count"] | None = None
    """Whether objects marked difficult or ignore are neither required nor penalised."""
    limit: PositiveInt | Literal["none"] | None = None
    """How many of the highest-scoring detections are kept."""
    limit_per: Literal["class", "image"] | None = None
    """Whether the limit is on each class in an image or on the whole image."""
    min_score: float | None = None
    """Detections that score less are left out."""
    area_range: tuple[float, float] | None = None
    """The least and greatest area, in pixels, of the objects that count."""
    min_area: NonNegativeFloat | None = None
    """Truths of a smaller area are left out, and so are detections of no greater area."""
    credit: Credit | None = None
    """What a match adds to precision, recall and F1: 1 (match), its IoU, or its TIoU."""
    statistic: Statistic | None = None
    """What is computed from the matches."""
    integration: Integration | None = None
    """How the precision-recall curve becomes AP."""
    without_truth: WithoutTruth | None = None
    """The AP of a class with no truth that counts: it is skipped, it is 0, or it is 0 unless the
    class has detections, which leave the mean undefined."""


class Detection(Settings):
    """Settings of the tasks boxes, polygons, instances and panoptic."""

    box_format: BoxFormat | None = None
    """What the four numbers in text files are: two corners (xyxy), corner and size (xywh),
    centre and size (cxcywh), or centre and size as fractions of the image (yolo)."""
    truth_box_format: BoxFormat | None = None
    """The format of the truth's text files, where it differs from `box_format`."""
    results_box_format: Literal["xyxy", "xywh", "cxcywh"] | None = None
    """What `bbox` holds in predictions in COCO's JSON, if they depart from its xywh."""
    score_column: Literal["second", "last"] | None = None
    """Where a text line has its score. It is second, except that YOLO files have it in either
    place and are read in whichever way keeps the boxes inside the image."""
    file_per: Literal["image", "class"] | None = None
    """Whether predictions have a text file for each image, or as in the VOC devkit for each class.
    By default, for each class if the files are named as the devkit names them."""
    kpt_shape: tuple[PositiveInt, Literal[2, 3]] | None = None
    """For YOLO lines in which keypoints follow the box: how many, and the numbers of each. By
    default as in data.yaml; without either, a long line is a polygon."""
    voc_pixels: VocPixels = "as-written"
    """VOC's XML and the devkit's results count pixels from 1. `zero-based` takes 1 from all four
    numbers; `edges` takes it from xmin and ymin only, which gives the outer edges of the pixels."""
    subset: str | None = None
    """The part of the truth to score: a key of its data.yaml (by default val), a list in VOC's
    ImageSets/Main, a subset of a CVAT project, or all."""
    image_sizes: tuple[PositiveInt, PositiveInt] | Location | None = None
    """For relative boxes: [width, height], a folder of the images, or a table with the columns
    id, width and height. Not needed if either side's files state the sizes."""
    id_divisor: Annotated[int, Field(gt=1)] | None = None
    """For instance maps that hold classes: an id is class * id_divisor + instance, and a smaller
    id is a whole class, as in Cityscapes (1000). Without it all instances are of one class."""
    class_channel: NonNegativeInt | None = None
    """For instance maps whose ids are in the source's `channel`: the channel that holds the
    classes. An object has the class of most of its pixels."""
    components: Literal["truth", "prediction", "both"] | None = None
    """The sides whose id maps are divided into connected regions, each of which is an object.
    Pixels that touch at a corner are connected."""
    class_field: str | None = None
    """The property of GeoJSON features, or the column of a table of polygons, that holds the
    class. By default one named like class, label or category."""
    image_labels: Location | None = None
    """Open Images' table of the classes that were verified in each image, with the columns
    ImageID, LabelName and Confidence. `open-images-ap` judges a class only there."""
    hierarchy: Location | None = None
    """Open Images' hierarchy of classes, in JSON. A true object then also counts as each of its
    ancestors, and the image-level labels spread likewise."""
    iou_thresholds: Annotated[
        tuple[Annotated[float, Field(gt=0, le=1)], ...], BeforeValidator(as_tuple)
    ] = ()
    """Further thresholds for COCO's and VOC's AP: 0.3 adds coco-ap30, voc2007-ap30 and
    voc2012-ap30, or for polygons coco-ap30 and dota-ap30."""
    max_detections: Annotated[
        tuple[PositiveInt, ...], BeforeValidator(as_tuple), Field(min_length=1)
    ] = (1, 10, 100)
    """COCO's limits on the detections of a class in an image. Recall is given at each, and AP
    at the greatest."""
    min_score: float | None = None
    """The least score that counts towards PQ, F1 and the plain IoUs, which rank no detections."""
    area: Literal["coco", "box", "mask"] = "coco"
    """What makes a predicted mask small, medium or large: its box, its pixels, or as in
    pycocotools its box if the first result states one."""
    truth_area: Literal["stated", "measured"] = "stated"
    """Whether a true object in COCO's JSON has the `area` that it states, as in pycocotools, or
    that of its box or mask."""
    presets: Annotated[tuple[str, ...], BeforeValidator(as_tuple)] = ()
    """The presets to compute besides the task's usual headline, which saves time on millions of
    detections. In a name, * stands for any text, as in coco-*. By default all are computed."""
    conventions: dict[str, CustomMatching] = Field(default_factory=dict)
    """Your own conventions, by name."""
