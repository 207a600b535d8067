"""Whether IoU and the loss of the mispredictions are submodular, as a protocol."""

import functools
import itertools
from fractions import Fraction

from ioulab.config.claim import Claim
from ioulab.losses import submodularity_counterexample, supermodularity_counterexample
from ioulab.reproduce.measured import FigureKey, Measured, Workspace


def _iou(truth: set[int], predicted: frozenset[int]) -> Fraction:
    return Fraction(len(truth & predicted), len(truth | predicted))


def _misprediction_loss(truth: set[int], wrong: frozenset[int]) -> Fraction:
    return Fraction(len(wrong), len(truth | wrong))


_FUNCTIONS = {"iou": _iou, "misprediction-loss": _misprediction_loss}
_CHECKS = {
    "submodular": submodularity_counterexample,
    "supermodular": supermodularity_counterexample,
}


def check_set_functions(claim: Claim, workspace: Workspace) -> Measured:
    """Look for counterexamples in every small image. A figure is "yes" if there is none.

    Pixels are interchangeable, so one truth of each size stands for all of that size. The empty
    truth is left out, so that no counterexample depends on what 0/0 is taken to be.
    """
    assert claim.set_functions is not None
    images = [range(1, size + 1) for size in range(1, claim.set_functions.pixels + 1)]
    cases = [(set(pixels[:area]), pixels) for pixels in images for area in pixels]
    values: dict[FigureKey, float] = {}
    notes = []
    for (name, function), (quality, check) in itertools.product(
        _FUNCTIONS.items(), _CHECKS.items()
    ):
        counterexamples = (
            f"{name} is not {quality}: with the truth {truth}, {found}."
            for truth, pixels in cases
            if (found := check(functools.partial(function, truth), pixels))
        )
        first = next(counterexamples, None)
        values[name, quality] = first is None
        if first and quality in claim.figures.get(name, ()):
            notes.append(first)
    return Measured(values, notes=notes)
