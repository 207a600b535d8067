"""What a results document says, in the sentences that the page, terminal and notebook share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from ioulab.report.maps import left_out_notices, map_methods
from ioulab.report.quantities import label, quantity
from ioulab.report.wording import SIGNIFICANCE, counted, listed, number, span
from ioulab.version import __version__

# Conventions that differ by no more than an epsilon in a denominator are shown as one.
_SAME_DECIMALS = 6
_FOREGROUND_FIGURES = ("foreground-dataset", "foreground-dice")
_FATES = {
    "empty": "scored as empty",
    "no detections": "scored as having no detections",
    "left out": "left out",
    "the worst": "scored as the worst",
}


class Findings:
    """A reading of one results document. Keys that only the pipeline adds may be absent."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self.document = document
        self.headline: str = document["headline"] or ""
        self.models: dict[str, Any] = {
            model: document["models"][model] for model in document["rankings"]["order"]
        }
        self.class_names: list[str] = document["classes"]["names"]
        regions = document["classes"].get("regions", ())
        self.region_names = [f"{name} (region)" for name in regions]
        self.row_names = [*self.class_names, *self.region_names]  # of the tables by class
        self.level = f"{document['uncertainty']['level'] * 100:g}%"
        self.pairs = {(pair["first"], pair["second"]): pair for pair in document["comparisons"]}

    def value(self, model: str, name: str) -> float | None:
        own = self.models[model]
        value: float | None = own["scores"].get(name, own["metrics"].get(name))
        return value

    def interval(self, model: str, name: str) -> Sequence[float] | None:
        ends: Sequence[float] | None = self.models[model]["intervals"].get(name)
        return ends

    def rank(self, model: str, name: str) -> int | None:
        """1 for the best; equal scores share a rank."""
        if (own := self.value(model, name)) is None:
            return None
        return 1 + sum(self.merit(name, value - own) > 0 for value in self.values(name))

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
        """The ways to define the headline that give some model a number; none if it gives none."""
        every = {name for own in self.models.values() for name in own["scores"]}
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
            # Objects have no other figures than conventions, but for those that explain errors.
            has_objects = any("truth_objects" in own["details"] for own in self.models.values())
            usual = self._defined if has_objects else [*self.metrics, *self.conventions]
        others = [name for name in usual if name != self.headline and name in self._defined]
        return [self.headline, *others[:2]] if self.headline else []

    @property
    def beside_headline(self) -> list[str]:
        """The leaderboard's other figures. Half of a two-class mean is the easy background."""
        is_binary = len(self.class_names) == 2
        if is_binary and all(map(self.values, _FOREGROUND_FIGURES)):
            return [name for name in _FOREGROUND_FIGURES if name != self.headline]
        return self.key_figures[1:]

    @cached_property
    def alike(self) -> dict[str, list[str]]:
        """The distinct conventions, each with the later ones that give every model its score."""
        names_by_values: dict[tuple[float | None, ...], list[str]] = {}
        for name in self.conventions:
            values = (self.value(model, name) for model in self.models)
            key = tuple(None if v is None else round(v, _SAME_DECIMALS) for v in values)
            names_by_values.setdefault(key, []).append(name)
        return {first: others for first, *others in names_by_values.values()}

    def scores_all(self, name: str) -> bool:
        """Whether a convention scores as many models as the headline does."""
        return len(self.values(name)) >= len(self.values(self.headline))

    @cached_property
    def class_scores(self) -> list[tuple[str, list[float | None]]]:
        """Each class, or region, with every model's headline score; empty if that has none."""
        for key, names in (("per_class", self.class_names), ("per_region", self.region_names)):
            columns = [own.get(key, {}).get(self.headline) for own in self.models.values()]
            if any(columns):
                return [
                    (name, [column[index] if column else None for column in columns])
                    for index, name in enumerate(names)
                ]
        return []

    @cached_property
    def has_intervals(self) -> bool:
        return any(own["intervals"] for own in self.models.values())

    def scope(self) -> str:
        """Such as '3 models, 232 samples, 11 classes'."""
        classes = counted(len(self.class_names), "class", "classes")
        parts = [counted(len(self.models), "model"), self._sample_counts(), classes]
        return ", ".join(filter(None, parts))

    def score_sentence(self, *, defines: bool = True) -> str:
        if not self.conventions:
            return "There is no score: " + (
                f"{self.label(self.headline)} is undefined on these samples."
                if self.models
                else "no model could be evaluated."
            )
        best = next(iter(self.models))
        interval = self.interval(best, self.headline)
        return (
            f"{best} scores {number(self.value(best, self.headline))}"
            + (f" ({self.level} interval {span(interval)})" if interval else "")
            + f" in {self.label(self.headline)}"
            + (f": {self.summary(self.headline)}." if defines else ".")
            + " Lower is better." * (self.merit(self.headline, 1) < 0)
        )

    def spread_sentence(self) -> str:
        """How far the conventions for the headline's quantity move the best model's score."""
        best = next(iter(self.models), "")
        defined = {n: v for n in self.conventions if (v := self.value(best, n)) is not None}
        scores = {name: v for name, v in defined.items() if self.is_like_headline(best, name)}
        if len(scores) < 2:
            return ""
        lowest, highest = (
            pick(scores, key=lambda name: round(scores[name], _SAME_DECIMALS))
            for pick in (min, max)
        )
        scope = f"{len(scores)} conventions"
        if len(scores) < len(defined):
            scope += f" that measure what {self.label(self.headline)} does"
        if number(scores[lowest]) == number(scores[highest]):
            return f"All {scope} give {best} the same score."
        return (
            f"Across {scope}, the same predictions of {best} score from "
            f"{number(scores[lowest])} ({lowest}) to {number(scores[highest])} ({highest})."
        )

    def lead_sentence(self) -> str:
        """How the best model compares with the runner-up."""
        first, second, *_ = [*self.models, "", ""]
        if not (pair := self.pairs.get((first, second))):
            return ""
        shared = ""
        if any(self.models[model]["samples"] != pair["samples"] for model in (first, second)):
            shared = f" on their {counted(pair['samples'], 'shared sample')}"
        if pair["difference"] == 0:
            return f"{first} and {second} tie{shared}."
        verb = "leads" if self.merit(self.headline, pair["difference"]) > 0 else "trails"
        sentence = f"{first} {verb} {second} by {number(abs(pair['difference']))}{shared}"
        if not pair["interval"]:
            return f"{sentence}."
        verdict = SIGNIFICANCE[pair["significant"]]
        if pair["significant"] and pair.get("holm_significant") is False and len(self.pairs) > 1:
            verdict += ", but not after Holm's correction for the number of pairs"
        interval = span(pair["interval"], signed=True)
        return f"{sentence}, {verdict} (paired {self.level} interval {interval})."

    def stability_sentence(self) -> str:
        """Whether the ranking, and first place, depend on the convention."""
        ranking = sum(len(self.values(name)) > 1 for name in self.conventions)
        if not self.pairs or ranking < 2:
            return ""
        if not (flipped := self.document["rankings"]["flipped"]):
            return f"The ranking holds under all {ranking} conventions that compare them."
        sentence = f"The ranking changes under {len(flipped)} of {ranking} conventions"
        if self.upsets:
            return f"{sentence}, and first place can go to {listed(list(self.upsets), 3, 'or')}."
        best = next(iter(self.models))
        if any(pair["flips"] for (first, _), pair in self.pairs.items() if first == best):
            return f"{sentence}."
        return f"{sentence}, but none puts a model ahead of {best}."

    @cached_property
    def upsets(self) -> dict[str, list[str]]:
        """The conventions under which each other model takes first place from the best."""
        best = next(iter(self.models), "")
        names_by_model: dict[str, list[str]] = {}
        for name, winners in self.document["rankings"]["winners"].items():
            for winner in winners:
                # Winning because the best has no score, or on other samples, is no upset.
                if name in self.pairs.get((best, winner), {"flips": ()})["flips"]:
                    names_by_model.setdefault(winner, []).append(name)
        return dict(sorted(names_by_model.items(), key=lambda item: -len(item[1])))

    def fold_note(self) -> str:
        """What to say beside any mean over folds."""
        splits = (folds for own in self.models.values() for folds in own["folds"].values())
        lacking = dict.fromkeys(n for folds in splits for n in folds.get("classes_lacking", ()))
        if not lacking:
            return ""
        return (
            f"Some folds lack {listed(list(lacking))}, so they may average different classes, and "
            "their mean is not comparable with the pooled score."
        )

    def notices(self) -> list[str]:
        """What a reader must know before trusting the scores, apart from the warnings."""
        notices = [
            f"{model} could not be evaluated: {reason}"
            for model, reason in self.document.get("failed_models", {}).items()
        ]
        notices += [
            f"{models}: no prediction for {counted(count, 'sample')}"
            + (f" ({fate})." if (fate := self._fate_of_missing()) else ".")
            for count, models in self._models_by("missing").items()
        ]
        notices += [
            f"{models}: {counted(count, 'prediction')} resized ({self.setting('resize')})."
            for count, models in self._models_by("resized").items()
        ]
        return [*notices, *left_out_notices(self.models)]

    def cautions(self) -> list[str]:
        return [*self.notices(), *self.document["warnings"]]

    def verdicts(self) -> list[str]:
        """How far conventions spread the score, who leads, and whether that is stable."""
        sentences = self.spread_sentence(), self.lead_sentence(), self.stability_sentence()
        return list(filter(None, sentences))

    def methods(self) -> str:
        """Sentences for a paper's methods section."""
        if not self.conventions:
            return ""
        classes = counted(len(self.class_names), "class", "classes")
        columns = zip(*(values for _, values in self.class_scores), strict=True)
        used = sorted({sum(value is not None for value in own) for own in columns} - {0})
        if used and self.class_scores[0][0] in self.class_names and used[0] < len(self.class_names):
            classes += f", {_from_to(used)} of them in the mean"
        sentences = [
            f"We report {self.summary(self.headline)} (convention “{self.headline}” of ioulab "
            f"{__version__}), on {self._sample_counts() or 'confusion matrices'} with {classes}."
        ]
        if fate := self._fate_of_missing():
            counts = _from_to(sorted({own["missing"] for own in self.models.values()}))
            scope = f"{counts} for each model" if len(self.models) > 1 else counts
            sentences.append(f"Samples without a prediction ({scope}) were {fate}.")
        skipping = (n for own in self.models.values() for n in own.get("missing_skipped_by", ()))
        if names := list(dict.fromkeys(skipping)):
            sentences.append(f"Under {listed(names, len(names))} that amounts to leaving them out.")
        if self._models_by("resized"):
            rule = self.setting("resize")
            sentences.append(f"Predictions were resized to the truth by the {rule} rule.")
        sentences += map_methods(self.models)
        if self.has_intervals:
            settings = self.document["uncertainty"]
            kinds = {own["resampled"]["unit"] for own in self.models.values() if own["intervals"]}
            units = ["whole groups" if kind == "groups" else kind for kind in sorted(kinds)]
            sentences.append(
                f"Intervals are {self.level} bootstrap intervals (expanded percentiles, corrected "
                "for bias) from "
                f"{counted(settings['resamples'], 'resample')} of {' or '.join(units)} "
                f"(seed {settings['seed']})"
                + (", paired for differences between models." if self.pairs else ".")
            )
        return " ".join(sentences)

    def is_like_headline(self, model: str, name: str) -> bool:
        """Whether a convention measures the same thing as the headline, on the same samples."""
        described = self.document["descriptions"]
        skipping = self.models[model].get("missing_skipped_by", ())
        is_same_quantity = quantity(described[name]) == quantity(described[self.headline])
        return is_same_quantity and (name in skipping) == (self.headline in skipping)

    def _described(self, name: str) -> Mapping[str, Any]:
        """Empty for a figure that only single samples or classes have."""
        described: Mapping[str, Any] = self.document["descriptions"].get(name, {})
        return described

    @cached_property
    def _defined(self) -> list[str]:
        return [name for name in self.document["descriptions"] if self.values(name)]

    def _models_by(self, key: str) -> dict[int, str]:
        """The models that have each count other than 0."""
        models_by_count: dict[int, list[str]] = {}
        for model, own in self.models.items():
            if own.get(key):
                models_by_count.setdefault(own[key], []).append(model)
        return {count: listed(models) for count, models in models_by_count.items()}

    def _fate_of_missing(self) -> str:
        """Empty if no prediction is missing, or if the document is too old to say."""
        fates = {own.get("missing_as") for own in self.models.values()}
        return " or ".join(text for fate, text in _FATES.items() if fate in fates)

    def _sample_counts(self) -> str:
        counts = sorted({own["samples"] for own in self.models.values()})
        if not counts or self.document.get("pooled"):
            return ""
        return (f"{counts[0]:,} to " if len(counts) > 1 else "") + counted(counts[-1], "sample")

    def setting(self, key: str) -> Any:
        """A setting of the dataset, as the provenance records it."""
        return self.document.get("provenance", {}).get("config", {}).get(key)


def _from_to(counts: Sequence[int]) -> str:
    """The ends of some distinct counts in order."""
    return f"{counts[0]:,}" + (f" to {counts[-1]:,}" if len(counts) > 1 else "")
