"""Figures that add up several conventions, as DAVIS's J&F and decay do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ioulab.config.conventions import Convention
from ioulab.conventions.presets import DAVIS_TOOL, PRESETS
from ioulab.scales import FRACTION, Description, Scale

_DECAY = Scale("fraction", -1, 1, higher_is_better=False)


@dataclass(frozen=True)
class Combination:
    terms: Sequence[tuple[float, Convention]]  # each with its factor
    summary: str
    formula: str
    scale: Scale = FRACTION

    def description(self) -> Description:
        axes = {"combines": self.formula}
        return Description(self.summary, self.formula, axes, DAVIS_TOOL, False, self.scale)


def _decay(name: str, letter: str) -> Combination:
    rule = PRESETS[name].convention
    return Combination(
        [(1, rule.but(samples="early")), (-1, rule.but(samples="late"))],
        f"how far DAVIS's {letter} falls from the first quarter of a sequence to the last",
        f"{name} (samples: early) − {name} (samples: late)",
        _DECAY,
    )


COMBINATIONS: Mapping[str, Combination] = {
    "davis-jf": Combination(
        [(0.5, PRESETS["davis"].convention), (0.5, PRESETS["davis-f"].convention)],
        "DAVIS's J&F, the mean of region similarity J and contour accuracy F",
        "(davis + davis-f) / 2",
    ),
    "davis-decay": _decay("davis", "J"),
    "davis-f-decay": _decay("davis-f", "F"),
}
