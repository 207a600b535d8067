"""Numbers as people and spreadsheets write them. One that could mean two things is refused."""

import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal

NUMBER = r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]{1,3})?"  # as programs write it
_NUMBER = re.compile(NUMBER)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. '])\d{3}(\1\d{3})*(?P<fraction>(?!\1)[.,]\d+)?")
# One mark before three digits may group thousands or start the decimals.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([,.])\d{3}")
_PLAIN_SIGNS = str.maketrans("−\u00a0\u202f\u2009’．０１２３４５６７８９", "-   '.0123456789")


def parse_number(text: str) -> float:
    """A finite number, with a decimal point or comma. Raises ValueError, also for 1,100."""
    plain = _plain(text)
    if _ambiguous_mark(plain) == ",":
        raise _ambiguity(plain)
    digits = _ungrouped(plain)
    if not _NUMBER.fullmatch(digits) or math.isinf(float(digits)):
        raise ValueError("is not a number")
    return float(digits)


def parse_integer(text: str) -> int:
    """A whole number such as 12, 12.0, 1e3, 1,234 or 1.234.567. Raises ValueError."""
    plain = _plain(text)
    if _is_whole_only_as_thousands(plain):
        plain = plain.replace(",", "")
    elif _ambiguous_mark(plain):
        raise _ambiguity(plain)
    digits = _ungrouped(plain)
    if not _NUMBER.fullmatch(digits):
        raise ValueError("is not a whole number")
    value = Decimal(digits)
    if abs(value) >= 2**63 or value != value.to_integral_value():
        raise ValueError("is not a whole number of at most 18 digits")
    return int(value)


def is_number(text: str) -> bool:
    """Whether a cell is meant as a number, even an ambiguous one."""
    return bool(_NUMBER.fullmatch(_ungrouped(_plain(text))))


def number_parser(cells: Iterable[str], *, counts: bool = False) -> Callable[[str], float]:
    """`parse_number` for the cells of one table, where 0.9 or 2,5 shows what 1,100 means.

    Among `counts`, 1,234 is taken as thousands, and 1.234 needs other cells to settle it.
    """
    marked = [_plain(cell) for cell in set(cells) if "," in cell or "." in cell]
    decimal_marks = set(filter(None, map(_decimal_mark, marked)))
    if counts and not decimal_marks and any(map(_is_whole_only_as_thousands, marked)):
        decimal_marks = {"."}

    def parse(text: str) -> float:
        plain = _plain(text)
        if mark := _ambiguous_mark(plain):
            if len(decimal_marks) == 1:
                return float(plain.replace(mark, "." if mark in decimal_marks else ""))
            if counts or decimal_marks:
                raise _ambiguity(plain)
        return parse_number(plain)

    return parse


def _plain(text: str) -> str:
    return (text if text.isascii() else text.translate(_PLAIN_SIGNS)).strip()


def _ambiguous_mark(plain: str) -> str | None:
    match = _AMBIGUOUS.fullmatch(plain)
    return match[1] if match else None


def _is_whole_only_as_thousands(plain: str) -> bool:
    return _ambiguous_mark(plain) == "," and not plain.endswith("000")


def _ambiguity(plain: str) -> ValueError:
    thousands, fraction = re.sub("[,.]", "", plain), float(plain.replace(",", "."))
    return ValueError(
        f"may be a fraction or mean {thousands}; write {thousands} without a thousands mark, "
        f"or {fraction:.4f}"
    )


def _ungrouped(plain: str) -> str:
    """With a decimal point, and without the marks that clearly group thousands."""
    grouped = _GROUPED.fullmatch(plain)
    if grouped and not _ambiguous_mark(plain):
        plain = plain.replace(grouped[1], "")
    return plain.replace(",", ".")


def _decimal_mark(plain: str) -> str | None:
    """The decimal mark of the table that has this cell, if the cell shows it."""
    if _ambiguous_mark(plain) or not _NUMBER.fullmatch(_ungrouped(plain)):
        return None
    if (grouped := _GROUPED.fullmatch(plain)) and grouped[1] in ",.":
        return "." if grouped[1] == "," else ","
    return "," if "," in plain else "."
