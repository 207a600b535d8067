"""Immutable Zarr groups, named by their content.

A group's name is the digest of its metadata, and that metadata lists the digest of every other
file. So the name alone is enough to verify the whole group.

Zarr spends milliseconds on an array, whatever its size. So the columns of one dimension and one
type are the rows of one array, and the group's attributes say which is where.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.digests import digest_bytes, digest_json
from ioulab.store import format_1
from ioulab.store.folder import read_file, write_file
from ioulab.store.memory_zarr import METADATA, MemoryZarr
from ioulab.store.variables import DamagedStoreError, Variable, Variables

FORMAT = 2
_VALUES_PER_CHUNK = 2**20
# A stage usually reads what the one before has just written, so recent small arrays are cached.
_MOST_VALUES_CACHED, _ARRAYS_CACHED = 2**17, 128
_decoded: dict[str, NDArray[Any]] = {}  # by the digest of the array's files


def write_group(folder: str, variables: Variables, *, is_fast: bool = False) -> str:
    """Write a group into `folder`, unless it is there and intact, and return its name."""
    in_memory, arrays = MemoryZarr(), {}
    columns: dict[str, list[Any]] = {}
    for array, names in _stacks(variables).items():
        first = variables[names[0]]
        rows = [variables[name].values for name in names]
        is_escaped = first.data_type == "str" and not all(map(_is_unicode, rows))
        if is_escaped:
            rows = [list(map(json.dumps, row)) for row in rows]
        arrays[array] = np.array(rows, object) if first.data_type == "str" else _stacked(rows)
        sizes = {f"{array}_column": len(rows), first.dimension: len(rows[0])}
        chunks = (len(rows), _chunk_length(*sizes.values()))
        attributes = {"columns": names, "escaped": is_escaped}
        in_memory.create(array, sizes, chunks, first.data_type, attributes, is_fast=is_fast)
        in_memory.write(array, arrays[array])
        columns |= {name: [array, first.dimension, variables[name].attributes] for name in names}
    files = {name: data for name, data in in_memory.files().items() if name != METADATA}
    digests = {name: digest_bytes(data) for name, data in files.items()}
    for array, values in arrays.items():
        _cache(_files_of(array, digests), values)
    described = {
        "ioulab_format": FORMAT,
        "ioulab_columns": [[name, *columns[name]] for name in variables],
        "ioulab_digests": digests,
    }
    (root := MemoryZarr()).create_root(described)
    files |= root.files()
    name = digest_bytes(files[METADATA])
    if not is_intact(f"{folder}/{name}"):
        for file, data in files.items():
            write_file(f"{folder}/{name}/{file}", data)
    return name


def read_group(location: str, names: Collection[str] | None = None) -> Variables:
    """The variables with those names, by default all."""
    if (described := _verified_attributes(location)) is None:
        return format_1.read_group(location)
    wanted = [entry for entry in described["ioulab_columns"] if names is None or entry[0] in names]
    columns: dict[str, Any] = {}
    for array in {array for _, array, _, _ in wanted}:
        digests = _files_of(array, described["ioulab_digests"])
        files = _checked_files(location, digests)
        if (cached := _decoded.get(digest_json(digests))) is None:
            _cache(digests, values := MemoryZarr(files).read(array))
        else:
            values = cached.copy()
        attributes = json.loads(files[f"{array}/{METADATA}"])["attributes"]
        rows = values if values.dtype.kind in "biuf" else values.tolist()
        if attributes["escaped"]:
            rows = [list(map(json.loads, row)) for row in rows]
        columns.update(zip(attributes["columns"], rows, strict=True))
    return {
        name: Variable(dimension, columns[name], attributes)
        for name, _, dimension, attributes in wanted
    }


def read_span(location: str, name: str, span: slice) -> NDArray[Any]:
    """Part of one column of numbers, for which only the chunks that hold it are fetched."""
    if (described := _verified_attributes(location)) is None:
        return np.asarray(format_1.read_group(location)[name].values[span])
    array = next(array for column, array, _, _ in described["ioulab_columns"] if column == name)

    def fetch(*files: str) -> dict[str, bytes]:
        paths = [f"{array}/{file}" for file in files]
        return _checked_files(location, {path: described["ioulab_digests"][path] for path in paths})

    files = fetch(METADATA)
    layout = json.loads(files[f"{array}/{METADATA}"])
    _, length = layout["chunk_grid"]["configuration"]["chunk_shape"]
    files |= fetch(*(f"c.0.{at}" for at in range(span.start // length, -(-span.stop // length))))
    return MemoryZarr(files).read(array, (layout["attributes"]["columns"].index(name), span))


def group_files(location: str) -> dict[str, bytes]:
    """All the files of a group, checked, with its metadata last."""
    metadata = _checked_files(location, {METADATA: location.rpartition("/")[2]})
    digests = json.loads(metadata[METADATA])["attributes"]["ioulab_digests"]
    return _checked_files(location, digests) | metadata


def is_intact(location: str) -> bool:
    try:
        return bool(group_files(location))
    except DamagedStoreError:
        return False


def _verified_attributes(location: str) -> dict[str, Any] | None:
    """None unless the metadata fits the group's name: the group is then of format 1, or damaged."""
    metadata = read_file(f"{location}/{METADATA}") or b""
    return json.loads(metadata)["attributes"] if location.endswith(digest_bytes(metadata)) else None


def _files_of(array: str, digests: Mapping[str, str]) -> dict[str, str]:
    return {file: digest for file, digest in digests.items() if file.startswith(f"{array}/")}


def _cache(digests: Mapping[str, str], values: NDArray[Any]) -> None:
    """A string counts as eight numbers towards the limit."""
    if values.size * (1 if values.dtype.kind in "biuf" else 8) <= _MOST_VALUES_CACHED:
        _decoded[digest_json(digests)] = values.copy()
        for oldest in list(_decoded)[:-_ARRAYS_CACHED]:
            _decoded.pop(oldest, None)


def _checked_files(location: str, digests: Mapping[str, str]) -> dict[str, bytes]:
    files = {name: read_file(f"{location}/{name}") or b"" for name in digests}
    if any(digest_bytes(data) != digests[name] for name, data in files.items()):
        raise DamagedStoreError(location)
    return files


def _stacks(variables: Variables) -> dict[str, list[str]]:
    """The names of the columns that share each array."""
    stacks: dict[str, list[str]] = {}
    for name, variable in variables.items():
        stacks.setdefault(f"{variable.dimension}_{variable.data_type}", []).append(name)
    return stacks


def _chunk_length(columns: int, length: int) -> int:
    """Chunks are of about equal size, since Zarr pads a short one."""
    chunks = max(1, round(columns * length / _VALUES_PER_CHUNK))
    return max(1, -(-length // chunks))


def _stacked(rows: list[Any]) -> Any:
    return rows[0][None] if len(rows) == 1 else np.stack(rows)


def _is_unicode(texts: Collection[str]) -> bool:
    """A file name may hold bytes that are not UTF-8, which Zarr's strings cannot."""
    joined = "".join(texts)
    return joined.isascii() or joined.encode(errors="replace").decode() == joined
