"""What columns are called, in every kind of table. Of several that occur, the first listed wins."""

import functools
import re

from ioulab.labels.names import name_key

# The image or scan that a row belongs to, in tables where `id` and `name` may mean other things.
IMAGE = (
    *("sample id", "sample", "image id", "image", "image name", "file", "file name", "mask"),
    *("path", "image path", "file path", "image file", "img", "img id", "img name", "img path"),
)
# The same in tables with one row for each sample.
SAMPLE = ("id", *IMAGE[:9], "name", "case id", "case", *IMAGE[9:], "sample name", "case name")

CLASS_NAME = ("name", "class name", "class names", "label name", "category name", "names", "title")
CLASS_ID = ("class id", "label id", "category id", "class index", "label index", "label value")
# These hold names in some tables and numbers in others.
CLASS = ("class", "label", "category", "classes", "labels")

COLOUR = (
    *("colour", "color", "rgb", "hex", "color rgb", "colour rgb", "hex colour", "hex color"),
    *("rgb values", "rgb value", "color code", "colour code", "hex code"),
)
REVERSED_COLOUR = ("bgr", "color bgr", "colour bgr")  # OpenCV's order
RED = ("r", "red", "color r", "colour r")
GREEN = ("g", "green", "color g", "colour g")
BLUE = ("b", "blue", "color b", "colour b")

GROUP = ("group", "group id", "group name")
REPEAT = ("repeat", "repetition")
FOLD = ("fold", "kfold", "fold id", "cv fold", "split", "subset", "set", "partition")
SCORE = ("score", "confidence", "conf", "probability", "prob")
WIDTH = ("width", "image width", "img width", "w")
HEIGHT = ("height", "image height", "img height", "h")

_TOTALS = {"total", "totals", "sum", "all", "grandtotal"}


@functools.lru_cache(maxsize=1024)  # the properties of a million features have few names
def column_key(heading: str) -> str:
    """A heading without its letter case, spaces and punctuation: 'Sample ID' is 'sampleid'."""
    return re.sub(r"[\W_]+", "", heading.lower() if heading.isascii() else name_key(heading))


def is_total(heading: str) -> bool:
    """Whether a row or column calls itself the sum of the others."""
    return column_key(heading) in _TOTALS
