"""A claim's data: where it is, and whether it is what the figures were published for."""

import hashlib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ioulab.config.claim import Claim, Input
from ioulab.errors import InputError, input_error
from ioulab.readers.files import list_files
from ioulab.readers.source_file import reading
from ioulab.reproduce.converters import CONVERTERS
from ioulab.reproduce.downloads import download
from ioulab.store.folder import write_file


@dataclass(frozen=True)
class Located:
    """The outcome of looking for one input."""

    location: str  # where it is, or would be
    is_present: bool = True
    differs: bool = False  # its digest is not the claim's
    note: str | None = None


def locate_inputs(claim: Claim, claim_folder: Path, data_folder: Path | None) -> dict[str, Located]:
    """Each input by its name. With a `data_folder`, only that is searched.

    Otherwise an input is looked for beside the claim file, and then downloaded.
    """
    located: dict[str, Located] = {}
    by_url: dict[str, dict[str, Input]] = {}
    for name, declared in claim.data.items():
        path = (data_folder or claim_folder).absolute() / name
        if path.exists():
            located[name] = _checked(name, declared, str(path))
            continue
        note = f"{name} is not in {data_folder or 'a --data folder, and has no URL'}."
        located[name] = Located(str(path), is_present=False, note=note)
        if declared.url and not data_folder:
            by_url.setdefault(declared.url, {})[name] = declared
    for url, inputs in by_url.items():
        try:
            located |= _downloaded(url, inputs, claim.terms)
        except InputError as error:
            located |= {name: replace(located[name], note=f"{_fault(error)}.") for name in inputs}
    return located


def content_digest(location: str, extension: str = "", folders: Collection[str] = ()) -> str:
    """The SHA-256 of a file, or of the names and digests of the files of a folder or archive.

    It is the same for a folder and for any archive of that folder. If `folders` are named, only
    the files below them count.
    """
    prefixes = tuple(f"{folder.strip('/')}/" for folder in folders) or ""
    files = [
        file
        for file in list_files(location, [extension.lower()])
        # A file that is all extension, such as ".txt", belongs to no sample and is never scored.
        if file.name != extension and file.name.startswith(prefixes)
    ]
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


def _checked(name: str, declared: Input, location: str) -> Located:
    try:
        digest = content_digest(location, declared.extension, declared.folders)
    except InputError as error:
        digest = f"unknown ({_fault(error)})"
    return _compared(name, declared, location, digest)


def _compared(name: str, declared: Input, location: str, digest: str) -> Located:
    if declared.digest is None:
        return Located(location, note=f"The claim does not pin {name}, whose digest is {digest}.")
    if digest == declared.digest:
        return Located(location)
    note = f"{name} is not the claim's data: its digest is {digest}."
    return Located(location, differs=True, note=note)


def _downloaded(url: str, inputs: Mapping[str, Input], terms: str | None) -> dict[str, Located]:
    """The inputs that one URL supplies. Unless all are sound, nothing of it stays in the cache."""
    file = download(url, terms)
    try:
        located = {name: _within(file, name, declared) for name, declared in inputs.items()}
    except InputError as error:
        _discard(file)
        fault = _fault(error).replace(str(file), "download")
        raise input_error(url, f"was not kept ({fault})", "check the address.") from error
    if not any(found.differs for found in located.values()):
        return located
    _discard(file)
    note = f"The download of {url} was not kept."
    return {
        name: replace(found, is_present=False, note=f"{found.note} {note}" if found.note else None)
        for name, found in located.items()
    }


def _within(file: Path, name: str, declared: Input) -> Located:
    """An input of a downloaded file. Archives are read in place, so nothing is ever unpacked."""
    location = f"{file}/{declared.inside.strip('/')}" if declared.inside else str(file)
    if declared.convert:
        location = str(_converted_path(file))
        write_file(location, CONVERTERS[declared.convert](file))
    digest = content_digest(location, declared.extension, declared.folders)
    return _compared(name, declared, location, digest)


def _converted_path(file: Path) -> Path:
    return file.with_name(f"{file.name}.csv")


def _discard(file: Path) -> None:
    for path in (file, _converted_path(file)):
        path.unlink(missing_ok=True)


def _fault(error: InputError) -> str:
    return f"{error.problems[0].subject} {error.problems[0].cause}"
