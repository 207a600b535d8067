"""SemanticKITTI's .label files: 32 bits a point, the class below and the instance above."""

import numpy as np

from ioulab.config.source import Source
from ioulab.readers.formats.choice import choose_array
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.raster import Raster
from ioulab.readers.source_file import SourceFile

ID_DIVISOR = 2**16


def _open(file: SourceFile, source: Source) -> Raster:
    points = np.frombuffer(file.read_bytes(), "<u4")[None]  # a scan is one row
    instances, classes = np.divmod(points, ID_DIVISOR)
    parts = {
        "semantic": classes,
        "instance": instances,
        "panoptic": np.where(instances > 0, classes * ID_DIVISOR + instances, classes),
    }
    return Raster.of(parts[choose_array(file, list(parts), source.key or "semantic")])


SEMANTIC_KITTI = RasterFormat("SemanticKITTI label file", (".label",), (), _open, ("key",))
