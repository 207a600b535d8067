"""What a comparison says of one pair of models, for the page and the terminal alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ioulab.report.causes import OBJECT_CAUSES
from ioulab.report.quantities import label
from ioulab.report.tables import to_csv
from ioulab.report.wording import SIGNIFICANCE, counted, listed, number, span

Change = Mapping[str, Any]

_USUAL_SCORES = (
    *("dataset", "per-image", "mean-precision", "mean-accuracy", "dice", "pixel-accuracy"),
    *("boundary", "hd95", "nsd"),
    *("coco-ap", "coco-ap50", "coco-ap75", "coco-ar100", "pq", "sq", "rq"),
    *("dota-ap", "icdar-f1", "icdar-precision", "icdar-recall", "spacenet-f1"),
)
_ERROR_SCORES = (
    *("boundary-error", "extent-error", "segment-error"),
    *(f"tide-{kind}" for kind in OBJECT_CAUSES),
)
_NO_ERROR_KINDS = "Run both with --errors to compare the kinds of error."


@dataclass(frozen=True)
class PairReading:
    document: Mapping[str, Any]
    pair: Mapping[str, Any]

    @classmethod
    def all_of(cls, document: Mapping[str, Any]) -> list["PairReading"]:
        return [cls(document, pair) for pair in document["pairs"]]

    @property
    def names(self) -> list[str]:
        """What to call the two sides: by model, or by run if the models have the same name."""
        models, runs = self.pair["models"], self.document["runs"]
        if models[0] != models[1]:
            return list(models)
        if len(self.document["pairs"]) == 1:
            return list(runs)
        return [f"{models[0]} in {run}" for run in runs]

    @property
    def level(self) -> str:
        return f"{self.document['uncertainty']['level'] * 100:g}%"

    def label(self, name: str) -> str:
        described = self.document["descriptions"].get(name)
        return label(name, described) if described else name

    def gain(self, name: str, change: Change) -> float:
        """The difference, signed so that more is better."""
        is_rising = self.document["descriptions"][name].get("higher_is_better", True)
        return float(change["difference"]) * (1 if is_rising else -1)

    def verdict(self, name: str, change: Change) -> str:
        if not change["significant"]:
            return "" if change["significant"] is None or not change["difference"] else "unclear"
        return "better" if self.gain(name, change) > 0 else "worse"

    @property
    def usual_scores(self) -> dict[str, Change]:
        scores = self.pair["scores"]
        return {
            name: scores[name] for name in (self.pair["headline"], *_USUAL_SCORES) if name in scores
        }

    @property
    def error_scores(self) -> dict[str, Change]:
        return {
            name: self.pair["scores"][name] for name in _ERROR_SCORES if name in self.pair["scores"]
        }

    @property
    def class_score(self) -> str | None:
        """The score by which classes are shown."""
        offered = [name for name, classes in self.pair["classes"].items() if classes]
        return (
            self.pair["headline"] if self.pair["headline"] in offered else next(iter(offered), None)
        )

    def classes(self, name: str) -> dict[str, Change]:
        """The greatest change first."""
        changes: Mapping[str, Change] = self.pair["classes"][name]
        return dict(sorted(changes.items(), key=lambda item: -abs(item[1]["difference"])))

    def score_sentence(self) -> str:
        (before, after), name = self.names, self.pair["headline"]
        change = self.pair["scores"][name]
        if not change["difference"]:
            return (
                f"{before} and {after} both score {number(change['first'])} in {self.label(name)}."
            )
        sentence = (
            f"{after} is {'better' if self.gain(name, change) > 0 else 'worse'} than {before} by "
            f"{number(abs(change['difference']))} in {self.label(name)}"
        )
        if not change["interval"]:
            return f"{sentence}."
        verdict = SIGNIFICANCE[change["significant"]]
        interval = span(change["interval"], signed=True)
        return f"{sentence}, {verdict} (paired {self.level} interval {interval})."

    def error_sentence(self) -> str:
        if not self.error_scores:
            return _NO_ERROR_KINDS
        name, change = max(self.error_scores.items(), key=lambda item: abs(item[1]["difference"]))
        if not change["difference"]:
            return "No kind of error changed."
        direction = "rose" if change["difference"] > 0 else "fell"
        return (
            f"Of the kinds of error, {name} changed most: it {direction} from "
            f"{number(change['first'])} to {number(change['second'])}."
        )

    def class_sentence(self) -> str:
        if not (name := self.class_score):
            return ""
        moved = [
            f"{label} ({number(change['difference'], signed=True)})"
            for label, change in self.classes(name).items()
            if change["difference"]
        ]
        return (
            f"The classes that changed most are {listed(moved[:3])}."
            if moved
            else "No class changed."
        )

    def sample_sentence(self) -> str:
        if not (samples := self.pair["samples"]):
            return ""
        better, worse = (samples[direction]["count"] for direction in ("better", "worse"))
        return (
            f"In {self.label(samples['figure'])}, {counted(better, 'sample')} got better and "
            f"{worse:,} got worse."
        )


def comparison_csv(document: Mapping[str, Any]) -> str:
    """A row for each pair of models and score, in all and by class."""

    def rows(pair: Mapping[str, Any]) -> Iterator[list[Any]]:
        overall = [(name, "", change) for name, change in pair["scores"].items()]
        by_class = [(n, c, change) for n, of in pair["classes"].items() for c, change in of.items()]
        for name, class_name, change in overall + by_class:
            values = (change[key] for key in ("first", "second", "difference"))
            ends = change["interval"] or (None, None)
            yield [*pair["models"], name, class_name, *values, *ends, change["significant"]]

    header = "first_model second_model name class first second difference low high significant"
    return to_csv([header.split(), *(row for pair in document["pairs"] for row in rows(pair))])
