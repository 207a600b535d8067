"""The attributes of an object that bear on its score, under the names that tools give them."""

from collections.abc import Mapping

from ioulab.counting.matching.objects import CROWD, DIFFICULT
from ioulab.readers.headings import SCORE, column_key

FLAG_NAMES = {
    CROWD: ("isgroupof", "iscrowd", "crowd", "groupof"),
    DIFFICULT: ("difficult", "isdifficult", "ignore", "ignored"),
}
ROTATION = ("rotation", "angle")
ROTATED_REMEDY = "export boxes that are aligned with the axes, or score polygons as instances."


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "1,0", "true", "yes")


class Attributes:
    """An object's named values, however their names are spelt."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = {
            column_key(name): value
            for name, value in values.items()
            if value is not None and str(value).strip()
        }

    @property
    def flags(self) -> int:
        return sum(
            flag
            for flag, names in FLAG_NAMES.items()
            if any(is_true(self._values.get(name)) for name in names)
        )

    @property
    def score(self) -> str | None:
        return next((str(self._values[name]) for name in SCORE if name in self._values), None)

    @property
    def is_rotated(self) -> bool:
        """Only `rotation` counts: a user's attribute `angle` may well describe a view."""
        return bool(str(self._values.get("rotation", "")).strip(" +-0.,"))
