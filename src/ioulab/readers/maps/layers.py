"""The polygons of a GeoJSON file, a GeoPackage or a shapefile, each with its label."""

import codecs
import contextlib
import shutil
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.counting.runs import COLOUR_BASE, NO_PREDICTION
from ioulab.errors import InputError, input_error
from ioulab.labels.names import name_key
from ioulab.phrases import some_names
from ioulab.readers.headings import column_key
from ioulab.readers.maps.polygons import FlatPolygons
from ioulab.readers.projections import parsed_system, system_of
from ioulab.readers.sidecars import sidecars_of
from ioulab.readers.source_file import SourceFile

# Each further read of GeoJSON parses it from its start, so a read takes many features.
_FEATURES_PER_READ, _FEATURES_PER_BATCH = 2**20, 2**16
_POLYGON, _MULTIPLE = 3, 4  # Shapely's types; those from the latter on have parts
# Fields that hold a class, in the order of preference. The last are those of polygonised rasters.
_USUAL_FIELDS = (
    *("classid", "classvalue", "class", "classname", "label", "categoryid", "category"),
    *("dn", "gridcode", "rasterval"),
)


class Labelling(NamedTuple):
    """How a file's features get their labels."""

    layer: str | None
    class_field: str | bool | None
    labels: Mapping[str, int]  # by the key of a class's name
    has_many_classes: bool  # so that polygons cannot simply be the foreground


@dataclass
class LayerReader:
    """Iterate over it for the polygons, in batches. `system` and `notes` are known afterwards."""

    file: SourceFile
    rule: Labelling
    system: str | None = None
    _fields: list[str] = field(default_factory=list)
    _field: str | None = None
    _seen: Counter[str] = field(default_factory=Counter)
    _foreground_names: set[str] = field(default_factory=set)

    def __iter__(self) -> Iterator[FlatPolygons]:
        import pyogrio

        with _on_disk(self.file) as path, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pyogrio")
            if path.lower().endswith("json"):
                _check_feature_types(self.file, path)
            layer = self._chosen_layer(path)
            described = pyogrio.raw.read(path, layer, max_features=1, read_geometry=False)[0]
            self.system = described["crs"] and system_of(parsed_system(described["crs"]))
            self._fields = list(described["fields"])
            self._field = self._chosen_field()
            columns = [self._field] if self._field else []
            first = 0
            while first % _FEATURES_PER_READ == 0:
                span = {"skip_features": first, "max_features": _FEATURES_PER_READ}
                _, _, shapes, values = pyogrio.raw.read(path, layer, columns=columns, **span)
                if not len(shapes):
                    break
                for start in range(0, len(shapes), _FEATURES_PER_BATCH):
                    batch = slice(start, start + _FEATURES_PER_BATCH)
                    yield from self._polygons(shapes[batch], [v[batch] for v in values], first)
                    first += len(shapes[batch])
                del shapes, values  # before the next read, which is as large

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._seen["others"]:
            notes.append("has points, lines or features without a shape, which are left out.")
        if self._field and not self.rule.class_field and self._seen["not 1"]:
            notes.append(
                f"has its labels taken from the field '{self._field}'; 'class_field' names "
                "another, and 'class_field: false' gives every polygon the label 1."
            )
        if len(self._foreground_names) > 1:
            notes.append(
                f"has several names in the field '{self._field}', which all get the label 1: "
                f"{some_names(sorted(self._foreground_names))}. 'labels' can tell them apart."
            )
        return notes

    def _chosen_layer(self, path: str) -> str | None:
        import pyogrio

        if not (self.rule.layer or path.lower().endswith(".gpkg")):
            return None
        # Tables without shapes, such as QGIS's styles, are no candidates.
        names = [name for name, geometry in pyogrio.list_layers(path) if geometry]
        if self.rule.layer in names or (self.rule.layer is None and len(names) == 1):
            return self.rule.layer or names[0]
        raise input_error(
            self.file,
            f"has the layers {some_names(names, 12)}" if names else "has no layer of shapes",
            "name the one that is the truth with this source's 'key'.",
        )

    def _chosen_field(self) -> str | None:
        class_field, fields = self.rule.class_field, self._fields
        if class_field is False:
            return None
        if class_field in fields:
            return str(class_field)
        by_key = {column_key(name): name for name in fields}
        wanted = [column_key(str(class_field))] if class_field else _USUAL_FIELDS
        return next((by_key[key] for key in wanted if key in by_key), None)

    def _polygons(
        self, shapes: NDArray[Any], values: list[NDArray[Any]], first: int
    ) -> Iterator[FlatPolygons]:
        import shapely

        with np.errstate(invalid="ignore"):  # a ring that starts with NaN gives no shape
            parts, feature = shapely.from_wkb(shapes, on_invalid="fix"), np.arange(len(shapes))
        while (shapely.get_type_id(parts) >= _MULTIPLE).any():
            self._seen["others"] += int(shapely.is_missing(parts).sum())
            parts, whole = shapely.get_parts(parts, return_index=True)
            feature = feature[whole]
        is_area = (shapely.get_type_id(parts) == _POLYGON) & ~shapely.is_empty(parts)
        self._seen["others"] += int((~is_area).sum())
        if not is_area.any():
            return
        feature = feature[is_area]
        _, points, (ring_ends, polygon_ends) = shapely.to_ragged_array(
            parts[is_area], include_z=False, include_m=False
        )
        if not np.isfinite(points).all():
            raise ValueError("a coordinate is not a finite number")
        labels = (
            self._labels(values[0][feature], first + feature) if values else self._ones(feature)
        )
        self._seen["not 1"] += int((labels != 1).sum())
        counts = (np.diff(ends).astype(np.int64) for ends in (polygon_ends, ring_ends))
        yield FlatPolygons(first + feature, labels, *counts, *points.T)

    def _ones(self, feature: Indices) -> NDArray[np.int32]:
        """Label all 1. A missing field is refused only here, as empty GeoJSON has no fields."""
        class_field = self.rule.class_field
        if class_field or (class_field is None and self.rule.has_many_classes):
            lack = (
                f"no field '{class_field}'" if class_field else "no field known to hold the class"
            )
            raise input_error(
                self.file,
                f"has {lack}; its fields are {some_names(self._fields, 12) or 'none'}",
                "name the field with 'class_field' (--set truth.class_field=NAME), or declare "
                "'class_field: false' to give every polygon the label 1.",
            )
        return np.ones(len(feature), np.int32)

    def _labels(self, values: NDArray[Any], feature: Indices) -> NDArray[np.int32]:
        distinct, first, inverse = np.unique(values.astype(str), True, True)
        labels = [self._label(text, feature[at]) for text, at in zip(distinct, first, strict=True)]
        return np.array(labels, np.int32)[inverse]

    def _label(self, text: str, feature: int) -> int:
        text = {"True": "1", "False": "0"}.get(text, text.strip())
        if (known := self.rule.labels.get(name_key(text))) is not None:
            return known
        with contextlib.suppress(ValueError):
            if (number := float(text)).is_integer() and NO_PREDICTION < number < COLOUR_BASE:
                return int(number)
        is_blank = text in ("", "None", "nan")
        if not (is_blank or self.rule.class_field or self.rule.has_many_classes):
            self._foreground_names.add(text)
            return 1
        raise self._unlabelled("no value" if is_blank else f"'{text}'", feature)

    def _unlabelled(self, found: str, feature: int) -> InputError:
        return input_error(
            self.file,
            f"has {found} in the field '{self._field}' of feature {feature + 1:,}, where a whole "
            "number or the name of a class belongs",
            "correct it, or give each name its label, as in 'labels: {water: 1, forest: 2}' for "
            "this source. 'class_field: false' gives every polygon the label 1.",
        )


class _Member(msgspec.Struct, gc=False):
    type: Any = None


class _Collection(msgspec.Struct):
    features: list[_Member] = []


def _check_feature_types(file: SourceFile, path: str) -> None:
    """GDAL silently passes over a feature of GeoJSON whose type is misspelt or missing."""
    try:
        text = Path(path).read_bytes().removeprefix(codecs.BOM_UTF8)
        features = msgspec.json.decode(text, type=_Collection).features
    except (msgspec.DecodeError, UnicodeDecodeError):
        return  # GDAL reads more than strict JSON, and reports what it cannot
    for number, feature in enumerate(features, 1):
        if feature.type != "Feature":
            stated = "no type" if feature.type is None else f"the type {feature.type!r:.40}"
            remedy = 'give every feature "type": "Feature".'
            raise input_error(file, f"has {stated} in feature {number:,}", remedy)


@contextlib.contextmanager
def _on_disk(file: SourceFile) -> Iterator[str]:
    """A path for GDAL. A file in an archive or a bucket is copied, with those that belong to it."""
    sidecars = sidecars_of(file)
    with file.open():  # raises a clear error if the file cannot be read
        pass
    if Path(file.location).is_file():
        yield file.location
        return
    with tempfile.TemporaryDirectory(prefix="ioulab-") as folder:
        paths = [
            Path(folder, "layer" + Path(part.name).suffix.lower()) for part in (file, *sidecars)
        ]
        for part, path in zip((file, *sidecars), paths, strict=True):
            with part.open() as stream, path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        yield str(paths[0])
