"""Turns a scan's slice to the radiological view. In its array the patient often lies sideways."""

from dataclasses import replace

import numpy as np
from PIL import Image

from ioulab.array_types import Floats
from ioulab.report.pictures.picture import Picture


def upright(picture: Picture, steps: Floats, *, stretches: bool) -> Picture:
    """The picture with the head, or else the front, at the top, and the patient's right at left.

    `steps[axis]` leads to the next voxel, in coordinates that grow rightwards, forwards and
    upwards. If it `stretches`, the voxels get their true proportions.
    """
    down, across = steps[list(picture.view.axes)]
    is_swapped = np.abs(down).argmax() < np.abs(across).argmax()
    if is_swapped:
        down, across = across, down
    turns = [
        *[Image.Transpose.TRANSPOSE] * bool(is_swapped),
        *[Image.Transpose.FLIP_TOP_BOTTOM] * bool(down[np.abs(down).argmax()] > 0),
        *[Image.Transpose.FLIP_LEFT_RIGHT] * bool(across[np.abs(across).argmax()] > 0),
    ]
    lengths = np.linalg.norm([across, down], axis=1)

    def turned(image: Image.Image, resampling: Image.Resampling) -> Image.Image:
        for turn in turns:
            image = image.transpose(turn)
        if not (stretches and lengths.all()):
            return image
        sides = image.size * lengths
        width, height = np.maximum(1, np.rint(sides * max(image.size) / sides.max())).astype(int)
        return image.resize((width, height), resampling)

    panes = {name: turned(pane, Image.Resampling.NEAREST) for name, pane in picture.panes.items()}
    photograph = picture.photograph and turned(picture.photograph, Image.Resampling.BICUBIC)
    return replace(picture, panes=panes, photograph=photograph)
