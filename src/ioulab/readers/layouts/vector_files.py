"""GeoJSON, GeoPackage and shapefiles among a source's files. `readers.maps` gives them pixels."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from ioulab.readers.source_file import Entry, reading

VECTOR_EXTENSIONS = (".geojson", ".gpkg", ".shp")
# By the main file's extension. A GeoPackage's latest edits may be only in its write-ahead log.
VECTOR_SIDECARS = {".shp": (".shx", ".dbf", ".prj", ".cpg"), ".gpkg": (".gpkg-wal",)}
_HEAD_BYTES = 2**12
_GEOJSON = re.compile(rb'"type"\s*:\s*"Feature(Collection)?"')


def vector_files(files: Sequence[Entry]) -> list[Entry]:
    """GeoJSON may also be named .json, as COCO's files are."""
    if named := [file for file in files if file.name.lower().endswith(VECTOR_EXTENSIONS)]:
        return named
    documents = [file for file in files if file.name.lower().endswith(".json")]
    if not documents:
        return []
    with documents[0].examine().open() as stream, reading(documents[0]):
        return documents if _GEOJSON.search(stream.read(_HEAD_BYTES)) else []


def holds_polygons(samples: Iterable[Any]) -> bool:
    """Whether a source's samples, which may also be arrays, are such files. All are, or none."""
    first: Any = next(iter(samples), None)
    is_file = hasattr(type(first), "examine")
    return is_file and first.name.lower().endswith((*VECTOR_EXTENSIONS, ".json"))
