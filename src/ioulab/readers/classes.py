"""The table of classes that a dataset declares."""

from ioulab.config.classes import ClassSettings
from ioulab.config.project import Dataset
from ioulab.labels.presets import ClassTable
from ioulab.readers.class_files import FORMATS, labelme, tables
from ioulab.readers.class_files.columns import HEADINGS
from ioulab.readers.class_files.file import ClassFile
from ioulab.readers.spreadsheet import table_text
from ioulab.readers.text import typed_file


def declared_table(settings: ClassSettings) -> ClassTable | None:
    """The table of classes, if the settings name a file.

    A dataset is refused if the class lists that LabelMe saves beside its masks contradict it.
    """
    location = settings.class_file
    table = read_class_table(location, settings.encoding) if location else None
    if isinstance(settings, Dataset) and settings.task == "semantic":
        _check_lists_beside_masks(settings, table)
    return table


def read_class_table(location: str, encoding: str | None = None) -> ClassTable:
    """The classes in a file, with any ids, colours, categories and void values that it gives."""
    file = ClassFile(location, table_text(typed_file(location), HEADINGS, encoding))
    return next(filter(None, (read(file) for read in FORMATS)), None) or tables.read(file)


def _check_lists_beside_masks(dataset: Dataset, table: ClassTable | None) -> None:
    if dataset.binary:  # every class is foreground, whatever its number
        return
    named = table or ClassTable(dataset.classes if isinstance(dataset.classes, tuple) else ())
    value_of = dict(zip(named.names, named.ids or range(len(named.names)), strict=True))
    labelme.check_numbering(dataset.truth, {} if dataset.truth_map else value_of, dataset.encoding)
