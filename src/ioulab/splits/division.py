"""One repeat of a split: each sample's fold, and who trains when each fold is tested."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ioulab.config.split import is_holdout
from ioulab.ordering import natural_key

TRAIN, VAL, TEST, BUFFER = "train", "val", "test", "buffer"

# For each fold, the samples that its model may not train on although they are in other folds,
# each with its role: VAL or BUFFER. In a holdout, the samples that the buffer drops from each part.
Withheld = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Division:
    folds: Mapping[str, str]
    withheld: Withheld = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return fold_names(self.folds.values())

    @cached_property
    def is_holdout(self) -> bool:
        return is_holdout(self.names)

    @cached_property
    def kept(self) -> dict[str, str]:
        """The fold of each sample that is used at all, which in cross-validation is every one."""
        if not self.is_holdout:
            return dict(self.folds)
        return {s: part for s, part in self.folds.items() if s not in self.withheld.get(part, ())}

    def role(self, sample: str, fold: str) -> str:
        """What a sample does while `fold` is tested."""
        return (
            TEST if self.folds[sample] == fold else self.withheld.get(fold, {}).get(sample, TRAIN)
        )

    def uses(self, role: str) -> bool:
        return any(role in roles.values() for roles in self.withheld.values())

    def fold_lists(self, fold: str) -> dict[str, list[str]]:
        """The `train` and `test` samples of one round of cross-validation, and any `val` ones."""
        lists: dict[str, list[str]] = {TRAIN: [], VAL: [], TEST: [], BUFFER: []}
        for sample in self.folds:
            lists[self.role(sample, fold)].append(sample)
        return {role: lists[role] for role in (TRAIN, VAL, TEST) if lists[role] or role != VAL}

    def part_lists(self) -> dict[str, list[str]]:
        """The samples of each part of a holdout."""
        return {name: [s for s, part in self.kept.items() if part == name] for name in self.names}

    def meet(self, one: str, other: str) -> bool:
        """Whether a model that is tested on one of two samples has learnt from the other."""
        return self.folds[one] != self.folds[other] and not (
            self.role(one, self.folds[other]) == self.role(other, self.folds[one]) == BUFFER
        )

    def among(self, ids: Iterable[str]) -> "Division":
        """Only those samples, in their order."""
        folds = {sample: self.folds[sample] for sample in ids if sample in self.folds}
        withheld = {
            fold: {sample: role for sample, role in roles.items() if sample in folds}
            for fold, roles in self.withheld.items()
        }
        return Division(folds, withheld)


def fold_names(folds: Iterable[str]) -> list[str]:
    """The distinct names in natural order, with training before validation before test."""
    return sorted(set(folds), key=_fold_key)


def _fold_key(name: str) -> tuple[int, tuple[str, str]]:
    role = next((i for i, r in enumerate((TRAIN, VAL, TEST)) if r in name.lower()), 3)
    return role, natural_key(name)
