"""What a stage was given and what it left, so that a later run can tell whether it still holds."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import xxhash

from ioulab.digests import digest_bytes, digest_json
from ioulab.store.checked_json import read_checked, write_checked
from ioulab.store.folder import TEMPORARY_SUFFIX, files_below, read_file
from ioulab.store.manifests import SHARDS_FOLDER, Manifest
from ioulab.store.memory_zarr import METADATA
from ioulab.store.parts import PARTS_FOLDER

_FORMAT = 1


@dataclass(frozen=True)
class Roots:
    """Where a receipt's paths start from."""

    files: Path
    stores: str


@dataclass(frozen=True)
class Products:
    """What a stage leaves."""

    files: Iterable[Path] = ()
    stores: Iterable[str] = ()
    decoded: int = 0  # input files


@dataclass(frozen=True)
class Receipt:
    inputs: str
    files: Mapping[str, str] = field(default_factory=dict)  # the digest of each
    stores: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # a digest and a stamp
    decoded: int = 0

    @classmethod
    def of(cls, inputs: str, products: Products, roots: Roots) -> Self:
        files = {os.path.relpath(f, roots.files): file_digest(f) for f in sorted(products.files)}
        stores = {
            location.removeprefix(f"{roots.stores}/"): _store_state(location)
            for location in products.stores
        }
        return cls(inputs, files, stores, products.decoded)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if it is absent, damaged or of another format: the stage then just runs again."""
        fields = read_checked(path)
        return cls(**fields) if fields and fields.pop("format") == _FORMAT else None

    def write(self, path: Path) -> None:
        write_checked(path, {"format": _FORMAT, **asdict(self)}, indent=1)

    @property
    def digest(self) -> str:
        """What later stages depend on. Making a damaged product again does not change it."""
        stores = {name: state["digest"] for name, state in self.stores.items()}
        return digest_json([self.inputs, self.files, stores])

    def first_spoilt(self, roots: Roots) -> str | None:
        """The name of a product that has since been changed or removed."""
        for name, digest in self.files.items():
            if file_digest(roots.files / name) != digest:
                return name
        for name, state in self.stores.items():
            is_whole_path = Path(name).is_absolute()  # results.zarr, if the others are elsewhere
            if _store_state(name if is_whole_path else f"{roots.stores}/{name}") != state:
                return name
        return None


def file_digest(path: Path) -> str:
    """Empty for a file that is not there."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _store_state(location: str) -> dict[str, str]:
    """A store may be too large to read in every run, so its files are known by their stamps.

    Shards and parts that it no longer uses are left out, so that pruning makes no stage stale.
    """
    manifest = Manifest.read(location)
    used = manifest.names_in_use if manifest else set()

    def is_in_use(name: str) -> bool:
        folder, group, *_ = [*name.split("/"), ""]
        return not name.endswith(TEMPORARY_SUFFIX) and (
            folder not in (SHARDS_FOLDER, PARTS_FOLDER) or group in used
        )

    stamps = {name: facts.stamp for name, facts in files_below(location) if is_in_use(name)}
    if manifest:
        digest = manifest.facts.get("digest") or manifest.digest
    else:
        digest = digest_bytes(read_file(f"{location}/{METADATA}") or b"")
    return {"digest": digest, "stamp": digest_json(stamps)}
