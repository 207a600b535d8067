"""Which format a source holds, and what is common to reading any of them."""

from collections.abc import Iterator, Sequence

import msgspec

from ioulab.config.detection import READING_SETTINGS
from ioulab.config.source import Source
from ioulab.errors import InputError, input_error
from ioulab.phrases import some_names
from ioulab.readers.annotations.format import AnnotationFormat, Files
from ioulab.readers.annotations.id_maps import ID_MAPS
from ioulab.readers.annotations.model import Annotations, Header, Image, Request
from ioulab.readers.annotations.open_images import with_companions
from ioulab.readers.annotations.polygons import finished_polygons, masks_error
from ioulab.readers.annotations.registry import FORMATS
from ioulab.readers.annotations.sizes import PICTURES, with_declared_sizes
from ioulab.readers.annotations.yolo_dataset import LIST_EXTENSIONS, YAML, list_dataset
from ioulab.readers.files import SourceFile, describe_contents, list_files, split_extension
from ioulab.readers.foreign import FOREIGN_EXTENSIONS, refuse_foreign
from ioulab.readers.formats.registry import FORMATS as RASTER_FORMATS
from ioulab.readers.formats.unread import UNREAD_EXTENSIONS, unread_by_name
from ioulab.readers.masks import find_masks
from ioulab.readers.naming import folded

_EXTENSIONS = (
    *(extension for known in FORMATS for extension in known.extensions),
    *(*PICTURES, *LIST_EXTENSIONS),
    *(ending for known in RASTER_FORMATS for ending in known.sidecars),
)
_WITH_SIDECARS = tuple(
    ending for known in RASTER_FORMATS if known.sidecars for ending in known.extensions
)
SETTINGS_OF_ANY_FORMAT = {"image_sizes", "image_labels", "hierarchy"}
_OF_TRUTH_ONLY = {"truth_box_format", "truth_area", "subset", "image_labels", "hierarchy"}
_OF_PREDICTION_ONLY = {"results_box_format", "score_column", "file_per", "area"}

_Claim = tuple[AnnotationFormat, Files]


def list_source(source: Source) -> list[SourceFile]:
    """Every file that reading may open. None is opened, but for a data.yaml that is the source."""
    files = list_files(source.path, _EXTENSIONS)
    if not files or files[0].location != source.path:
        return files
    if source.path.lower().endswith(YAML):
        return list_dataset(files[0], _EXTENSIONS)
    if source.path.lower().endswith(_WITH_SIDECARS):  # such as a header, whose voxels lie beside it
        return list(find_masks(Source(path=source.path)).values())
    if source.path.lower().endswith(".json"):
        try:  # COCO panoptic keeps its maps in a folder named like the JSON
            beside = list_files(source.path[: -len(".json")], (".png",))
        except InputError:
            return files
        return files + [file for file in beside if file.name.lower().endswith(".png")]
    return files


def read_source(files: Sequence[SourceFile], request: Request) -> Annotations:
    """Read the files that `list_source` gave."""
    (known, chosen), passed_over = _choose(files, request)
    if request.wants_polygons and known is ID_MAPS:
        raise masks_error(request)
    try:
        annotations = known.read(chosen, files, request)
    except InputError:
        refuse_foreign(chosen, reads_polygons=request.wants_polygons)
        raise
    if request.wants_polygons:
        annotations = finished_polygons(annotations, request)
    header = annotations.header
    if request.is_truth and not header.images:
        raise input_error(request.source.path, "has no images", "give a truth with at least one.")
    images = header.images
    if not known.has_file_per_image:
        images = _without_affixes(images, request.source)
    annotations = annotations.changed(
        images=images,
        is_one_file=_is_one_file(files, request.source)
        and [image.id for image in header.images] == [split_extension(files[0].name)[0]]
        and header.images[0].coco_id is None,
        unused_settings=_unused_settings(known, header, request),
    ).noting(*_left_aside(known, header, passed_over, request.source))
    if not known.has_file_per_image and images == header.images:
        annotations = annotations.noting(*_unused_affix_notes(chosen[0], request.source))
    if not request.is_truth:
        return annotations
    return with_declared_sizes(with_companions(annotations, request), request)


def _is_one_file(files: Files, source: Source) -> bool:
    is_dataset = source.path.lower().endswith(YAML)
    return bool(files) and files[0].location == source.path and not is_dataset


def _choose(files: Files, request: Request) -> tuple[_Claim, list[_Claim]]:
    """The one set of annotations among the files, and any lesser ones that are passed over."""
    source = request.source
    is_one_file = _is_one_file(files, source)
    named = files[:1] if is_one_file else [f for f in files if _has_suffix(f, source)] or files
    claims = list(_claims(named, request))
    maps = [claim for claim in claims if claim[0] is ID_MAPS]
    others = [claim for claim in claims if claim[0] is not ID_MAPS]
    if maps and not any(
        not request.wants_masks or known.holds_masks(claimed) for known, claimed in others
    ):
        # The pictures beside a labelling tool's own file are photographs.
        refuse_foreign([file for _, claimed in others for file in claimed])
        return maps[0], others
    if maps and request.wants_masks:
        others = [(known, claimed) for known, claimed in others if known.holds_masks(claimed)]
    if not others:
        refuse_foreign(list_files(source.path, FOREIGN_EXTENSIONS))
        for file in list_files(source.path, UNREAD_EXTENSIONS):
            if unread := unread_by_name(file.name):
                raise unread.error(file)
        cause = f"holds no annotations; {describe_contents(source.path)}"
        cause = "is not a known kind of annotation" if is_one_file else cause
        names = ", ".join(known.name for known in _formats(request))
        raise input_error(source.path, cause, f"give one of: {names}.")
    # Exports of a file for each image come with notes and summaries.
    best = [
        (known, claimed) for known, claimed in others if not known.is_one_file and len(claimed) > 2
    ]
    best = best or others
    rivals = [
        file for known, claimed in best for file in (claimed if known.is_one_file else claimed[:1])
    ]
    if len(rivals) > 1:
        refuse_foreign(rivals, reads_polygons=request.wants_polygons)
        cause = f"holds several sets of annotations: {some_names([file.name for file in rivals])}"
        remedy = "give one file or folder, or choose with a suffix such as '.xml'."
        raise input_error(source.path, cause, remedy)
    return best[0], [claim for claim in others if claim[0] is not best[0][0]]


def _has_suffix(file: SourceFile, source: Source) -> bool:
    names = (file.name, split_extension(file.name)[0])
    return not source.suffix or any(folded(n).endswith(folded(source.suffix)) for n in names)


def _formats(request: Request) -> list[AnnotationFormat]:
    return [known for known in FORMATS if request.wants_polygons or not known.is_for_polygons]


def _claims(files: Files, request: Request) -> Iterator[_Claim]:
    taken: set[str] = set()
    for known in _formats(request):
        fitting = [
            file
            for file in files
            if (known is ID_MAPS if file.is_store else file.name.lower().endswith(known.extensions))
        ]
        fitting = [file for file in fitting if _extension(file) not in taken]
        if fitting and (claimed := known.claim(fitting, request)):
            taken.update(map(_extension, fitting))
            yield known, claimed


def _extension(file: SourceFile) -> str:
    return file.name.rpartition(".")[2].lower()


def _without_affixes(images: list[Image], source: Source) -> list[Image]:
    """Images that are named inside a file lose the source's prefix and suffix, as files would."""
    if not (source.prefix or source.suffix):
        return images
    parts = (image.id.removesuffix(source.suffix or "").rpartition("/") for image in images)
    ids = [folder + slash + name.removeprefix(source.prefix or "") for folder, slash, name in parts]
    if len(set(ids)) < len(ids):
        return images
    return [msgspec.structs.replace(image, id=id_) for image, id_ in zip(images, ids, strict=True)]


def _unused_settings(known: AnnotationFormat, header: Header, request: Request) -> list[str]:
    given = request.settings.model_dump(include=READING_SETTINGS, exclude_defaults=True)
    of_other_side = _OF_PREDICTION_ONLY if request.is_truth else _OF_TRUTH_ONLY
    used = {*SETTINGS_OF_ANY_FORMAT, *known.settings} - of_other_side - set(header.unused_settings)
    if given.get(request.box_format_setting) == known.box_format:
        used.add(request.box_format_setting)  # it is needless, but true
    return sorted(given.keys() - used)


def _left_aside(
    known: AnnotationFormat, header: Header, passed_over: Sequence[_Claim], source: Source
) -> Iterator[str]:
    if passed_over:
        names = some_names([file.name for _, claimed in passed_over for file in claimed])
        yield f"{source.path} is read as {known.name}, and so without {names}."
    of_maps = set(Source.model_fields) - {"path", "prefix", "suffix", *known.settings}
    given = source.model_dump(include=of_maps, exclude_defaults=True)
    if given and header.format != "id-maps":
        hint = " For detections' scores, see --min-score." if "threshold" in given else ""
        yield (
            f"The settings for label maps ({', '.join(given)}) have no effect on {source.path}, "
            f"which is {known.name}.{hint}"
        )


def _unused_affix_notes(file: SourceFile, source: Source) -> Iterator[str]:
    if source.prefix:
        yield f"The prefix {source.prefix} changes no image's name in {file}."
    if not _has_suffix(file, source):
        yield f"The suffix {source.suffix} changes no image's name in {file}."
