"""Bytes to text, for every file that is typed or exported as text."""

import math
import os
import re

import charset_normalizer

from ioulab.errors import input_error
from ioulab.limits import MAX_TABLE_BYTES
from ioulab.readers.files import SourceFile, one_file, split_extension
from ioulab.readers.source_file import reading

_UNICODE = ("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be")
_WESTERN = "cp1252"
_REMEDY = (
    "save it as UTF-8, or name its encoding, as in --encoding cp1251 (or cp1250, gbk, shift_jis, "
    "cp1252); in a config the key is 'encoding'."
)
_PICKLE = ("a pickle", "loading it in Python and saving its content as JSON or CSV")
_UNREAD = {
    ".pkl": _PICKLE,
    ".pickle": _PICKLE,
    ".parquet": ("a Parquet table", "pandas.read_parquet(FILE).to_csv(NEW_FILE, index=False)"),
    ".feather": ("a Feather table", "pandas.read_feather(FILE).to_csv(NEW_FILE, index=False)"),
    ".numbers": ("a Numbers document", "exporting it to CSV or Excel"),
}
# Nearly any bytes are valid Windows-1252, but other alphabets come out as no Western text does:
# as words of accented letters alone, or with signs inside words.
_WORD_OF_ACCENTS = re.compile(r"(?<![^\W\d_])[À-ÖØ-öø-ÿ]+(?![^\W\d_])")
_SIGN_IN_WORD = re.compile(r"[ƒ†‡ˆ‰‹”˜›£¥¨¯³¸¹¼¾][^\W\d_]|[ÃÂ][¡-¿]|[¡-ÿ]{4}")
_OPENING_BYTES = 2**16


def decode_text(data: bytes, subject: object = "the file", encoding: str | None = None) -> str:
    """Text with plain newlines and no byte-order mark. `subject` names the file in errors.

    Unicode is always recognised. Other files are in `encoding`, which by default is Windows-1252.
    """
    # The library's threshold measures how much like prose a text is, which says nothing of tables.
    matches = charset_normalizer.from_bytes(
        data,
        cp_isolation=[*_UNICODE, encoding or _WESTERN],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    readings = [reading for match in matches for reading in (match, *match.submatch)]
    reading = min(readings, key=_implausibility, default=None)
    if reading is None or _implausibility(reading)[0]:
        if encoding is None and 0 in data:
            raise input_error(subject, "is not text", "check that this is the right file.")
        expected = f"Unicode or {encoding or 'Windows-1252'}"
        raise input_error(subject, f"is not text in {expected}", _REMEDY)
    text = str(reading)
    if encoding is None and reading.encoding == _WESTERN and not _is_western(text):
        cause = "is not Unicode, and its letters would be garbled if read as Windows-1252"
        raise input_error(subject, cause, _REMEDY)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def text_of(file: SourceFile, encoding: str | None = None) -> str:
    """The content of a file that has been listed."""
    return decode_text(file.read_bytes(), file, encoding)


def typed_file(location: str | os.PathLike[str]) -> SourceFile:
    """The table or list at this location, on disk or in a bucket."""
    file = one_file(location)
    if unread := _UNREAD.get(split_extension(file.name)[1].lower()):
        kind, conversion = unread
        raise input_error(file, f"is {kind}, which is not read", f"convert it, as by {conversion}.")
    if file.size > MAX_TABLE_BYTES:
        raise input_error(
            file,
            f"holds {file.size:,} bytes, over the limit of {MAX_TABLE_BYTES:,} for a table",
            "check that this is the right file.",
        )
    return file


def _implausibility(reading: charset_normalizer.CharsetMatch) -> tuple[bool, bool]:
    """A sort key: decodings that can be text come first, then UTF-8, which is rarely valid by luck.

    Any even number of bytes passes for UTF-16, but a real file then has a BOM, or else some
    digit, space or line end.
    """
    is_wide = reading.encoding.startswith(("utf_16", "utf_32"))
    is_luck = is_wide and not reading.bom and not re.search("[\n\r ,0-9]", str(reading))
    return is_luck or "\0" in str(reading), reading.encoding != "utf_8"


def _is_western(text: str) -> bool:
    return len(set("".join(_WORD_OF_ACCENTS.findall(text)))) < 2 and not _SIGN_IN_WORD.search(text)


def opening(file: SourceFile) -> str:
    """The start of a file. Only its ASCII is legible, but that is so in every encoding."""
    with file.open() as stream, reading(file):
        data = stream.read(_OPENING_BYTES)
    return data.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff").decode("latin-1")
