"""Stored values to raw labels: colours, scores and channels."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.counting.encode import encode
from ioulab.counting.runs import COLOUR_BASE, NO_PREDICTION, Runs
from ioulab.errors import InputError, input_error

Reading = Literal["labels", "picture", "colours", "alpha", "argmax", "overlapping"]
# Pixels without data have the label that is void on either side.
NO_DATA = NO_PREDICTION
# More grey levels than this are scores or a soft edge, where a mask of 0 and 255 has two.
_FEW_LEVELS = 16
_THRESHOLD_REMEDY = (
    "declare a 'threshold' for this source (127 for JPEG and 8-bit scores, 0.5 for probabilities, "
    "0 for logits)"
)


def lossy_error(subject: str) -> InputError:
    return input_error(
        subject,
        "is JPEG or otherwise lossy, and such compression invents labels along every edge",
        f"{_THRESHOLD_REMEDY}, or save masks of several classes as PNG.",
    )


class GradedSource(Source):
    """Scores that are read as how many of some rising `levels` they exceed, and not as 0 or 1."""

    levels: tuple[float, ...]

    @classmethod
    def of(cls, source: Source, levels: tuple[float, ...]) -> "GradedSource":
        settings = {name: getattr(source, name) for name in Source.model_fields}
        return cls.model_construct(**settings, levels=levels)


@dataclass(frozen=True)
class LabelRule:
    """How one mask's values become labels. Channels, where a reading has them, come first."""

    subject: str
    reading: Reading
    threshold: float | None
    levels: tuple[float, ...] = ()  # those of a `GradedSource`

    def runs(self, block: NDArray[Any]) -> Runs:
        block, absent = np.ma.getdata(block), self._absent(block)
        is_plain = self.reading == "labels" and self.threshold is None and absent is None
        if is_plain and (runs := plain_runs(block)) is not None:
            return runs
        if absent is not None:
            block = np.where(absent, block.dtype.type(0), block)
        if block.dtype.kind == "f" and np.isnan(block.max()):
            raise self._error(
                "holds NaN, which is neither a label nor a score",
                "check the program that wrote it; if NaN means no data, replace it by a value that "
                "you ignore.",
            )
        labels = self._argmax(block, absent) if self.reading == "argmax" else self._labels(block)
        if absent is not None:
            labels = np.where(absent, np.int32(NO_DATA), labels.astype(np.int32, copy=False))
        return encode(labels)

    def _error(self, cause: str, remedy: str) -> InputError:
        return input_error(self.subject, cause, remedy)

    def _absent(self, block: NDArray[Any]) -> NDArray[np.bool_] | None:
        if not np.ma.is_masked(block):
            return None
        absent = np.ma.getmaskarray(block)
        if self.reading != "labels":
            absent = np.asarray(absent.all(axis=0))
        return absent if absent.any() else None

    def _labels(self, block: NDArray[Any]) -> NDArray[Any]:
        if self.reading == "overlapping":
            bits = np.zeros(block.shape[1:], np.int32)
            for channel, present in enumerate(self._values(block) != 0):
                bits |= present.astype(np.int32) << channel
            return bits
        if self.reading == "alpha":
            return self._values(block[-1])
        if self.reading == "labels":
            return self._values(block)
        planes = self._visible(block) if self.reading == "picture" else _without_alpha(block)
        if len(planes) == 1:
            return self._values(planes[0])
        # The brightest channel, since pure red or blue is darker than half in luminance.
        return self._packed(planes) if self.threshold is None else self._values(planes.max(axis=0))

    def _values(self, block: NDArray[Any]) -> NDArray[Any]:
        if self.levels:
            return _graded(block, np.array(self.levels))
        if block.dtype.kind == "b":  # a 1-bit mask needs no threshold
            return block
        if self.threshold is not None:
            self._check_threshold(block, self.threshold)
            return block > self.threshold
        if block.dtype.kind == "f" and (stray := first_fraction(block)) is not None:
            raise self._error(
                f"holds fractions such as {stray:.6g}, so it is not a label map",
                f"{_THRESHOLD_REMEDY}, or 'channels: argmax' for one score per class. If the mask "
                "was resized, do that with nearest neighbours.",
            )
        if block.itemsize >= 4 or block.dtype.kind == "f":
            for extreme in (block.min().item(), block.max().item()):
                if not NO_DATA < extreme < COLOUR_BASE:
                    raise self._error(
                        f"holds the value {extreme}, too far from zero to be a label",
                        f"keep labels between {NO_DATA + 1:,} and {COLOUR_BASE - 1:,}; if the "
                        "value means no data, say so in the file's no-data tag.",
                    )
        return block.astype(np.int32) if block.dtype.kind == "f" else block

    def _check_threshold(self, block: NDArray[Any], threshold: float) -> None:
        if block.dtype.kind in "iu" and threshold >= (highest := np.iinfo(block.dtype).max):
            raise self._error(
                f"can hold no value above {highest}, so a threshold of {threshold:g} keeps nothing",
                "lower the threshold, since only values above it are foreground.",
            )
        if block.dtype.kind not in "iu" or block.itemsize > 2 or not 0 < threshold < 1:
            return
        if (top := block.max()) > 127 and len(np.unique(encode(block).values)) > _FEW_LEVELS:
            raise self._error(
                f"holds scores up to {top}, of which a threshold of {threshold} keeps all but 0",
                "give the threshold on the scale of the stored values, such as 127 for 8 bits.",
            )

    def _argmax(self, block: NDArray[Any], absent: NDArray[np.bool_] | None) -> NDArray[Any]:
        best, labels = block[0].copy(), np.zeros(block.shape[1:], np.int32)
        for channel in range(1, len(block)):  # far faster than np.argmax along a leading axis
            np.putmask(labels, block[channel] > best, channel)
            np.maximum(best, block[channel], out=best)
        are_masks = block.dtype.kind != "f" and ((block == 0) | (block == best.max())).all()
        present = True if absent is None else ~absent
        if are_masks and ((np.count_nonzero(block, axis=0) != 1) & present).any():
            raise self._error(
                "is not one-hot: some pixels are set in several channels or in none",
                "declare 'channels: overlapping' for this source.",
            )
        return labels

    def _visible(self, block: NDArray[Any]) -> NDArray[Any]:
        """The colours as they are seen on black, whatever is stored under transparent pixels."""
        planes = _without_alpha(block)
        if len(planes) == len(block) or (alpha := block[-1]).min() > 0:
            return planes
        clear = alpha == 0
        flat = planes.reshape(len(planes), -1)
        if (flat == flat[:, :1]).all():  # a single colour, so the mask is the alpha channel
            return np.broadcast_to(alpha, planes.shape)
        if clear.all():  # a fourth byte that is only padding
            return planes
        if (~planes.any(axis=0) & ~clear).any():
            raise self._error(
                "has both transparent and visible black pixels, which may be one class or two",
                "declare 'channels: colours' to disregard transparency, or 'channels: alpha' if "
                "the mask is the transparency.",
            )
        return planes * ~clear

    def _packed(self, planes: NDArray[Any]) -> NDArray[Any]:
        if planes.dtype != np.uint8:
            planes = self._values(planes)
            if planes.min() < 0 or planes.max() > 255:
                if (planes == planes[0]).all():
                    return planes[0]
                raise self._error(
                    "has colours of more than 8 bits", "save it as 8-bit RGB or as class numbers."
                )
        packed = np.zeros((*planes.shape[1:], 4), np.uint8)
        packed[..., 2], packed[..., 1], packed[..., 0] = planes
        packed[..., 3] = COLOUR_BASE >> 24
        return packed.view("<i4")[..., 0]


def _graded(scores: NDArray[Any], levels: NDArray[np.float64]) -> NDArray[np.int32]:
    if scores.dtype.kind == "b":
        return np.where(scores, np.int32(len(levels)), np.int32(0))
    if scores.dtype.kind == "u" and scores.itemsize <= 2:
        return np.searchsorted(levels, np.arange(256**scores.itemsize)).astype(np.int32)[scores]
    if scores.dtype.kind == "f":  # NumPy rounds a threshold to the scores' type before comparing
        with np.errstate(over="ignore"):
            levels = levels.astype(scores.dtype)
    return np.searchsorted(levels, scores).astype(np.int32)


def plain_runs(block: NDArray[Any]) -> Runs | None:
    """The runs of an array of valid labels, in one pass. None for any other array."""
    if block.dtype.kind not in "biu" or not block.size:
        return None
    try:
        runs = encode(block)
    except OverflowError:
        return None
    is_valid = block.itemsize < 4 or NO_DATA < runs.values.min() <= runs.values.max() < COLOUR_BASE
    return runs if is_valid else None


def first_fraction(block: NDArray[Any]) -> float | None:
    fractions = block[(np.rint(block) != block) & ~np.isnan(block)]
    return float(fractions[0]) if len(fractions) else None


def _without_alpha(block: NDArray[Any]) -> NDArray[Any]:
    return block[:-1] if len(block) in (2, 4) else block
