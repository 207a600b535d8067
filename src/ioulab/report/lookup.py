"""The scores in a results document, and which of them are worth showing."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from ioulab.report.quantities import label, quantity

# Conventions that differ by no more than an epsilon in a denominator are shown as one.
SAME_DECIMALS = 6
_FOREGROUND_FIGURES = ("foreground-dataset", "foreground-dice")


class ScoreLookup:
    """Reads one results document. Keys that only the pipeline adds may be absent."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self.document = document
        self.headline: str = document["headline"] or ""
        self.models: dict[str, Any] = {
            model: document["models"][model] for model in document["rankings"]["order"]
        }
        self.best = next(iter(self.models), "")  # empty if no model could be evaluated
        self.class_names: list[str] = document["classes"]["names"]
        regions = document["classes"].get("regions", ())
        self.region_names = [f"{name} (region)" for name in regions]
        self.row_names = [*self.class_names, *self.region_names]  # of the tables by class
        self.level = f"{document['uncertainty']['level'] * 100:g}%"
        self.pairs = {(pair["first"], pair["second"]): pair for pair in document["comparisons"]}

    def value(self, model: str, name: str) -> float | None:
        results = self.models[model]
        value: float | None = results["scores"].get(name, results["metrics"].get(name))
        return value

    def interval(self, model: str, name: str) -> Sequence[float] | None:
        ends: Sequence[float] | None = self.models[model]["intervals"].get(name)
        return ends

    def of_each_model(self, key: str, default: Any = None) -> list[Any]:
        """One entry of every model's results, the best model's first."""
        return [results.get(key, default) for results in self.models.values()]

    def details(self, key: str) -> dict[str, Any]:
        """One entry of every model's `details`; None where a model lacks it."""
        return {model: results["details"].get(key) for model, results in self.models.items()}

    def rank(self, model: str, name: str) -> int | None:
        """1 for the best; equal scores share a rank."""
        if (score := self.value(model, name)) is None:
            return None
        return 1 + sum(self.merit(name, value - score) > 0 for value in self.values(name))

    def merit(self, name: str, value: float) -> float:
        """A score, or a difference of two, signed so that more is better."""
        return value if self._described(name).get("higher_is_better", True) else -value

    def best_of(self, name: str, values: Iterable[float]) -> float:
        return max(values, key=lambda value: self.merit(name, value))

    def weakest_first(self, name: str, value: float | None) -> float:
        """A key to sort by, which puts the undefined last."""
        return math.inf if value is None else self.merit(name, value)

    def unit(self, name: str) -> str:
        return str(self._described(name).get("unit", "fraction"))

    def label(self, name: str) -> str:
        """What a reader sees, such as 'mIoU (dataset)'."""
        return label(name, described) if (described := self._described(name)) else name

    def values(self, name: str) -> list[float]:
        """The scores of those models that have one."""
        return [v for model in self.models if (v := self.value(model, name)) is not None]

    def summary(self, name: str) -> str:
        return str(self.document["descriptions"][name]["summary"]).rstrip(".")

    @cached_property
    def conventions(self) -> list[str]:
        """The scores that are compared with the headline and defined for some model.

        Empty if the headline itself is defined for none, and so there is nothing to report.
        """
        every = {name for scores in self.of_each_model("scores") for name in scores}
        compared = self.document["rankings"].get("compared", every)
        return (
            [name for name in self._defined if name in compared]
            if self.values(self.headline)
            else []
        )

    @cached_property
    def metrics(self) -> list[str]:
        """Every other score that some model has."""
        return [name for name in self._defined if name not in self.conventions]

    @cached_property
    def key_figures(self) -> list[str]:
        """The headline and the two figures usually reported with it."""
        if "dataset" in self._defined:
            usual = ["dataset", "dice", "pixel-accuracy"]
        else:
            # Objects' metrics only explain errors, so their key figures are conventions.
            has_objects = any(
                "truth_objects" in details for details in self.of_each_model("details")
            )
            usual = self._defined if has_objects else [*self.metrics, *self.conventions]
        others = [name for name in usual if name != self.headline and name in self._defined]
        return [self.headline, *others[:2]] if self.headline else []

    @property
    def beside_headline(self) -> list[str]:
        """The leaderboard's other figures.

        With two classes they are the foreground's, since the easy background flatters a mean.
        """
        is_binary = len(self.class_names) == 2
        if is_binary and all(map(self.values, _FOREGROUND_FIGURES)):
            return [name for name in _FOREGROUND_FIGURES if name != self.headline]
        return self.key_figures[1:]

    @cached_property
    def alike(self) -> dict[str, list[str]]:
        """The distinct conventions, each with the later ones that give all the same scores."""
        names_by_values: dict[tuple[float | None, ...], list[str]] = {}
        for name in self.conventions:
            values = (self.value(model, name) for model in self.models)
            key = tuple(None if v is None else round(v, SAME_DECIMALS) for v in values)
            names_by_values.setdefault(key, []).append(name)
        return {first: others for first, *others in names_by_values.values()}

    def scores_all(self, name: str) -> bool:
        """Whether a convention scores as many models as the headline does."""
        return len(self.values(name)) >= len(self.values(self.headline))

    @cached_property
    def class_scores(self) -> list[tuple[str, list[float | None]]]:
        """Each class, or region, with every model's headline score; empty if that has none."""
        for key, names in (("per_class", self.class_names), ("per_region", self.region_names)):
            columns = [by_score.get(self.headline) for by_score in self.of_each_model(key, {})]
            if any(columns):
                return [
                    (name, [column[index] if column else None for column in columns])
                    for index, name in enumerate(names)
                ]
        return []

    @cached_property
    def has_intervals(self) -> bool:
        return any(self.of_each_model("intervals"))

    @cached_property
    def upsets(self) -> dict[str, list[str]]:
        """The conventions under which each other model takes first place from the best."""
        names_by_model: dict[str, list[str]] = {}
        for name, winners in self.document["rankings"]["winners"].items():
            for winner in winners:
                # Winning because the best has no score, or on other samples, is no upset.
                if name in self.pairs.get((self.best, winner), {"flips": ()})["flips"]:
                    names_by_model.setdefault(winner, []).append(name)
        return dict(sorted(names_by_model.items(), key=lambda item: -len(item[1])))

    def is_like_headline(self, model: str, name: str) -> bool:
        """Whether a convention measures the same thing as the headline, on the same samples."""
        described = self.document["descriptions"]
        skipping = self.models[model].get("missing_skipped_by", ())
        is_same_quantity = quantity(described[name]) == quantity(described[self.headline])
        return is_same_quantity and (name in skipping) == (self.headline in skipping)

    def setting(self, key: str) -> Any:
        """A setting of the dataset, as the provenance records it."""
        return self.document.get("provenance", {}).get("config", {}).get(key)

    def _described(self, name: str) -> Mapping[str, Any]:
        """Empty for a figure that only single samples or classes have."""
        described: Mapping[str, Any] = self.document["descriptions"].get(name, {})
        return described

    @cached_property
    def _defined(self) -> list[str]:
        return [name for name in self.document["descriptions"] if self.values(name)]
