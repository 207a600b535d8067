"""The files in which tools list their classes. A format is one module and one line here."""

from collections.abc import Callable

from ioulab.labels.presets import ClassTable
from ioulab.readers.class_files import (
    coco,
    cvat,
    documents,
    labelme,
    legends,
    nnunet,
    semantic_kitti,
    tensorflow,
)
from ioulab.readers.class_files.file import ClassFile

# Each returns None for a file in another format. The first to return a table wins.
FORMATS: tuple[Callable[[ClassFile], ClassTable | None], ...] = (
    nnunet.read,
    semantic_kitti.read,
    coco.read,
    documents.read,
    tensorflow.read,
    labelme.read,
    cvat.read,
    legends.read,
)
