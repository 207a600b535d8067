"""Zarr arrays and groups, and the labels of OME-Zarr images, at full resolution."""

import base64
import struct
import zipfile
from typing import Any, NamedTuple

import numpy as np

from ioulab.config.base import is_url
from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.object_store import reaching
from ioulab.readers.archives import ArchiveMember
from ioulab.readers.formats.choice import choose_array
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.formats.labelled import coordinate_of, with_named_axes
from ioulab.readers.grids import Coordinate
from ioulab.readers.raster import Raster
from ioulab.readers.source_file import SourceFile


class _Found(NamedTuple):
    array: Any
    names: list[str]  # of its axes, if they all have one
    coordinates: dict[str, Coordinate]
    projection: str | None = None


def _open(file: SourceFile, source: Source) -> Raster:
    node = _root(file)
    if "ioulab_format" in node.attrs:
        raise input_error(file, "is one of ioulab's own stores", "give the masks it was made from.")
    array, names, coordinates, projection = _find(file, node, source.key)
    raster = Raster.of(array, chunks=tuple(array.chunks))
    if source.key and not _is_group(node):
        raster = raster.noting("is a single Zarr array, to which 'key' does not apply.")
    return with_named_axes(raster, source, names, _cf_attributes(array), coordinates, projection)


def _root(file: SourceFile) -> Any:
    import zarr

    if isinstance(file, ArchiveMember):
        archive = file.archive.location
        if is_url(archive) or not zipfile.is_zipfile(archive):
            raise input_error(
                file,
                "is a Zarr store in a tar or a remote archive",
                "unpack it, or use a local zip.",
            )
        return zarr.open(zarr.storage.ZipStore(archive, mode="r"), path=file.member, mode="r")
    if is_url(file.location):
        with reaching(file.location):
            return zarr.open(file.location, mode="r", storage_options={"use_listings_cache": False})
    return zarr.open(zarr.storage.LocalStore(file.location, read_only=True), mode="r")


def _find(file: SourceFile, node: Any, key: str | None) -> _Found:
    if not _is_group(node):
        return _Found(node, _dimension_names(node), {})
    if key is not None and _is_group(node.get(key)):
        return _find(file, node[key], None)
    if _is_group(labels := node.get("labels")) and not (key and key in node):
        listed = _ome(labels).get("labels") or list(labels.keys())
        return _find(file, labels[choose_array(file, listed, key)], None)
    if (scales := _ome(node).get("multiscales")) and key is None:
        return _finest_scale(node, scales[0])
    if key is None or key not in node:
        masks = [name for name, member in node.members() if not _is_coordinate(name, member)]
        key = choose_array(file, masks, key)
    found = _find(file, node[key], None)
    for name in found.names:
        along = node.get(name)
        if _is_coordinate(name, along) and (coordinate := coordinate_of(along, along.attrs)):
            found.coordinates[name] = coordinate
    mapping = node.get(found.array.attrs.get("grid_mapping", "spatial_ref"))
    return found if mapping is None else found._replace(projection=mapping.attrs.get("crs_wkt"))


def _is_group(node: Any) -> bool:
    return hasattr(node, "members")


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)  # nested from version 0.5 on


def _finest_scale(group: Any, pyramid: Any) -> _Found:
    level = pyramid["datasets"][0]
    array = group[level["path"]]
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", [])]
    ends = np.array([np.zeros(array.ndim), np.array(array.shape) - 1])
    steps = [s for part in (level, pyramid) for s in part.get("coordinateTransformations", [])]
    for step in steps:
        ends = ends * step.get("scale", 1) + step.get("translation", 0)
    names = ["c" if axis.get("type") == "channel" else axis["name"] for axis in axes]
    coordinates = {
        name: Coordinate(first, last, axis.get("unit"))
        for name, axis, first, last in zip(names, axes, *ends.tolist(), strict=False)
    }
    return _Found(array, names, coordinates if steps else {})


def _is_coordinate(name: str, member: Any) -> bool:
    """Whether this is one of the small arrays that xarray saves beside its data."""
    is_array = hasattr(member, "ndim")
    return is_array and (member.ndim == 0 or _dimension_names(member) == [name])


def _dimension_names(array: Any) -> list[str]:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return list(names) if names and all(names) else []


def _cf_attributes(array: Any) -> dict[str, Any]:
    """The attributes, with the _FillValue taken from where xarray puts it in each version."""
    attributes = dict(array.attrs)
    if array.metadata.zarr_format == 2 and "_ARRAY_DIMENSIONS" in attributes:
        attributes.setdefault("_FillValue", array.metadata.fill_value)
    elif isinstance(fill := attributes.get("_FillValue"), str) and fill.endswith("="):
        (attributes["_FillValue"],) = struct.unpack("<d", base64.b64decode(fill))
    return attributes


ZARR = RasterFormat("Zarr store", (".zarr",), (), _open, ("key",))
