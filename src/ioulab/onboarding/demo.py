"""A small generated benchmark, whose three models each win under some convention."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ioulab.errors import input_error

_WIDTH, _HEIGHT = 256, 160
_SCENES, _FRAMES = 10, 6
_SKY, _ROAD, _BUILDING, _CAR, _PERSON, _SIGN, _VOID = 0, 1, 2, 3, 4, 5, 255
_CONFIG = """\
# Written by `ioulab demo`. Run it again with `ioulab run config.yaml`.
output: results
datasets:
  streets:
    truth: data/truth
    classes: [sky, road, building, car, person, sign]
    ignore: 255
    group: '^[^/]+'
    boundary: true
    objects: true
    splits:
      random: {method: random, folds: 5}
      anneal: {method: anneal, folds: 5}
    models:
      coarse: data/coarse
      detailed: data/detailed
      jumpy: data/jumpy
"""

# A class, and the corners (left, top, right, bottom) of a shape.
Shape = tuple[int, np.ndarray]


def write_demo(folder: Path) -> Path:
    """Write the data and a config, unless they are there, and return the config's path."""
    config = folder / "config.yaml"
    if config.exists() and not config.read_bytes().startswith(_CONFIG[:26].encode()):
        raise input_error(config, "exists, and is not the demo's", "give the demo a new folder.")
    write_demo_data(folder / "data")
    if not config.exists():
        config.write_text(_CONFIG)
    return config


def write_demo_data(folder: Path) -> None:
    """Draw the masks that are absent. Those present are left alone, for users to edit."""
    random = np.random.default_rng(0)
    for scene in range(_SCENES):
        shapes = _scene(random)
        for frame in range(_FRAMES):
            moved = [_moved(shape, frame) for shape in shapes]
            masks = {
                "truth": _draw(moved, void=True),
                "coarse": _draw(_coarse(moved, random)),
                "detailed": _draw(_detailed(moved, random)),
                "jumpy": _draw(_jumpy(moved, random)),
            }
            for side, mask in masks.items():
                path = folder / side / f"street-{scene}" / f"{frame:02}.png"
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    mask.save(path)


def _scene(random: np.random.Generator) -> list[Shape]:
    horizon = int(random.integers(80, 105))

    def standing(label: int, width: float, height: float, foot: float) -> Shape:
        left = random.uniform(0, _WIDTH - width)
        return label, np.array([left, foot - height, left + width, foot])

    shapes = [(_ROAD, np.array([-50.0, horizon, _WIDTH + 50, _HEIGHT + 50]))]
    for _ in range(3):
        width, height = random.uniform((40, 30), (90, 75))
        shapes.append(standing(_BUILDING, width, height, horizon))
    for label, most, width, height in ((_CAR, 3, 30, 16), (_PERSON, 3, 6, 18), (_SIGN, 2, 8, 8)):
        for scale in random.lognormal(0, 0.45, random.integers(0, most + 1)):
            foot = horizon + (-20 if label == _SIGN else random.uniform(8, 40))
            shapes.append(standing(label, width * scale, height * scale, foot))
    return shapes


def _moved(shape: Shape, frame: int) -> Shape:
    label, corners = shape
    step = frame * {_CAR: 6, _PERSON: 2}.get(label, 0)
    return label, corners + np.array([step, 0, step, 0])


def _jittered(shape: Shape, pixels: float, random: np.random.Generator) -> Shape:
    return shape[0], shape[1] + random.normal(0, pixels, 4)


def _coarse(shapes: list[Shape], random: np.random.Generator) -> list[Shape]:
    """Exact on large regions, but blind to the smallest objects."""
    large = [s for s in shapes if np.prod(s[1][2:] - s[1][:2]) > 110]
    return [_jittered(shape, 0.3 if shape[0] <= _BUILDING else 0.9, random) for shape in large]


def _detailed(shapes: list[Shape], random: np.random.Generator) -> list[Shape]:
    """Finds every object, but is loose about large regions."""
    return [_jittered(shape, 2.6 if shape[0] <= _BUILDING else 0.6, random) for shape in shapes]


def _jumpy(shapes: list[Shape], random: np.random.Generator) -> list[Shape]:
    """Accurate, but sees specks of objects that are not there."""
    corners = random.uniform(0, (_WIDTH, _HEIGHT), (3, 2))
    specks = [
        (label, np.r_[at, at + 1])
        for label, at in zip((_CAR, _PERSON, _SIGN), corners, strict=True)
    ]
    return [
        _jittered(shape, 0.7 if shape[0] <= _BUILDING else 0.35, random) for shape in shapes
    ] + specks


def _draw(shapes: list[Shape], void: bool = False) -> Image.Image:
    image = Image.new("L", (_WIDTH, _HEIGHT), _SKY)
    pen = ImageDraw.Draw(image)
    for label, corners in shapes:
        left, top, right, bottom = corners.round().tolist()
        box = (left, top, max(left, right), max(top, bottom))
        if label in (_PERSON, _SIGN):
            pen.ellipse(box, fill=label)
        else:
            pen.rounded_rectangle(box, radius=4 if label == _CAR else 0, fill=label)
    if void:
        pen.ellipse((30, _HEIGHT - 10, _WIDTH - 30, _HEIGHT + 20), fill=_VOID)  # the car's bonnet
    return image
