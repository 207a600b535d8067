"""The order in which people expect names."""

import re
from collections.abc import Collection

_NUMBER = re.compile(r"\d+")
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")


def natural_key(name: str) -> tuple[str, str]:
    """Sorts frame 2 before frame 10."""
    return _NUMBER.sub(lambda number: number[0].zfill(24), name), name


def in_natural_order(names: Collection[str]) -> list[str]:
    """Names that all have their digits in the same places, as most datasets' do, sort quickly."""
    patterns = {name.encode(errors="replace").translate(_DIGITS_AS_ZERO) for name in names}
    is_uniform = len(patterns) == 1 and all(map(str.isascii, names))
    return sorted(names) if is_uniform else sorted(names, key=natural_key)
