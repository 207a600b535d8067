"""Well-known formats that are not read, so that an error can name them and the way to convert."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ioulab.errors import input_error
from ioulab.readers.source_file import SourceFile
from ioulab.readers.text import opening

_FILES_TO_OPEN = 5
_RESULTS = (
    'a list of {"image_id", "category_id", "bbox": [x, y, width, height], "score"} saved with '
    "json.dump"
)
_AS_POLYGONS = "score them with --task polygons."


@dataclass(frozen=True)
class _Foreign:
    name: str
    extensions: tuple[str, ...]
    marker: str  # a pattern that the start of such a file holds; empty if the extension suffices
    remedy: str

    def first_among(self, files: Sequence[SourceFile]) -> SourceFile | None:
        fitting = (file for file in files if file.name.lower().endswith(self.extensions))
        for file in islice(fitting, _FILES_TO_OPEN):
            if not self.marker or re.search(self.marker, opening(file), re.DOTALL):
                return file
        return None


_FOREIGN = (
    _Foreign(
        "a project or export of the VGG Image Annotator (VIA)",
        (".json", ".csv"),
        r'"_via_|shape_attributes|"regions"\s*:.*"file_attributes"',
        "open it in VIA, and choose Annotation > Export Annotations (COCO format).",
    ),
    _Foreign(
        "Label Studio's own export",
        (".json", ".csv"),
        r'"from_name"|"original_width"|\blead_time\b',
        "in Label Studio, choose Export and then COCO, YOLO or Pascal VOC XML.",
    ),
    _Foreign(
        "in Supervisely's format",
        (".json",),
        r'"classTitle"|"geometryType"|"geometry_config"|"projectType"',
        "run Supervisely's app Export to COCO on the project, and give the JSON that it writes.",
    ),
    _Foreign(
        "in Create ML's format",
        (".json",),
        r'"label"\s*:[^{}]*"coordinates"\s*:\s*\{|"coordinates"\s*:\s*\{[^{}]*\}[^{}]*"label"',
        "export the dataset from the labelling tool as COCO JSON or Pascal VOC XML.",
    ),
    _Foreign(
        "in the Scalabel format of BDD100K",
        (".json",),
        r'"box2d"|"poly2d"',
        "convert it to COCO JSON with the to_coco command of BDD100K's toolkit.",
    ),
    _Foreign(
        "the output of Ultralytics' Results.to_json, which names no image",
        (".json",),
        r'"confidence"\s*:[^{}]*"box"\s*:\s*\{',
        "give the predictions.json of val(save_json=True), or the labels folder of "
        "predict(save_txt=True, save_conf=True).",
    ),
    _Foreign("a list of Ultralytics' rotated boxes", (".json",), r'"rbox"\s*:', _AS_POLYGONS),
    _Foreign(
        "a list of COCO keypoint results",
        (".json",),
        r'\A\s*\[(?!.*"(bbox|segmentation)").*"keypoints"',
        "add each object's bbox, since keypoints are not scored.",
    ),
    _Foreign(
        "in DOTA's format of rotated boxes",
        (".txt",),
        r"(?m)^(-?[\d.]+ ){8}[A-Za-z][\w-]*( [012])?\r?$",
        _AS_POLYGONS,
    ),
    _Foreign(
        "in the format of DOTA's results",
        (".txt",),
        r"\A[A-Za-z]\S* [\d.e-]+( -?[\d.]+){8}\r?(\n|\Z)",
        _AS_POLYGONS,
    ),
    _Foreign(
        "in ICDAR's format of text outlines",
        (".txt",),
        r"(?m)^(-?[\d.]+, ?){8,}[^\d\s,.-]",
        _AS_POLYGONS,
    ),
    _Foreign("GeoJSON", (".geojson", ".json"), r'"type"\s*:\s*"Feature', _AS_POLYGONS),
    _Foreign("a table of polygons in WKT", (".csv", ".tsv"), r"POLYGON ?Z? ?\(\(", _AS_POLYGONS),
    _Foreign(
        "in the format of VisDrone or MOTChallenge",
        (".txt",),
        r"\A(-?[\d.]+, ?){7,9}-?[\d.]+,?\r?(\n|\Z)",
        "write a table with the columns filename, class, left, top, width, height and score. "
        "If each line is the corners of a word, as in ICDAR's results, use --task polygons.",
    ),
    _Foreign(
        "a pickle, which is not opened because that can run any code",
        (".pkl", ".pickle", ".pt", ".pth"),
        "",
        f"load it where you made it, and give {_RESULTS}. Detectron2 writes such a list to "
        "coco_instances_results.json, and MMDetection to its evaluator's outfile_prefix.",
    ),
    _Foreign(
        "a TFRecord file",
        (".tfrecord", ".tfrecords", ".record"),
        "",
        "give the COCO JSON, VOC XML or CSV table from which it was made.",
    ),
    _Foreign(
        "in JSON Lines",
        (".jsonl", ".ndjson"),
        "",
        f"export the annotations as COCO JSON; for predictions, give {_RESULTS}.",
    ),
)
FOREIGN_EXTENSIONS = tuple({ending for foreign in _FOREIGN for ending in foreign.extensions})


def refuse_foreign(files: Sequence[SourceFile], *, reads_polygons: bool = False) -> None:
    """Given files that could not be read, raise if that is because of their format."""
    for foreign in _FOREIGN:
        may_be_read = reads_polygons and "--task polygons" in foreign.remedy
        if not may_be_read and (file := foreign.first_among(files)):
            raise input_error(file, f"is {foreign.name}", foreign.remedy) from None


def are_polygons(files: Sequence[SourceFile]) -> bool:
    """Whether the files are in a format that only the task polygons reads as objects."""
    return any(foreign.first_among(files) for foreign in _FOREIGN if foreign.remedy == _AS_POLYGONS)
