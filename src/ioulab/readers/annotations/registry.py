"""Every format that objects are read from."""

from ioulab.readers.annotations.coco import COCO
from ioulab.readers.annotations.cvat import CVAT
from ioulab.readers.annotations.dota import DOTA, DOTA_RESULTS
from ioulab.readers.annotations.format import AnnotationFormat
from ioulab.readers.annotations.geojson import GEOJSON
from ioulab.readers.annotations.icdar import ICDAR
from ioulab.readers.annotations.id_maps import ID_MAPS
from ioulab.readers.annotations.kitti import KITTI
from ioulab.readers.annotations.labelme import LABELME
from ioulab.readers.annotations.polygon_tables import POLYGON_TABLE
from ioulab.readers.annotations.run_length_objects import RUN_LENGTHS
from ioulab.readers.annotations.table_boxes import TABLE
from ioulab.readers.annotations.text import TEXT
from ioulab.readers.annotations.voc import VOC
from ioulab.readers.annotations.voc_results import VOC_RESULTS

# Of formats with the same extensions, the first that claims the files reads them.
FORMATS: tuple[AnnotationFormat, ...] = (
    LABELME,
    GEOJSON,
    COCO,
    CVAT,
    VOC,
    DOTA_RESULTS,
    DOTA,
    ICDAR,
    VOC_RESULTS,
    KITTI,
    TEXT,
    RUN_LENGTHS,
    POLYGON_TABLE,
    TABLE,
    ID_MAPS,
)
