"""Class names, which tools and keyboards spell in several ways that look alike."""

import re
import unicodedata

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f]")  # with a terminal's colour codes


def plain_name(name: str) -> str:
    """A name as it is stored and shown: composed accents, single spaces, nothing invisible."""
    visible = _CONTROLS.sub(" ", _INVISIBLE.sub("", name))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    """What is compared when no plain name is equal: letter case and width do not count either."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", plain_name(name)).casefold())
