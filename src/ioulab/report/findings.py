"""What a results document says, in the sentences that the page, terminal and notebook share."""

from collections.abc import Sequence
from itertools import chain

from ioulab.report.lookup import SAME_DECIMALS, ScoreLookup
from ioulab.report.maps import left_out_notices, map_methods
from ioulab.report.wording import SIGNIFICANCE, counted, listed, number, span
from ioulab.version import __version__

_FATES = {
    "empty": "scored as empty",
    "no detections": "scored as having no detections",
    "left out": "left out",
    "the worst": "scored as the worst",
}


class Findings(ScoreLookup):
    """A document's scores, with the sentences that state them."""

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
        best = self.best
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
        best = self.best
        defined = {n: v for n in self.conventions if (v := self.value(best, n)) is not None}
        scores = {name: v for name, v in defined.items() if self.is_like_headline(best, name)}
        if len(scores) < 2:
            return ""
        lowest, highest = (
            pick(scores, key=lambda name: round(scores[name], SAME_DECIMALS)) for pick in (min, max)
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
        if any(pair["flips"] for (first, _), pair in self.pairs.items() if first == self.best):
            return f"{sentence}."
        return f"{sentence}, but none puts a model ahead of {self.best}."

    def fold_note(self) -> str:
        """What to say beside any mean over folds."""
        splits = (folds for by_split in self.of_each_model("folds") for folds in by_split.values())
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
        used = sorted({sum(value is not None for value in column) for column in columns} - {0})
        if used and self.class_scores[0][0] in self.class_names and used[0] < len(self.class_names):
            classes += f", {_from_to(used)} of them in the mean"
        sentences = [
            f"We report {self.summary(self.headline)} (convention “{self.headline}” of ioulab "
            f"{__version__}), on {self._sample_counts() or 'confusion matrices'} with {classes}."
        ]
        if fate := self._fate_of_missing():
            counts = _from_to(sorted(set(self.of_each_model("missing"))))
            scope = f"{counts} for each model" if len(self.models) > 1 else counts
            sentences.append(f"Samples without a prediction ({scope}) were {fate}.")
        skipping = chain.from_iterable(self.of_each_model("missing_skipped_by", ()))
        if names := list(dict.fromkeys(skipping)):
            sentences.append(f"Under {listed(names, len(names))} that amounts to leaving them out.")
        if self._models_by("resized"):
            rule = self.setting("resize")
            sentences.append(f"Predictions were resized to the truth by the {rule} rule.")
        sentences += map_methods(self.models)
        if self.has_intervals:
            settings = self.document["uncertainty"]
            kinds = {r["resampled"]["unit"] for r in self.models.values() if r["intervals"]}
            units = ["whole groups" if kind == "groups" else kind for kind in sorted(kinds)]
            sentences.append(
                f"Intervals are {self.level} bootstrap intervals (expanded percentiles, corrected "
                "for bias) from "
                f"{counted(settings['resamples'], 'resample')} of {' or '.join(units)} "
                f"(seed {settings['seed']})"
                + (", paired for differences between models." if self.pairs else ".")
            )
        return " ".join(sentences)

    def _models_by(self, key: str) -> dict[int, str]:
        """For each nonzero count under that key, the names of the models that have it."""
        models_by_count: dict[int, list[str]] = {}
        for model, results in self.models.items():
            if results.get(key):
                models_by_count.setdefault(results[key], []).append(model)
        return {count: listed(models) for count, models in models_by_count.items()}

    def _fate_of_missing(self) -> str:
        """Empty if no prediction is missing, or if the document is too old to say."""
        fates = self.of_each_model("missing_as")
        return " or ".join(text for fate, text in _FATES.items() if fate in fates)

    def _sample_counts(self) -> str:
        counts = sorted(set(self.of_each_model("samples")))
        if not counts or self.document.get("pooled"):
            return ""
        return (f"{counts[0]:,} to " if len(counts) > 1 else "") + counted(counts[-1], "sample")


def _from_to(counts: Sequence[int]) -> str:
    """'3' or '3 to 7', for sorted distinct counts."""
    return f"{counts[0]:,}" + (f" to {counts[-1]:,}" if len(counts) > 1 else "")
