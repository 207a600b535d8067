"""Figures that add up several conventions, as DAVIS's J&F and decay do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ioulab.config.conventions import Convention, SampleChoice
from ioulab.conventions.presets import DAVIS_TOOL, PRESETS, UNSUPERVISED_TASK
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


def _davis(
    j: str, first: SampleChoice, last: SampleChoice, task: str = ""
) -> dict[str, Combination]:
    """The combinations of one task, whose J has that name and whose quarters are those samples."""

    def decay(name: str, letter: str) -> Combination:
        rule = PRESETS[name].convention
        return Combination(
            [(1, rule.but(samples=first)), (-1, rule.but(samples=last))],
            f"how far DAVIS's {letter} falls from a sequence's first quarter to its last{task}",
            f"{name} (samples: {first}) − {name} (samples: {last})",
            _DECAY,
        )

    f = f"{j}-f"
    mean = Combination(
        [(0.5, PRESETS[j].convention), (0.5, PRESETS[f].convention)],
        f"DAVIS's J&F, the mean of region similarity J and contour accuracy F{task}",
        f"({j} + {f}) / 2",
    )
    return {f"{j}-jf": mean, f"{j}-decay": decay(j, "J"), f"{f}-decay": decay(f, "F")}


COMBINATIONS: Mapping[str, Combination] = {
    **_davis("davis", "early", "late"),
    **_davis("davis-unsupervised", "first-quarter", "last-quarter", UNSUPERVISED_TASK),
}
