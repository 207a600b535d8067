"""A small generated benchmark: label maps, boxes and score maps of the same streets.

Each of its three segmenters wins under some convention, and each model fails in its own way.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from ioulab.errors import input_error
from ioulab.onboarding import streets
from ioulab.onboarding.streets import BUILDING, CAR, HEIGHT, PERSON, SIGN, WIDTH, Shape, jittered

_CONFIG = """\
# Written by `ioulab demo`. Run it again with `ioulab run config.yaml`.
output: results
datasets:
  streets:
    truth: data/truth
    images: data/photographs
    classes: [sky, road, building, car, person, sign]
    ignore: 255
    group: '^[^/]+'
    boundary: true
    objects: true
    errors: true
    splits:
      random: {method: random, folds: 5}
      anneal: {method: anneal, folds: 5}
    models:
      coarse: data/coarse
      detailed: data/detailed
      jumpy: data/jumpy
  boxes:
    task: boxes
    truth: data/boxes/truth.json
    images: data/photographs
    errors: true
    models:
      loose: data/boxes/loose.json
      muddled: data/boxes/muddled.json
  cars:
    truth: data/cars/truth
    images: data/photographs
    classes: [background, car]
    ignore: 255
    models:
      timid: {path: data/cars/timid, threshold: 127}
"""
_SIGNATURE = b"# Written by `ioulab demo`"
_OBJECTS = {CAR: "car", PERSON: "person", SIGN: "sign"}


def write_demo(folder: Path) -> Path:
    """Write the data and a config, unless they are there, and return the config's path."""
    config = folder / "config.yaml"
    if config.exists() and not config.read_bytes().startswith(_SIGNATURE):
        raise input_error(config, "exists, and is not the demo's", "give the demo a new folder.")
    write_demo_data(folder / "data")
    _write_further_data(folder / "data")
    if not config.exists():
        config.write_text(_CONFIG)
    return config


def write_demo_data(folder: Path) -> None:
    """Draw the label maps that are absent. Those present are left alone, for users to edit."""
    for sample_id, sides in _segmented():
        for side, shapes in sides.items():
            mask = streets.draw_mask(shapes, void=side == "truth")
            _save(mask, folder / side / f"{sample_id}.png")


def _segmented() -> Iterator[tuple[str, dict[str, list[Shape]]]]:
    """Each sample's id, with its shapes in the truth and in each segmenter's prediction."""
    random = np.random.default_rng(0)
    models = {"coarse": _coarse, "detailed": _detailed, "jumpy": _jumpy}
    for sample_id, shapes in streets.frames(random):
        predicted = {name: model(shapes, random) for name, model in models.items()}
        yield sample_id, {"truth": shapes, **predicted}


def _write_further_data(folder: Path) -> None:
    """The photographs, and the boxes and score maps of the same scenes."""
    random = np.random.default_rng(1)
    truth: dict[str, list[Any]] = {"images": [], "annotations": []}
    truth["categories"] = [{"id": label, "name": name} for label, name in _OBJECTS.items()]
    detections: dict[str, list[Any]] = {"loose": [], "muddled": []}
    for image, (sample_id, sides) in enumerate(_segmented(), 1):
        shapes, file_name = sides["truth"], f"{sample_id}.jpg"
        _save(streets.draw_photograph(shapes), folder / "photographs" / file_name)
        labels = np.asarray(streets.draw_mask(shapes, void=True))
        cars = np.where(labels == streets.VOID, labels, labels == CAR).astype(np.uint8)
        _save(Image.fromarray(cars), folder / "cars/truth" / f"{sample_id}.png")
        _save(_timid(labels, random), folder / "cars/timid" / f"{sample_id}.png")
        objects = [shape for shape in shapes if shape[0] in _OBJECTS and shape[1][2] < WIDTH]
        truth["images"].append(
            {"id": image, "file_name": file_name, "width": WIDTH, "height": HEIGHT}
        )
        for shape in objects:
            truth["annotations"].append({"id": len(truth["annotations"]) + 1, **_box(image, shape)})
        for model, found in detections.items():
            scored = _detect(objects, random, is_muddled=model == "muddled")
            found += [{**_box(image, shape), "score": round(score, 6)} for shape, score in scored]
    (folder / "boxes").mkdir(exist_ok=True)
    for name, content in {"truth": truth, **detections}.items():
        if not (path := folder / "boxes" / f"{name}.json").exists():
            path.write_text(json.dumps(content))


def _save(image: Image.Image, path: Path) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path)


def _coarse(shapes: list[Shape], random: np.random.Generator) -> list[Shape]:
    """Exact on large regions, but blind to the smallest objects."""
    large = [s for s in shapes if np.prod(s[1][2:] - s[1][:2]) > 110]
    return [jittered(shape, 0.3 if shape[0] <= BUILDING else 0.9, random) for shape in large]


def _detailed(shapes: list[Shape], random: np.random.Generator) -> list[Shape]:
    """Finds every object, but is loose about large regions."""
    return [jittered(shape, 2.6 if shape[0] <= BUILDING else 0.6, random) for shape in shapes]


def _jumpy(shapes: list[Shape], random: np.random.Generator) -> list[Shape]:
    """Accurate, but sees specks of objects that are not there."""
    corners = random.uniform(0, (WIDTH, HEIGHT), (3, 2))
    specks = [(label, np.r_[at, at + 1]) for label, at in zip(_OBJECTS, corners, strict=True)]
    return [jittered(s, 0.7 if s[0] <= BUILDING else 0.35, random) for s in shapes] + specks


def _timid(labels: np.ndarray, random: np.random.Generator) -> Image.Image:
    """Scores for cars that are too low for the usual threshold."""
    strength = random.uniform(120, 230)
    scores = (
        (labels == CAR) * strength + (labels == PERSON) * 70 + random.uniform(0, 25, labels.shape)
    )
    return Image.fromarray(scores.astype(np.uint8)).filter(ImageFilter.GaussianBlur(2.5))


def _detect(
    objects: list[Shape], random: np.random.Generator, *, is_muddled: bool
) -> Iterator[tuple[Shape, float]]:
    """Detections with their confidence. They fit loosely, or else often have the wrong class."""
    for label, corners in objects:
        for _ in range(random.choice(3, p=(0.06, 0.86, 0.08))):
            is_wrong = random.random() < (0.25 if is_muddled else 0.02)
            slack = random.normal(0, 0.04 if is_muddled else 0.15, 4)
            box = corners + slack * np.tile(corners[2:] - corners[:2], 2)
            given = int(random.choice([c for c in _OBJECTS if c != label])) if is_wrong else label
            yield (given, box), random.beta(3, 2) if is_wrong else random.beta(6, 1.5)
    for corner in random.uniform(0, (WIDTH - 30, HEIGHT - 30), (random.poisson(0.8), 2)):
        yield (
            (int(random.choice(list(_OBJECTS))), np.r_[corner, corner + random.uniform(8, 30, 2)]),
            random.beta(1.5, 4),
        )


def _box(image: int, shape: Shape) -> dict[str, Any]:
    label, corners = shape
    box = np.r_[corners[:2], np.maximum(corners[2:] - corners[:2], 1)].round(1)
    return {"image_id": image, "category_id": label, "bbox": box.tolist(), "area": box[2] * box[3]}
