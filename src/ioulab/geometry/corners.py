"""The four corners of boxes, as arrays of shape (..., 4, 2)."""

import numpy as np

from ioulab.array_types import Floats

_UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])


def upright_corners(boxes: Floats) -> Floats:
    """From left, top, width and height."""
    return boxes[..., None, :2] + _UNIT_SQUARE * boxes[..., None, 2:]


def rotated_corners(boxes: Floats, *, degrees: bool = False) -> Floats:
    """From the centre, the size, and an angle that is clockwise in an image."""
    x, y, width, height, angle = np.moveaxis(boxes, -1, 0)
    angle = np.radians(angle) if degrees else angle
    cos, sin = np.cos(angle), np.sin(angle)
    corners = np.empty((*boxes.shape[:-1], 4, 2))
    for corner, (across, down) in enumerate(_UNIT_SQUARE - 0.5):
        dx, dy = across * width, down * height
        corners[..., corner, 0] = x + (dx * cos - dy * sin)
        corners[..., corner, 1] = y + (dx * sin + dy * cos)
    return corners


def turned_corners(boxes: Floats, degrees: Floats) -> Floats:
    """From left, top, width and height before a clockwise turn about the centre, as in CVAT."""
    centred = np.concatenate([boxes[..., :2] + boxes[..., 2:] / 2, boxes[..., 2:]], axis=-1)
    return rotated_corners(np.concatenate([centred, degrees[..., None]], axis=-1), degrees=True)
