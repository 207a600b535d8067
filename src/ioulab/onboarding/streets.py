"""Generated street scenes: their shapes, their masks, and something like their photographs."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

WIDTH, HEIGHT = 256, 160
SKY, ROAD, BUILDING, CAR, PERSON, SIGN, VOID = 0, 1, 2, 3, 4, 5, 255
_SCENES, _FRAMES = 10, 6
_BONNET = np.array([30, HEIGHT - 10, WIDTH - 30, HEIGHT + 20])  # of the car with the camera
_ZOOM = 2  # a photograph is so much larger than its mask
_PAINTS = {
    ROAD: [(88, 90, 96)],
    BUILDING: [(176, 140, 116), (196, 186, 168), (140, 144, 152)],
    CAR: [(178, 44, 40), (40, 76, 150), (226, 226, 230), (36, 40, 44)],
    PERSON: [(60, 60, 110), (130, 60, 70), (50, 96, 70)],
    SIGN: [(214, 48, 44), (36, 92, 190)],
}

# A class, and the corners (left, top, right, bottom) of a shape.
Shape = tuple[int, np.ndarray]


def frames(random: np.random.Generator) -> Iterator[tuple[str, list[Shape]]]:
    """Each sample's id and true shapes. The caller may draw from `random` in between."""
    for scene in range(_SCENES):
        shapes = _scene(random)
        for frame in range(_FRAMES):
            yield f"street-{scene}/{frame:02}", [_moved(shape, frame) for shape in shapes]


def _scene(random: np.random.Generator) -> list[Shape]:
    horizon = int(random.integers(80, 105))

    def standing(label: int, width: float, height: float, foot: float) -> Shape:
        left = random.uniform(0, WIDTH - width)
        return label, np.array([left, foot - height, left + width, foot])

    shapes = [(ROAD, np.array([-50.0, horizon, WIDTH + 50, HEIGHT + 50]))]
    for _ in range(3):
        width, height = random.uniform((40, 30), (90, 75))
        shapes.append(standing(BUILDING, width, height, horizon))
    for label, most, width, height in ((CAR, 3, 30, 16), (PERSON, 3, 6, 18), (SIGN, 2, 8, 8)):
        for scale in random.lognormal(0, 0.45, random.integers(0, most + 1)):
            foot = horizon + (-20 if label == SIGN else random.uniform(8, 40))
            shapes.append(standing(label, width * scale, height * scale, foot))
    return shapes


def _moved(shape: Shape, frame: int) -> Shape:
    label, corners = shape
    step = frame * {CAR: 6, PERSON: 2}.get(label, 0)
    return label, corners + np.array([step, 0, step, 0])


def jittered(shape: Shape, pixels: float, random: np.random.Generator) -> Shape:
    return shape[0], shape[1] + random.normal(0, pixels, 4)


def draw_mask(shapes: list[Shape], void: bool = False) -> Image.Image:
    image = Image.new("L", (WIDTH, HEIGHT), SKY)
    pen = ImageDraw.Draw(image)
    for label, corners in shapes:
        _fill(pen, label, corners, label, 1)
    if void:
        pen.ellipse(_BONNET.tolist(), fill=VOID)
    return image


def draw_photograph(shapes: list[Shape]) -> Image.Image:
    size = _ZOOM * WIDTH, _ZOOM * HEIGHT
    sky = np.linspace((104, 156, 222), (255, 250, 240), size[1]).astype(np.uint8)
    image = Image.fromarray(sky[:, None].repeat(size[0], 1))
    pen = ImageDraw.Draw(image)
    for number, (label, corners) in enumerate(shapes):
        paints = _PAINTS[label]
        _fill(pen, label, corners, paints[number % len(paints)], _ZOOM)
        for part, paint in _parts(label, corners):
            pen.rectangle((_ZOOM * part).tolist(), paint)
    pen.ellipse((_ZOOM * _BONNET).tolist(), fill=(24, 26, 30))
    grain = np.random.default_rng(0).normal(0, 4, (size[1], size[0], 1))
    soft = np.asarray(image.filter(ImageFilter.GaussianBlur(0.8)))
    return Image.fromarray((soft + grain).clip(0, 255).astype(np.uint8))


def _parts(label: int, corners: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[int, ...]]]:
    """Windows, wheels and the like, as rectangles with their colours."""
    origin, size = np.tile(corners[:2], 2), np.tile(corners[2:] - corners[:2], 2)
    if label == BUILDING:
        for x in np.arange(5, size[0] - 8, 11):
            for y in np.arange(5, size[1] - 10, 12):
                yield origin + np.array([x, y, x + 5, y + 6]), (70, 88, 108)
    shares = {
        ROAD: [((x, 0.3, x + 0.06, 0.31), (226, 222, 200)) for x in np.arange(0, 1, 0.12)],
        CAR: [((0.2, 0.12, 0.8, 0.45), (160, 190, 210))]
        + [((x, 0.78, x + 0.16, 1), (16, 16, 18)) for x in (0.14, 0.7)],
        PERSON: [((0.3, 0.06, 0.7, 0.24), (222, 178, 146))],
        SIGN: [((0.2, 0.42, 0.8, 0.58), (245, 245, 245))],
    }
    for share, paint in shares.get(label, ()):
        yield origin + size * share, paint


def _fill(
    pen: ImageDraw.ImageDraw,
    label: int,
    corners: np.ndarray,
    paint: int | tuple[int, ...],
    zoom: int,
) -> None:
    left, top, right, bottom = (zoom * corners.round()).tolist()
    box = (left, top, max(left, right) + zoom - 1, max(top, bottom) + zoom - 1)
    if label in (PERSON, SIGN):
        pen.ellipse(box, fill=paint)
    else:
        pen.rounded_rectangle(box, radius=4 * zoom if label == CAR else 0, fill=paint)
