"""Rankings as challenges make them, over several scores or datasets, and how firm each rank is.

Equal scores share the better rank, and a model without a score comes last.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ioulab.array_types import Flags, Floats, Indices
from ioulab.config.ranking import Ranking, Scheme
from ioulab.conventions._sums import Weights
from ioulab.conventions.rankings import Resampler
from ioulab.conventions.roster import Codes
from ioulab.conventions.scorer import CaseValues
from ioulab.conventions.uncertainty import TIE, Bootstrap
from ioulab.conventions.weightings import Weighting, row_blocks
from ioulab.counting.cells import add_up
from ioulab.document import Challenge, Standing
from ioulab.scales import Scale

# Ranking within cases brings them all into one process, so beyond this it must be asked for.
_MOST_SAMPLES_UNASKED = 5000
_MOST_MODELS_KEPT = 40  # for a ranking across datasets

# For each score, a row of ranks with a column for each model. Any further rows are resamples.
RanksByScore = Mapping[str, Floats]


def ranks_of(merits: Floats) -> Indices:
    """Along the last axis, 1 for the greatest."""
    merits = np.where(np.isnan(merits), -np.inf, merits)
    ranks, to_beat = np.ones(merits.shape, np.int64), merits + TIE
    for rival in np.moveaxis(merits, -1, 0):
        ranks += rival[..., None] > to_beat
    return ranks


def rank_models(resampler: Resampler, headline: str, asked: Ranking | None) -> Challenge | None:
    """Both schemes, where they apply. A single model has no ranking."""
    models, settings = list(resampler.observed), asked or Ranking()
    if len(models) < 2:
        return None
    scores = list(dict.fromkeys(settings.scores)) or [headline]
    by_scheme: dict[Scheme, RanksByScore] = {
        "aggregate-then-rank": {name: _ranks_of_aggregates(resampler, name) for name in scores}
    }
    is_small = len(resampler.roster.ids) <= _MOST_SAMPLES_UNASKED
    if (asked or is_small) and (within_cases := _ranks_within_cases(resampler, scores)):
        by_scheme["rank-then-aggregate"] = within_cases
    official = settings.scheme if settings.scheme in by_scheme else "aggregate-then-rank"
    standings = {scheme: _standings(models, ranks) for scheme, ranks in by_scheme.items()}
    best_first = [models.index(model) for model in standings[official]]
    resampled = _final_ranks(by_scheme[official])[1:, best_first]
    outcomes, counts = np.unique(resampled, axis=0, return_counts=True)
    is_kept = len(models) <= _MOST_MODELS_KEPT
    return {
        "scores": scores,
        "scheme": official,
        "standings": {str(scheme): by_model for scheme, by_model in standings.items()},
        "resampled": np.column_stack([counts, outcomes]).tolist() if is_kept else [],
    }


def rank_across(challenges: Mapping[str, Challenge]) -> dict[str, Standing]:
    """Rank the models by their mean official rank over some datasets, the keys of `by_score`.

    A model that a dataset lacks comes last there. Datasets are resampled independently.
    """
    official = {name: each["standings"][each["scheme"]] for name, each in challenges.items()}
    models = list(dict.fromkeys(model for standings in official.values() for model in standings))
    generator, by_dataset = np.random.default_rng(0), {}
    for name, standings in official.items():
        counted = np.reshape(challenges[name]["resampled"], (-1, 1 + len(standings))).astype(int)
        resampled = generator.permutation(np.repeat(counted[:, 1:], counted[:, 0], axis=0))
        ranks = np.full((1 + len(resampled), len(models)), len(standings) + 1.0)
        observed = [standing["rank"] for standing in standings.values()]
        ranks[:, list(map(models.index, standings))] = [observed, *resampled]
        by_dataset[name] = ranks
    return _standings(models, by_dataset) if by_dataset else {}


def _standings(models: Sequence[str], by_score: RanksByScore) -> dict[str, Standing]:
    observed, *resampled = _final_ranks(by_score)
    standings: dict[str, Standing] = {}
    for at in np.argsort(observed, kind="stable"):
        model_ranks = {name: float(ranks[0, at]) for name, ranks in by_score.items()}
        reached = np.bincount([row[at] - 1 for row in resampled], minlength=len(models))
        standings[models[at]] = {
            "rank": int(observed[at]),
            "mean_rank": float(np.mean(list(model_ranks.values()))),
            "by_score": model_ranks,
            "distribution": (reached / len(resampled)).tolist() if resampled else None,
        }
    return standings


def _final_ranks(by_score: RanksByScore) -> Indices:
    rows = min(map(len, by_score.values()))
    return ranks_of(-np.mean([ranks[:rows] for ranks in by_score.values()], axis=0))


def _ranks_of_aggregates(resampler: Resampler, name: str) -> Floats:
    """The ranks by one score: first as observed, and then in each resample.

    Models on different samples have unrelated resamples, so they get only the first row.
    """
    columns = [
        [observed.get(name, np.nan), *resampler.draws[model].get(name, ())]
        for model, observed in resampler.observed.items()
    ]
    rows = max(map(len, columns)) if resampler.same_samples else 1
    values = np.full((rows, len(columns)), np.nan)
    for at, column in enumerate(columns):
        values[: len(column), at] = column[: len(values)]
    return ranks_of(resampler.scales[name].merit(values)).astype(np.float64)


def _ranks_within_cases(resampler: Resampler, scores: Sequence[str]) -> RanksByScore | None:
    """Each model's mean rank within cases; None unless single cases have all of the scores."""
    roster = resampler.roster
    cases = [scorer.cases(scores) for scorer in resampler.scorers.values()]
    if not all(len(of_model) == len(scores) for of_model in cases):
        return None
    positions = [roster.positions(scorer.sample_ids) for scorer in resampler.scorers.values()]
    everyone = np.ones(len(roster.ids), bool)
    bootstrap = Bootstrap(roster, everyone, resampler.settings, resampler.scales)
    weightings = [Weighting.once(everyone)]
    weightings += [bootstrap.weighting(roster.positions(roster.ids))] * bootstrap.enabled
    by_score = {}
    for name in scores:
        of_models = [of_model[name] for of_model in cases]
        ranks, has_cases = _sample_ranks(
            of_models, positions, len(everyone), resampler.scales[name]
        )
        blocks = []
        for weighting in weightings:
            for rows in row_blocks(weighting):
                counted, *sums = Weights(weighting.weights(rows)).totals(has_cases, *ranks.T)
                totals = np.transpose([exact.value for exact in sums])
                samples = counted.value[:, None]
                blocks.append(np.where(samples > 0, totals / np.maximum(samples, 1), 1))
        by_score[name] = np.concatenate(blocks)
    return by_score


def _sample_ranks(
    of_models: Sequence[CaseValues], positions: Sequence[Codes], samples: int, scale: Scale
) -> tuple[Floats, Flags]:
    """Each model's mean rank over each sample's cases, and whether the sample has any."""
    labels = 1 + max(int(scored.label.max(initial=0)) for scored in of_models)
    keys = [
        (at[scored.sample].astype(np.int64) * labels + scored.label)[~np.isnan(scored.value)]
        for scored, at in zip(of_models, positions, strict=True)
    ]
    cases = np.unique(np.concatenate(keys))
    sample = cases // labels
    merits = np.full((len(cases), len(of_models)), np.nan)
    for column, scored, at, model_keys in zip(merits.T, of_models, positions, keys, strict=True):
        # A model with no such case was right to predict nothing, unless it lacks the sample.
        best = scale.highest if scale.higher_is_better else scale.lowest
        absent = best if np.isnan(scored.absent) else scored.absent
        column[np.isin(sample, at)] = scale.merit(absent)
        column[np.searchsorted(cases, model_keys)] = scale.merit(
            scored.value[~np.isnan(scored.value)]
        )
    sizes = np.bincount(sample, minlength=samples)
    return add_up(sample, ranks_of(merits).T, samples).T / np.maximum(sizes, 1)[:, None], sizes > 0
