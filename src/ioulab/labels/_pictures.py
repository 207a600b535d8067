"""Signs that masks were saved as pictures: with soft edges, or through a colour map."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ioulab.config.classes import ClassSettings
from ioulab.labels._seen import Mistake, SeenValues
from ioulab.labels.maps import STRAY, VOID, describe_raw, is_colour, raw_colour

_WHITES = (255, 65535)
# Instance ids start at 1 and stop well short of white; a soft edge fades all the way up to it.
_LEAST_SOFT_LEVELS, _NEARLY_WHITE = 8, 0.785  # that many shades above that share of white
_LEAST_BLENDED_COLOURS = 16
# What matplotlib.pyplot.imsave makes of an image's lowest value, unless told otherwise.
_VIRIDIS_LOWEST = raw_colour((68, 1, 84))


def picture_mistakes(
    side: SeenValues, counts: NDArray[np.int64], settings: ClassSettings
) -> list[Mistake]:
    """The one cause that best explains a side's odd values, if there is one."""
    pixels = side.pixels(counts)
    found = [*_colour_mapped(side, settings), *_soft_edges(side, pixels, settings)]
    found += _not_binary(side, pixels) if settings.binary else _blended_colours(side, pixels)
    return found[:1]


def _colour_mapped(side: SeenValues, settings: ClassSettings) -> Iterator[Mistake]:
    if _VIRIDIS_LOWEST not in side.values_of(1 if settings.binary else STRAY):
        return
    message = (
        f"the {side.name} holds the purple of Matplotlib's colour map viridis, where a mask has 0"
    )
    remedy = "save the labels themselves, as PIL.Image.fromarray(labels.astype('uint8')) does."
    if settings.binary:
        message += ", and --binary counts it as foreground"
        remedy = f"make it the background with --{side.name}-map '#440154:0', or {remedy}"
    yield Mistake(message, remedy)


def _soft_edges(
    side: SeenValues, pixels: NDArray[np.float64], settings: ClassSettings
) -> Iterator[Mistake]:
    if settings.binary:
        is_doubtful, effect = side.classes == 1, "--binary counts even the faintest as foreground"
    elif settings.classes is None:
        is_doubtful, effect = side.values > 0, "each is taken for a label"
    else:
        is_doubtful, effect = side.classes == STRAY, "they are no classes"
    white = int(side.values.max())
    if white not in _WHITES:
        return
    is_shade = is_doubtful & (side.values > 0) & (side.values < white)
    shades, half = side.values[is_shade], white // 2
    is_fading = (shades > _NEARLY_WHITE * white).sum() >= _LEAST_SOFT_LEVELS
    # A few shades, as from halving an image, lie on both sides of grey and are rarer than white.
    is_edge = (shades <= half).any() and (shades > half).any()
    is_edge = is_edge and pixels[is_shade].max() < pixels[side.values == white].sum()
    is_declared = settings.binary or settings.classes is not None
    is_void = is_declared and white in side.values_of(VOID)
    if not is_void and (is_fading or (is_edge and settings.binary)):
        flag = "--truth-threshold" if side.name == "truth" else "--threshold"
        yield Mistake(
            f"the {side.name} holds {len(shades) + 1} shades, as scores or soft edges do, and "
            f"{effect}",
            f"add {flag} {half}, or in a config declare 'threshold: {half}' for the {side.name}.",
        )


def _blended_colours(side: SeenValues, pixels: NDArray[np.float64]) -> Iterator[Mistake]:
    is_blend = is_colour(side.values) & (side.classes == STRAY)
    if is_blend.sum() >= _LEAST_BLENDED_COLOURS and pixels[is_blend].sum() < pixels.sum() / 2:
        yield Mistake(
            f"the {side.name} holds {is_blend.sum():,} rare colours beside those of the classes, "
            "as JPEG and smooth resizing leave along edges",
            "save the masks as PNG, and resize them only by nearest neighbour.",
        )


def _not_binary(side: SeenValues, pixels: NDArray[np.float64]) -> Iterator[Mistake]:
    foreground = side.values_of(1)
    if negative := sorted(value for value in foreground if value < 0):
        yield Mistake(
            f"the {side.name} holds {negative[0]}, which --binary counts as foreground",
            f"if it means no data, add --ignore {negative[0]}.",
        )
    elif side.name == "truth" and {1, 255} <= foreground:
        yield Mistake(
            "the truth holds 255 beside 1, and --binary counts both as foreground",
            "if 255 marks void pixels, add --ignore 255.",
        )
    elif len(foreground) > 1 and not side.values_of(0) and not side.values_of(VOID):
        commonest = side.values[pixels.argmax()]
        label = f"#{commonest & 0xFFFFFF:06x}" if is_colour(commonest) else commonest
        yield Mistake(
            f"the {side.name} holds no 0 or black, so --binary counts all of it as foreground",
            f"if its commonest value, {describe_raw(int(commonest))}, is the background, add "
            f"--{side.name}-map '{label}:0'.",
        )
