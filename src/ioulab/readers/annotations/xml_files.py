"""What VOC's and CVAT's XML share."""

import re
from collections.abc import Callable, Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ioulab.errors import Problem, input_error
from ioulab.readers.annotations.attributes import Attributes
from ioulab.readers.annotations.model import image_shape
from ioulab.readers.annotations.shapes import Shape
from ioulab.readers.files import SourceFile
from ioulab.readers.numbers import parse_number
from ioulab.readers.source_file import reading
from ioulab.readers.text import decode_text

# Editors keep a declaration of UTF-8 whatever they save, and Unicode is recognised without one.
_DECLARED_ENCODING = re.compile(rb"\s*<\?xml[^>]*encoding=[\"'](?!(?i:utf))([\w-]+)")
_REMEDY = "give each shape a class and its coordinates."


def parse_xml(file: SourceFile, root_tag: str, encoding: str | None) -> Element:
    data = file.read_bytes()
    declared = _DECLARED_ENCODING.match(data)
    with reading(file, "XML file"):
        text = decode_text(data, file, declared[1].decode() if declared else encoding)
        if "<!ENTITY" in text:
            raise input_error(file, "declares XML entities, which are not read", "write them out.")
        root = ElementTree.fromstring(text.lstrip())
    if root.tag in ("annotation", "annotations") and root.tag != root_tag:
        raise input_error(file, "mixes Pascal VOC's XML with CVAT's", "keep the two apart.")
    if root.tag != root_tag:
        cause = f"is neither Pascal VOC nor CVAT: its root is <{root.tag[:40]}>"
        raise input_error(file, cause, "export the boxes in one of those formats.")
    return root


def stated_shape(height: str | None, width: str | None) -> tuple[int, ...]:
    try:
        return image_shape(parse_number(height or ""), parse_number(width or ""))
    except ValueError:
        return ()


def shape_of(
    where: str,
    label: str | None,
    cells: Mapping[str, str | None],
    attributes: Attributes,
    parse: Callable[[str], float] = parse_number,
) -> Shape | Problem:
    """A shape whose `corners` are the numbers in the named cells."""
    if not (label := (label or "").strip()):
        return Problem(where, "has no class", _REMEDY)
    numbers = {}
    for key, text in {**cells, **({"score": attributes.score} if attributes.score else {})}.items():
        if text is None:
            return Problem(where, f"has no {key}", _REMEDY)
        try:
            numbers[key] = parse(text)
        except ValueError as error:
            return Problem(where, f"has {key} {text[:40]!r}, which {error}", _REMEDY)
    corners = [numbers[key] for key in cells]
    return Shape(where, label, corners, numbers.get("score"), attributes.flags)
