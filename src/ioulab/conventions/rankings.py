"""Which model is better, whether that is significant, and under which conventions it flips."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.roster import Roster
from ioulab.conventions.scorer import Scorer, Values, class_values
from ioulab.conventions.uncertainty import TIE, BlockBootstrap, Bootstrap, Difference, Interval
from ioulab.conventions.weightings import Weighting
from ioulab.digests import digest_bytes
from ioulab.document import ModelComparison, Rankings
from ioulab.scales import Scale

# For each model, the value of each score that applies to it.
Observed = Mapping[str, Mapping[str, float]]

_MOST_MODELS_FOR_ALL_PAIRS = 40


class Resampler:
    """Bootstraps several models, each on its own samples and each pair on those they share.

    Of a single scene the `blocks` are resampled, if every model has a scorer for them.
    """

    def __init__(
        self,
        scorers: Mapping[str, Scorer],
        roster: Roster,
        settings: Uncertainty,
        scales: Mapping[str, Scale],
        blocks: Mapping[str, Scorer] | None = None,
    ) -> None:
        self.scorers, self.roster, self.settings = scorers, roster, settings
        self.scales = scales
        by_samples: dict[str, Bootstrap] = {}
        self.bootstraps: dict[str, Bootstrap] = {}
        for model, scorer in scorers.items():
            chosen = roster.marked(scorer.sample_ids)
            if (key := digest_bytes(chosen)) not in by_samples:
                by_samples[key] = Bootstrap(roster, chosen, settings, scales)
            self.bootstraps[model] = by_samples[key]
        self._blocks = blocks if blocks and blocks.keys() == scorers.keys() else {}
        if self._blocks:
            shared = BlockBootstrap(self._blocks.values(), settings, scales)
            self.bootstraps = dict.fromkeys(scorers, shared)
        self.same_samples = len(by_samples) <= 1
        self.observed: dict[str, Mapping[str, float]] = {}
        self.draws: dict[str, Values] = {}

    def score(self, model: str, weightings: Sequence[Weighting]) -> list[Values]:
        """A model's scores under some weightings. The same pass over its counts resamples them."""
        scorer, bootstrap = self.scorers[model], self.bootstraps[model]
        if self._blocks:
            values = scorer.under(weightings)
            _, self.draws[model] = bootstrap.values(self._blocks[model])
        else:
            resamples = bootstrap.weighting(self.roster.positions(scorer.sample_ids))
            values = scorer.under([*weightings, resamples] if bootstrap.enabled else weightings)
            self.draws[model] = values.pop() if bootstrap.enabled else {}
        scores = scorer.scores().items()
        self.observed[model] = {name: s.value for name, s in scores if not s.not_applicable}
        return values

    def intervals(self, model: str) -> dict[str, tuple[float, float]]:
        return self.bootstraps[model].intervals(self.observed[model], self.draws[model])

    def class_intervals(self, model: str) -> dict[str, list[Interval | None]]:
        draws, scores = self.draws[model], self.scorers[model].scores()
        return {
            name: self.bootstraps[model].class_intervals(name, observed, by_class)
            for name, by_class in class_values(draws).items()
            if (observed := scores[name].per_class) is not None
        }

    def differences(
        self, pair: Sequence[str], headline: str, *, may_resample: bool
    ) -> dict[str, Difference]:
        """The first model minus the second. A pair on unequal samples needs new resamples."""
        first, second = (self.bootstraps[model] for model in pair)
        if first is second:
            return first.differences(
                [self.observed[model] for model in pair],
                [self.draws[model] for model in pair],
                [headline],
            )
        if not (chosen := first.chosen & second.chosen).any():
            return {}
        shared = Bootstrap(self.roster, chosen, self.settings, self.scales)
        scored = [shared.score(self.scorers[model], resample=may_resample) for model in pair]
        observed, draws = zip(*scored, strict=True)
        return shared.differences(observed, draws, [headline])


def compare_models(
    resampler: Resampler, order: Sequence[str], headline: str, conventions: Sequence[str]
) -> list[ModelComparison]:
    """Compare pairs of models under the headline convention, and list where each reverses."""
    comparisons: list[ModelComparison] = []
    scales = resampler.scales
    for (upper, first), (lower, second) in combinations(enumerate(order), 2):
        # These pairs are enough to find every change of ranking, in linear time.
        is_essential = upper == 0 or lower == upper + 1
        if len(order) > _MOST_MODELS_FOR_ALL_PAIRS and not is_essential:
            continue
        differences = resampler.differences((first, second), headline, may_resample=is_essential)
        lead = differences.get(headline)
        if lead is None or math.isnan(lead.value):
            continue
        # On the shared samples alone, the lower-ranked model may be the one ahead.
        direction = -1 if scales[headline].merit(lead.value) < -TIE else 1
        flips = [
            name
            for name in conventions
            if name in differences
            and direction * scales[name].merit(differences[name].value) < -TIE
        ]
        comparisons.append(
            {
                "first": first,
                "second": second,
                "samples": lead.samples,
                "difference": lead.value,
                "interval": list(lead.interval) if lead.interval else None,
                "significant": lead.significant,
                "p_value": lead.p_value,
                "holm_p_value": None,
                "holm_significant": None,
                "flips": flips,
                "significant_flips": [name for name in flips if differences[name].significant],
            }
        )
    _correct_for_many_pairs(comparisons, math.comb(len(order), 2), resampler.settings.level)
    return comparisons


def _correct_for_many_pairs(
    comparisons: Sequence[ModelComparison], pairs: int, level: float
) -> None:
    """Holm's step-down method. The pairs that were not tested count as tested, with no finding."""
    tested = [(p, at) for at, pair in enumerate(comparisons) if (p := pair["p_value"]) is not None]
    adjusted = 0.0
    for smaller, (p_value, at) in enumerate(sorted(tested)):
        adjusted = max(adjusted, min(1.0, (pairs - smaller) * p_value))
        comparison = comparisons[at]
        comparison["holm_p_value"] = adjusted
        comparison["holm_significant"] = comparison["significant"] and adjusted <= 1 - level


def order_models(resampler: Resampler, convention: str) -> list[str]:
    """Best first, then the models with no score. Ties keep the order in which they were given."""
    scored = _merits(resampler, convention)
    return sorted(resampler.observed, key=lambda model: -scored.get(model, -math.inf))


def describe_rankings(
    resampler: Resampler,
    order: Sequence[str],
    compared: Sequence[str],
    conventions: Sequence[str],
    comparisons: Iterable[ModelComparison],
) -> Rankings:
    """Who comes first under each score, and which of those `compared` reorder the models."""
    flipped = {name for comparison in comparisons for name in comparison["flips"]}
    winners = {}
    for convention in dict.fromkeys([*conventions, *compared]):
        if scored := _merits(resampler, convention):
            best = max(scored.values())
            winners[convention] = [model for model, v in scored.items() if v >= best - TIE]
    return {
        "order": list(order),
        "compared": list(compared),
        "winners": winners,
        "flipped": [name for name in compared if name in flipped],
    }


def _merits(resampler: Resampler, convention: str) -> dict[str, float]:
    """Each score that is defined, signed so that more is better."""
    return {
        model: resampler.scales[convention].merit(scores[convention])
        for model, scores in resampler.observed.items()
        if not math.isnan(scores.get(convention, math.nan))
    }
