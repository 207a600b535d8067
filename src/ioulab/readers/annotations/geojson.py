"""GeoJSON: a file for each image or scene, or one file whose features name their images."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import shapely

from ioulab.errors import Problem, input_error
from ioulab.geometry.polygon_arrays import Shapes
from ioulab.phrases import some_names
from ioulab.readers.annotations.attributes import Attributes
from ioulab.readers.annotations.format import AnnotationFormat, Files
from ioulab.readers.annotations.model import Annotations, Image, Request, images_named, refuse_some
from ioulab.readers.annotations.polygons import (
    annotations_of_shapes,
    class_fields,
    unused_image_fields,
)
from ioulab.readers.files import SourceFile
from ioulab.readers.json_files import json_bytes, parsing_json
from ioulab.readers.naming import files_by_id
from ioulab.readers.numbers import parse_number
from ioulab.readers.text import opening

# A feature's `path`, `mask` or `sample` may well be something else.
_IMAGE_FIELDS = ("image id", "image", "image name", "sample id")
_FILES_TO_SNIFF = 3


class _Feature(msgspec.Struct, gc=False):
    geometry: msgspec.Raw = msgspec.Raw()
    properties: dict[str, Any] | None = None


class _GeoJson(_Feature, kw_only=True):
    """A collection, or a single feature."""

    type: str
    features: list[_Feature] | None = None
    crs: dict[str, Any] | None = None


@dataclass(frozen=True)
class _FeatureColumns:
    """The features of one file, as columns."""

    shapes: Shapes
    images: list[str]
    labels: list[str]
    scores: list[float]
    flags: list[int]
    crs: str
    fields: list[str]  # the names of the first feature's properties


def _claim(files: Files, request: Request) -> Files:
    named = [file for file in files if file.name.lower().endswith(".geojson")]
    starts = map(opening, files[:_FILES_TO_SNIFF])
    return named or (files if any(re.search(r'"type"\s*:\s*"Feature', s) for s in starts) else ())


def _read(files: Files, beside: Files, request: Request) -> Annotations:
    by_id, place = files_by_id(files, request.source), request.source.path
    read = functools.partial(_layer, request.encoding, class_fields(request))
    layers = request.each(read, list(by_id.values()))
    owners = np.repeat(np.arange(len(layers)), [len(layer.shapes) for layer in layers])

    def where(row: int) -> str:
        first = np.searchsorted(owners, owners[row])
        return f"{list(by_id.values())[owners[row]]}, feature {row - first + 1}"

    images, image_of_row = [Image(sample_id) for sample_id in by_id], owners.tolist()
    notes = []
    if len(layers) == 1 and any(names := layers[0].images):
        refuse_some(
            Problem(where(row), "names no image, unlike others", "give every feature its image_id.")
            for row, name in enumerate(names)
            if not name
        )
        images, image_of_row = images_named(names)
    elif len(layers) == 1:
        notes = unused_image_fields(place, layers[0].fields)
    labels = [label for layer in layers for label in layer.labels]
    if (field := request.settings.class_field) and request.is_truth and labels and not any(labels):
        raise input_error(place, f"has no property {field}", "correct detection.class_field.")
    systems = sorted({layer.crs for layer in layers} - {""})
    return (
        annotations_of_shapes(
            "geojson",
            *(
                images,
                image_of_row,
                np.concatenate([layer.shapes for layer in layers]),
                where,
                request,
            ),
            labels=labels,
            scores=[score for layer in layers for score in layer.scores],
            flags=[flags for layer in layers for flags in layer.flags],
        )
        .changed(crs=some_names(systems))
        .noting(*notes)
    )


def _layer(encoding: str | None, label_fields: Sequence[str], file: SourceFile) -> _FeatureColumns:
    data = json_bytes(file, encoding)
    with parsing_json(file, data, "GeoJSON", "give a FeatureCollection of polygons."):
        document = msgspec.json.decode(data, type=_GeoJson | list[_Feature])
    if isinstance(document, list):  # as QuPath may write
        document = _GeoJson(type="FeatureCollection", features=document)
    if document.type not in ("Feature", "FeatureCollection"):
        raise input_error(file, f"is a bare {document.type}", "put it in a Feature.")
    features = [document] if document.type == "Feature" else document.features or []
    properties = [Attributes(_flattened(feature.properties or {})) for feature in features]
    scores = []
    for number, attributes in enumerate(properties, 1):
        try:
            scores.append(parse_number(attributes.score) if attributes.score else np.nan)
        except ValueError as error:
            cause = f"has the score {attributes.score!r:.40}, which {error}"
            raise input_error(f"{file}, feature {number}", cause, "correct it.") from None
    return _FeatureColumns(
        _shapes(features, file),
        [attributes.text(*_IMAGE_FIELDS) or "" for attributes in properties],
        [attributes.text(*label_fields) or "" for attributes in properties],
        scores,
        [attributes.flags for attributes in properties],
        _crs(document),
        [name for feature in features[:1] for name in feature.properties or ()],
    )


def _flattened(properties: Mapping[str, Any]) -> dict[str, Any]:
    """QuPath's `classification` is an object with a name."""
    return {key: v.get("name") if isinstance(v, dict) else v for key, v in properties.items()}


def _shapes(features: Sequence[_Feature], file: SourceFile) -> Shapes:
    texts = [bytes(feature.geometry) for feature in features]
    is_given = np.array([text not in (b"", b"null") for text in texts], bool)
    shapes = np.full(len(texts), shapely.Polygon())
    shapes[is_given] = shapely.from_geojson(np.array(texts, object)[is_given], on_invalid="ignore")
    for row in np.flatnonzero(shapely.is_missing(shapes)).tolist():
        try:  # this slower way closes an open ring, and says what else is wrong
            shapes[row] = shapely.geometry.shape(msgspec.json.decode(texts[row]))
        except (ValueError, TypeError, LookupError, AttributeError, shapely.errors.ShapelyError):
            cause = f"has a broken geometry: {texts[row][:60].decode(errors='replace')}"
            remedy = "give each ring three or more [x, y] points."
            raise input_error(f"{file}, feature {row + 1}", cause, remedy) from None
    return shapes


def _crs(document: _GeoJson) -> str:
    stated = document.crs and document.crs.get("properties")
    name = str(stated.get("name", "")) if isinstance(stated, dict) else ""
    code = re.search(r"EPSG\W.*?(\d+)$", name, re.IGNORECASE)
    return f"EPSG:{code[1]}" if code else "EPSG:4326" if name.endswith("CRS84") else name


GEOJSON = AnnotationFormat(
    "GeoJSON",
    (".geojson", ".json"),
    _read,
    _claim,
    settings={"class_field"},
    has_file_per_image=True,
    is_for_polygons=True,
)
