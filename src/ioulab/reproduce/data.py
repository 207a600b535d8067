"""A claim's data: where it is, and whether it is what the figures were published for."""

import hashlib
import json
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ioulab.config.claim import Claim, Input
from ioulab.errors import InputError, input_error
from ioulab.readers.files import list_files
from ioulab.readers.source_file import reading
from ioulab.report.tables import to_csv
from ioulab.store.folder import write_file


@dataclass
class Inputs:
    locations: dict[str, str] = field(default_factory=dict)  # where each is or should be, by name
    absent: list[str] = field(default_factory=list)  # some of those locations
    altered: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_inputs(
    claim: Claim, home: Path, folder: Path | None, announce: Callable[[str], None]
) -> Inputs:
    """Look in `folder` and nowhere else. Without one, look in `home` and then download."""
    inputs = Inputs()
    for name, source in claim.data.items():
        location = inputs.locations[name] = str((folder or home).absolute() / name)
        if Path(location).exists():
            _verify(inputs, name, source)
        elif folder is None and source.url:
            try:
                inputs.locations[name] = _download(source, claim.terms, announce)
            except InputError as error:
                inputs.absent.append(location)
                inputs.notes.append(f"{_fault(error)}.")
                continue
            if source.convert:
                inputs.notes.append(f"{name} was rebuilt from its source, so has no known digest.")
            else:
                _verify(inputs, name, source)
        else:
            inputs.absent.append(location)
            inputs.notes.append(f"{name} is not in {folder or 'a --data folder, and has no URL'}.")
    if inputs.absent and claim.obtain:
        inputs.notes.append(claim.obtain)
    return inputs


def content_digest(location: str, extension: str = "") -> str:
    """The SHA-256 of a file, or of the names and digests of the files of a folder or archive.

    It is the same for a folder and for any archive of that folder.
    """
    # A file that is all extension, such as ".txt", belongs to no sample and is never scored.
    files = [file for file in list_files(location, [extension.lower()]) if file.name != extension]
    if not files:
        raise input_error(location, f"holds no {extension or 'plain'} files", "check the path.")
    digests = []
    for file in files:
        with reading(file), file.open() as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())  # type: ignore[call-overload]
    if files[0].location == location:
        return digests[0]
    lines = (f"{digest}  {file.name}\n" for digest, file in zip(digests, files, strict=True))
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()


def _verify(inputs: Inputs, name: str, source: Input) -> None:
    location = inputs.locations[name]
    try:
        digest = content_digest(location, source.extension)
    except InputError as error:
        digest = f"unknown ({_fault(error)})"
    if source.digest is None:
        inputs.notes.append(f"The claim does not pin {name}, whose digest is {digest}.")
    elif digest != source.digest:
        inputs.altered.append(location)
        inputs.notes.append(f"{location} is not the claim's data: its digest is {digest}.")


def _fault(error: InputError) -> str:
    return f"{error.problems[0].subject} {error.problems[0].cause}"


def _download(source: Input, terms: str | None, announce: Callable[[str], None]) -> str:
    """Archives are read in place, so nothing is ever unpacked."""
    import pooch

    def fetch(url: str, file: str, cache: object) -> None:
        announce(f"Downloading {url}\n  Terms: {terms or 'none are stated.'}")
        pooch.HTTPDownloader()(url, file, cache)

    pooch.get_logger().setLevel(logging.WARNING)
    try:
        file = pooch.retrieve(source.url, None, path=pooch.os_cache("ioulab"), downloader=fetch)
    except (OSError, ValueError) as error:
        detail = getattr(getattr(error, "response", None), "reason", None) or type(error).__name__
        raise input_error(source.url, f"could not be downloaded ({detail})", "") from error
    try:
        list_files(file, [""])
        if source.convert:
            return _counts_from_dataset_ninja(file)
    except InputError:
        Path(file).unlink()  # such as a portal's login page, which must not stay in the cache
        raise
    location = f"{file}/{source.inside.strip('/')}" if source.inside else str(file)
    list_files(location, [""])
    return location


def _counts_from_dataset_ninja(location: str) -> str:
    """A row holds six facts about an image, then each class's share of it and number of objects.

    The first class is the void outline. An image is listed once for each subset that it is in,
    and images of the test set have no objects.
    """
    with reading(location, "table of class areas"):
        table = json.loads(Path(location).read_bytes())
        rows = {
            Path(name).stem: [round(share / 100 * height * width) for share in (rest, *areas[2::2])]
            for name, _, height, width, _, rest, *areas in table["data"]
            if any(areas)
        }
        header = ["id", "background", *table["columns"][8::2]]
    counts = Path(location + ".csv")
    write_file(counts, to_csv([header, *([name, *row] for name, row in rows.items())]))
    return str(counts)
