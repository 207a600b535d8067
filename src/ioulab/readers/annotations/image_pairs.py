"""Which image of a prediction is which of the truth."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ioulab.array_types import Indices
from ioulab.errors import Problem, input_error
from ioulab.phrases import some_names
from ioulab.readers.annotations.classes import ObjectClasses
from ioulab.readers.annotations.model import Annotations, Header, Image, image_id, refuse_some
from ioulab.readers.annotations.object_tables import sampled_agreement, take_or_none
from ioulab.readers.annotations.sizes import PICTURES
from ioulab.readers.pairing import Pairing, pair_samples

_Places = tuple[str, str]
_Paired = tuple[Indices, list[str]]  # the position in the prediction of each true image, or -1


def _without(pattern: str) -> Callable[[Image], str]:
    return lambda image: re.sub(pattern, "", image.id)


_WITHOUT_ZEROS = _without(r"(?<![^/])0+(?=\d+$)")
# Other ways to spell both sides' ids, tried if some prediction has no truth.
_SPELLINGS: dict[str, Callable[[Image], str]] = {
    "the picture that each annotation file names": lambda image: image.stated_id or image.id,
    "their names less leading zeros": _WITHOUT_ZEROS,
    "their names less Label Studio's upload prefix": _without(r"(?<![^/])[0-9a-f]{8}(-|__)"),
    "their names less Roboflow's suffix, though it may have resized them": _without(
        r"(?i)(_(jpe?g|png|bmp|tiff?|webp))?\.rf\.[0-9a-z]+$"
    ),
}


def pair_images(
    truth: Annotations, prediction: Annotations, classes: ObjectClasses, places: _Places
) -> _Paired:
    """Each true image's position in the prediction, or -1, and warnings."""
    true, predicted = truth.header, prediction.header
    if true.is_one_file and predicted.is_one_file:
        return np.zeros(1, np.int64), []
    has_ids = all(image.coco_id is not None for image in (*true.images, *predicted.images))
    is_document = predicted.names_images and predicted.format != "coco-results"
    if has_ids and not true.names_images:
        return _by_coco_id(true.images, predicted.images, places)
    if has_ids and not is_document:
        return _by_id_or_name(truth, prediction, places)
    partners, pairing = _by_name(true, predicted)
    refuse_some(_explained(p, true, predicted, classes, places) for p in pairing.problems)
    warnings = [*pairing.warnings, *_misnamed(true, places[0]), *_misnamed(predicted, places[1])]
    if pairing.extra and true.format in ("text", "table") and not true.subset:
        warnings[0] += " An image without objects needs an empty truth for them to count as false."
        warnings[0] += " A YOLO folder that holds the pictures too needs none." * true.is_relative
    return partners, warnings


def _by_name(truth: Header, prediction: Header) -> tuple[Indices, Pairing]:
    """Pair images by name, under whichever of `_SPELLINGS` pairs the most."""
    images = prediction.images
    if not prediction.names_images:  # results may have a file name as their id
        images = [Image(image_id(i.id)) if i.id.lower().endswith(PICTURES) else i for i in images]
    plain = [[image.id for image in side] for side in (truth.images, images)]
    ids, pairing = plain, pair_samples(*plain)
    for words, spell in _SPELLINGS.items():
        if not pairing.extra or not pairing.missing:
            break
        spelt = [list(map(spell, side)) for side in (truth.images, images)]
        if spelt == plain or any(len(set(side)) < len(side) for side in spelt):
            continue
        if len((other := pair_samples(*spelt)).matches) > len(pairing.matches):
            # Results can only name 000139.jpg by the number 139.
            is_usual = spell is _WITHOUT_ZEROS and not prediction.names_images
            notes = [] if is_usual else [f"The images are paired by {words}."]
            ids, pairing = spelt, replace(other, warnings=[*other.warnings, *notes])
    position = {sample_id: index for index, sample_id in enumerate(ids[1])}
    partners = [
        position[pairing.matches[true_id]] if true_id in pairing.matches else -1
        for true_id in ids[0]
    ]
    return np.array(partners, np.int64), pairing


def _explained(
    problem: Problem, truth: Header, prediction: Header, classes: ObjectClasses, places: _Places
) -> Problem:
    """A failure to pair, with its cause if that is known."""
    names = [image.id.rpartition("/")[2] for image in prediction.images]
    if prediction.format == "text" and all(map(classes.is_class, names)):
        cause = f"has a file for each class ({some_names(names)}), and not for each image"
        remedy = "if its lines are the VOC devkit's, pass --set detection.file_per=class."
        return Problem(places[1], cause, remedy)
    subject = f"{places[1]}: {problem.subject}"
    if truth.subset:
        cause = f"{problem.cause} in the subset {truth.subset}"
        return Problem(subject, cause, f"pass --subset with another or all, or {problem.remedy}")
    return Problem(subject, problem.cause, problem.remedy)


def _misnamed(header: Header, place: str) -> Iterator[str]:
    """A stale name is common after renaming, and matters only if it is another sample's."""
    if not (renamed := [image for image in header.images if image.stated_id]):
        return
    names = {image.id.rpartition("/")[2] for image in header.images}
    if clashes := [f"{i.id} names {i.stated_id}" for i in renamed if i.stated_id in names]:
        yield (
            f"{len(clashes):,} files in {place} name the picture of another file as their own "
            f"({some_names(clashes)}). Check that each file is named after its picture."
        )


def _by_id_or_name(truth: Annotations, prediction: Annotations, places: _Places) -> _Paired:
    """Results should hold the truth's ids, but Ultralytics writes the stems of the file names."""
    true, predicted = truth.header, prediction.header
    by_id = _positions(true.images, predicted.images)
    with_ids = np.count_nonzero(by_id >= 0)
    are_named_by_id = all(image.id.lstrip("0") == str(image.coco_id) for image in true.images)
    if are_named_by_id and not predicted.names_images and with_ids == len(predicted.images):
        return by_id, []  # as in COCO itself, where both ways give the same pairs
    by_name, pairing = _by_name(true, predicted)
    with_names = np.count_nonzero(by_name >= 0)
    do_agree = bool(((by_name == by_id) | (by_name < 0)).all())
    if do_agree or (
        not predicted.names_images and _id_type_mismatch(true.images, predicted.images)
    ):
        partners, warnings = _by_coco_id(true.images, predicted.images, places)
        if predicted.names_images and not with_names:
            warnings.append(f"No file_name in {places[1]} is the truth's, so image_id is used.")
        return partners, warnings
    if predicted.names_images:
        refuse_some(pairing.problems)
        note = f"The results in {places[1]} are paired by file_name, as their image_id differs."
    elif with_names > with_ids or (
        with_names == with_ids
        and _found_objects(truth, prediction, by_name)
        > 2 * _found_objects(truth, prediction, by_id)
    ):
        note = (
            f"Each image_id in {places[1]} is taken for the stem of a file_name, as Ultralytics "
            "writes it, since that fits the truth and its ids do not."
        )
    else:
        return _by_coco_id(true.images, predicted.images, places)
    return by_name, [*pairing.warnings, note]


def _found_objects(truth: Annotations, prediction: Annotations, partners: Indices) -> int:
    return sampled_agreement(truth.objects, take_or_none(prediction.objects, partners))[0]


def _positions(truths: Sequence[Image], predictions: Sequence[Image]) -> Indices:
    position = {image.coco_id: index for index, image in enumerate(predictions)}
    return np.array([position.get(image.coco_id, -1) for image in truths], np.int64)


def _id_type_mismatch(truths: Sequence[Image], predictions: Sequence[Image]) -> str | None:
    """An error's cause, if an id is a string on one side and a number on the other."""
    known = {image.coco_id for image in truths}
    as_text = {str(coco_id): coco_id for coco_id in known}
    for coco_id in (image.coco_id for image in predictions):
        if coco_id not in known and str(coco_id) in as_text:
            return (
                f"has image id {coco_id!r} where the truth has {as_text[str(coco_id)]!r}: "
                "a string and a number"
            )
    return None


def _by_coco_id(truths: Sequence[Image], predictions: Sequence[Image], places: _Places) -> _Paired:
    known = dict.fromkeys(image.coco_id for image in truths)
    unknown = [repr(image.coco_id) for image in predictions if image.coco_id not in known]
    partners, extra = _positions(truths, predictions), some_names(unknown, 5)
    if not unknown:
        return partners, []
    if cause := _id_type_mismatch(truths, predictions):
        raise input_error(places[1], cause, "write the ids as the same JSON type in both files.")
    if len(unknown) == len(predictions):
        cause = f"has image ids {extra}, and the truth {some_names(list(map(repr, known)), 5)}"
        remedy = "check that both are of the same split, and use the truth's ids as image_id."
        raise input_error(places[1], cause, remedy)
    return partners, [f"{len(unknown):,} image ids have no truth and are left out: {extra}."]
