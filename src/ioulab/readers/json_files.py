"""What the formats in JSON share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from ioulab.errors import input_error
from ioulab.readers.files import SourceFile
from ioulab.readers.source_file import reading
from ioulab.readers.text import decode_text

_NOT_FINITE = re.compile(rb"-?(NaN|Infinity)")


def json_bytes(file: SourceFile, encoding: str | None) -> bytes:
    """A file in UTF-8. One in ASCII, which may be a gigabyte of results, is not copied."""
    data = file.read_bytes()
    if not data or data.isspace():
        raise input_error(file, "is empty", "write it again; no detections at all is [].")
    is_ascii = data.isascii() and b"\0" not in data[:4]
    return data if is_ascii else decode_text(data, file, encoding).encode()


@contextmanager
def parsing_json(file: SourceFile, data: bytes, kind: str, remedy: str) -> Iterator[None]:
    """Turn parser errors into input errors. `remedy` is for valid JSON of another `kind`."""
    with reading(file, "JSON file"):
        try:
            yield
        except msgspec.ValidationError as error:
            raise input_error(file, f"is not {kind}: {error}", remedy) from None
        except msgspec.DecodeError as error:
            place = re.search(r"\(byte (\d+)\)", str(error))
            if not (found := place and _NOT_FINITE.match(data, int(place[1]))):
                raise
            raise input_error(
                file,
                f"holds {found[1].decode()} at byte {found.start():,}, which JSON does not allow",
                "write null in its place, and leave out objects whose box or score is not finite.",
            ) from None
