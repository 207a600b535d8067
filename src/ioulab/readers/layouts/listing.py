"""Which samples a source of label maps holds. An ordinary folder is listed by names alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ioulab.config.source import POLYGON_SETTINGS, Source
from ioulab.errors import InputError, input_error
from ioulab.readers.files import describe_contents, list_entries, one_file, split_extension
from ioulab.readers.formats.registry import FORMATS, MASK_EXTENSIONS
from ioulab.readers.formats.unread import UNREAD_EXTENSIONS, unread_by_name
from ioulab.readers.formats.vrt import VRT, VrtEntry
from ioulab.readers.layouts.assembled import MaskListing
from ioulab.readers.layouts.siblings import left_out_notes
from ioulab.readers.layouts.vector_files import VECTOR_SIDECARS, holds_polygons, vector_files
from ioulab.readers.naming import files_by_id, id_from_name
from ioulab.readers.sidecars import with_sidecars
from ioulab.readers.source_file import Entry
from ioulab.readers.spreadsheet import TABLE_EXTENSIONS

_GENERAL = tuple(ending for known in FORMATS if known.is_general for ending in known.extensions)
_ONLY_MASKS = tuple(ending for ending in MASK_EXTENSIONS if ending not in _GENERAL)
_SIDECARS_OF = {ending: known.sidecars for known in FORMATS for ending in known.extensions}
_SIDECARS_OF |= VECTOR_SIDECARS
_SIDECARS = tuple({ending for endings in _SIDECARS_OF.values() for ending in endings})
_DOCUMENTS = (".json", *TABLE_EXTENSIONS)  # one such file holds all samples
_DOCUMENTS_TO_OPEN = 5
_LISTED = (*MASK_EXTENSIONS, *_SIDECARS, *_DOCUMENTS, *UNREAD_EXTENSIONS)
_LABEL_STUDIO_BRUSH = re.compile(r"(^|/)task-\d+-annotation-\d+-by-")


def list_masks(
    source: Source, *, instances: bool = False, encoding: str | None = None
) -> MaskListing:
    """A source's samples by id. With `instances`, a Cityscapes folder gives instance ids."""
    files = list_entries(source.path, _LISTED)
    is_one_file = len(files) == 1 and str(files[0]) == source.path
    others = [f for f in files if not (f.name.lower().endswith(_ONLY_MASKS) or f.is_store)]
    left_out: list[Entry] = []
    if is_one_file and not files[0].name.lower().endswith(_DOCUMENTS):
        files, others = _with_mosaics(files), list(_sidecars_beside(files[0]))
    elif others:
        files, left_out = _mask_files(files, others, source)
    if not (files or instances):
        files, left_out = vector_files(others), []
    if not files:
        return _list_without_masks(others, source, encoding)
    _refuse_label_studio(files[0], source)
    if sidecars := {f.name.lower(): f for f in others if f.name.lower().endswith(_SIDECARS)}:
        files = [with_sidecars(file, _sidecar_names(file.name), sidecars) for file in files]
    listing = _list_files(files, left_out, source, instances)
    if holds_polygons(files):
        what, settings = "polygons", {"threshold", "channels", "channel", "transpose"}
    else:
        labels = set() if source.layout == "file-per-class" else {"labels"}
        what, settings = "mask files", {*labels, *POLYGON_SETTINGS}
    unused = _unused(source, f"a source of {what}", {"sizes", "run_order", *settings})
    return MaskListing(listing.entries, [*listing.notes, *unused])


def _mask_files(
    files: list[Entry], others: list[Entry], source: Source
) -> tuple[list[Entry], list[Entry]]:
    """The files to read as masks, and those that might have been meant as masks."""

    def named(candidates: list[Entry]) -> int:
        return sum(
            id_from_name(file.name, source, file.is_store) is not None for file in candidates
        )

    other_names = {file.name for file in others}
    masks = [file for file in files if file.name not in other_names]
    general = [file for file in others if file.name.lower().endswith(_GENERAL)]
    unread = [file for file in others if file.name.lower().endswith(UNREAD_EXTENSIONS)]
    # A few such files beside masks of another format are weights, a table of colours or a mosaic.
    if general and (not masks or named(general) > named(masks)):
        return _with_mosaics(sorted([*masks, *general], key=lambda file: file.name)), unread
    return masks, general + unread


def _with_mosaics(files: list[Entry]) -> list[Entry]:
    return [VrtEntry(f) if f.name.lower().endswith(VRT.extensions) else f for f in files]


def _list_files(
    files: list[Entry], left_out: list[Entry], source: Source, instances: bool
) -> MaskListing:
    from ioulab.readers.layouts.class_files import (
        class_file_doubts,
        list_class_files,
        list_numbered_parts,
    )
    from ioulab.readers.layouts.slices import list_slices

    by_id: dict[str, Entry] = files_by_id(files, source, instances)
    if source.layout == "numbered-parts":
        listing, unnamed = list_numbered_parts(files, source)
        left_out, sample_ids = left_out + unnamed, listing.entries.keys()
    else:
        sample_ids = by_id.keys()
        if len(by_id) < len(files) and (source.prefix or source.suffix):
            left_out += [f for f in files if id_from_name(f.name, source, f.is_store) is None]
        if source.layout == "file-per-class":
            listing = list_class_files(by_id, source)
        elif source.layout == "slices":
            listing = list_slices(by_id, source)
        else:
            doubts = [] if source.layout else list(class_file_doubts(by_id, source))
            listing = MaskListing(by_id, doubts)
    notes = [*listing.notes, *left_out_notes(left_out, sample_ids, source)]
    return MaskListing(listing.entries, notes)


def _list_without_masks(
    files: Sequence[Entry], source: Source, encoding: str | None
) -> MaskListing:
    """A source without mask files may be one table of run lengths, or one COCO file."""
    from ioulab.readers.foreign import refuse_foreign

    if unread := next(filter(None, (unread_by_name(file.name) for file in files)), None):
        raise unread.error(source.path, "holds")
    documents = [file for file in files if file.name.lower().endswith(_DOCUMENTS)]
    try:
        return _list_document(documents, source, encoding)
    except InputError:
        refuse_foreign([file.examine() for file in documents[:_DOCUMENTS_TO_OPEN]])
        raise


def _list_document(documents: Sequence[Entry], source: Source, encoding: str | None) -> MaskListing:
    from ioulab.readers.layouts.coco_classes import list_coco_images
    from ioulab.readers.layouts.run_lengths import list_run_lengths

    if len(documents) != 1:
        raise input_error(
            source.path,
            f"holds no masks; {describe_contents(source.path)}",
            f"give a folder or archive of {', '.join(MASK_EXTENSIONS)} files, one table of run "
            "lengths or one COCO file. For boxes, or a LabelMe file for each image, choose "
            "another task.",
        )
    file = documents[0].examine()
    settings = {"layout", "threshold", "channel", "channel_axis", "key", "affine", "white_is_zero"}
    settings |= set() if source.overlaps else {"channels"}
    if file.name.lower().endswith(".json"):
        listing = list_coco_images(file, source, encoding)
        unused = _unused(source, "COCO JSON", settings | {"sizes", "run_order"})
    else:
        listing = list_run_lengths(
            file, source, encoding, lambda other: list_masks(other, encoding=encoding)
        )
        unused = _unused(source, "a table of run lengths", settings)
    return MaskListing(listing.entries, [*listing.notes, *unused])


def _unused(source: Source, what: str, settings: set[str]) -> Iterator[str]:
    for setting in sorted(settings):
        if getattr(source, setting) is not None:
            yield f"{source.path} is {what}, to which '{setting}' does not apply."


def _sidecar_names(name: str) -> list[str]:
    stem, extension = split_extension(name.lower())
    stem += ".ome" * extension.startswith(".ome.")
    fitting = (endings for known, endings in _SIDECARS_OF.items() if extension.endswith(known))
    return [stem + ending for endings in fitting for ending in endings]


def _sidecars_beside(file: Entry) -> Iterator[Entry]:
    location = str(file)
    folder = location[: -len(file.name)]
    for name in _sidecar_names(file.name):
        shared = len(split_extension(file.name)[0])  # this much keeps the mask's letter case
        with suppress(InputError):
            yield one_file(folder + file.name[:shared] + name[shared:])


def _refuse_label_studio(file: Entry, source: Source) -> None:
    if source.suffix is None and source.prefix is None and _LABEL_STUDIO_BRUSH.search(file.name):
        raise input_error(
            source.path,
            f"is a brush export of Label Studio, with a file for each region ({file.name}). These "
            "are named for tasks, not for images, and so cannot be paired with predictions",
            "export the project as COCO, and give that JSON file; or declare an empty 'suffix' to "
            "score each file as a sample.",
        )
