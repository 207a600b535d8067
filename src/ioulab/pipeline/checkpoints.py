"""The training step in a checkpoint's name."""

import re
from collections.abc import Sequence

_NUMBER = r"(\d+(?:\.\d+)?)([kKM](?![a-zA-Z]))?"
# The best clue comes first: in "epoch=3-step=1200-loss=0.2", the step is 1200.
_CLUES = [
    re.compile(rf"(?i:step|iter|iteration)s?[\W_]?{_NUMBER}"),
    re.compile(rf"(?i:epoch)s?[\W_]?{_NUMBER}"),
    re.compile(_NUMBER),
]
_MULTIPLES = {"k": 10**3, "K": 10**3, "M": 10**6}


def training_step(stars: Sequence[str]) -> tuple[float, list[str]] | None:
    """Find the training step among the texts that a glob's stars matched.

    Also returns those texts with a star in place of the step's, which names the series.
    """
    for clue in _CLUES:
        for at in reversed(range(len(stars))):
            if numbers := clue.findall(stars[at]):
                digits, suffix = numbers[-1]
                step = float(digits) * _MULTIPLES.get(suffix, 1)
                return step, [*stars[:at], "*", *stars[at + 1 :]]
    return None
