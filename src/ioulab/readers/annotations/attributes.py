"""The attributes of an object that bear on its score, under the names that tools give them."""

from collections.abc import Mapping

from ioulab.counting.matching.objects import CROWD, DIFFICULT
from ioulab.errors import input_error
from ioulab.readers.headings import SCORE, column_key
from ioulab.readers.numbers import parse_number

FLAG_NAMES = {
    CROWD: ("isgroupof", "iscrowd", "crowd", "groupof"),
    DIFFICULT: ("difficult", "isdifficult", "ignore", "ignored"),
}
ROTATION = ("rotation", "angle")
ROTATED_REMEDY = (
    "export upright boxes, or use --task polygons, which reads rotated ones from CVAT's XML, "
    "COCO JSON, LabelMe, DOTA and YOLO."
)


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
        return self.text(*SCORE)

    def text(self, *names: str) -> str | None:
        """The value under the first of those names that has one."""
        keys = (key for key in map(column_key, names) if key in self._values)
        return next((str(self._values[key]).strip() for key in keys), None)

    def rotation(self, where: str) -> float:
        """In degrees, clockwise about the centre."""
        try:
            return parse_number(self.text("rotation") or "0")
        except ValueError as error:
            raise input_error(where, f"has a rotation that {error}", "give degrees.") from None

    @property
    def is_rotated(self) -> bool:
        """Only `rotation` counts: a user's attribute `angle` may well describe a view."""
        return bool(str(self._values.get("rotation", "")).strip(" +-0.,"))
