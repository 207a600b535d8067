"""Class names, which tools and keyboards spell in several ways that look alike."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f]")  # with a terminal's colour codes
_BACKGROUND_NAMES = {"background", "bg", "hintergrund", "fond", "fondo", "fundo", "фон", "背景"}
_VOID_NAMES = {
    *("void", "ignore", "ignored", "ignorelabel", "ignoreindex", "unlabeled", "unlabelled"),
    *("unannotated", "nodata", "dontcare"),
}


def plain_name(name: str) -> str:
    """A name as it is stored and shown: composed accents, single spaces, nothing invisible."""
    visible = _CONTROLS.sub(" ", _INVISIBLE.sub("", name))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    """A key for matching names loosely: it also ignores letter case and full-width forms."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", plain_name(name)).casefold())


def spelling_doubts(names: Iterable[str]) -> Iterator[str]:
    """A warning for each class whose name differs from an earlier one only in case or width."""
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(name_key(name), name)) != name:
            yield f"'{first}' and '{name}' are two classes. To make them one, spell them alike."


def is_background(name: str) -> bool:
    return name_key(name).strip("_") in _BACKGROUND_NAMES


def is_void(name: str) -> bool:
    """Whether a name suggests pixels that nobody labelled."""
    return re.sub(r"[\W_]", "", name_key(name)) in _VOID_NAMES
