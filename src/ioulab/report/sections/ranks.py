"""The ranking as a challenge would make it, and how firm each place is."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from ioulab.report.findings import Findings
from ioulab.report.heat_map import HeatCell, heat_map
from ioulab.report.markup import table
from ioulab.report.sections.parts import Section, figure, side_by_side
from ioulab.report.wording import listed

Standings = Mapping[str, Mapping[str, Any]]

SCHEMES = {
    "aggregate-then-rank": "Aggregate, then rank",
    "rank-then-aggregate": "Rank, then aggregate",
}
_METHODS = {
    "aggregate-then-rank": "Models are ranked by each score over all samples.",
    "rank-then-aggregate": "Models are ranked in each case, and their ranks averaged.",
}
_MOST_RANKS_DRAWN = 12


def rank_section(findings: Findings) -> Section | None:
    if not (challenge := findings.document.get("challenge")):
        return None
    by_scheme = challenge["standings"]
    charts = [
        figure(SCHEMES[scheme], _METHODS[scheme], chart)
        for scheme, standings in by_scheme.items()
        if (chart := rank_chart(standings))
    ]
    headings, rows = rank_table(challenge)
    caption = "Each cell gives the percentage of resamples in which a model takes a rank."
    blocks = [
        table(headings, rows),
        figure(None, caption, side_by_side(*charts)) if charts else None,
    ]
    return Section("ranks", "Ranks", "How firm is the ranking?", rank_sentence(findings), blocks)


def rank_sentence(findings: Findings) -> str:
    challenge = findings.document["challenge"]
    scores = listed([findings.label(name) for name in challenge["scores"]])
    official = challenge["standings"][challenge["scheme"]]
    winners = _winners(official)
    sentence = (
        f"By {scores} and the scheme “{SCHEMES[challenge['scheme']].lower()}”, "
        f"{listed(winners)} {'comes' if len(winners) == 1 else 'come'} first"
    )
    if len(winners) == 1 and (distribution := official[winners[0]]["distribution"]):
        sentence += f", and does so in {_percent(distribution[0])}% of the resamples"
    for scheme, standings in challenge["standings"].items():
        if set(_winners(standings)) != set(winners):
            sentence += f". Under “{SCHEMES[scheme].lower()}” it is {listed(_winners(standings))}"
    return f"{sentence}."


def rank_table(challenge: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The headings and rows: each model's rank under each scheme, with the mean rank behind it."""
    by_scheme = challenge["standings"]
    rows = [
        [
            model,
            *(
                f"{standings[model]['rank']} ({standings[model]['mean_rank']:.2f})"
                for standings in by_scheme.values()
            ),
        ]
        for model in by_scheme[challenge["scheme"]]
    ]
    return ["Rank (mean rank)", *(SCHEMES[scheme] for scheme in by_scheme)], rows


def rank_chart(standings: Standings) -> Markup | None:
    """Each model's distribution of ranks. Of many models, the first few and their ranks."""
    shown = dict(list(standings.items())[:_MOST_RANKS_DRAWN])
    if not shown or not all(standing["distribution"] for standing in shown.values()):
        return None
    ranks = [str(rank) for rank in range(1, len(shown) + 1)]
    ranks += [f"{len(shown) + 1}+"] * (len(standings) > len(shown))

    def patches(model: str) -> list[HeatCell]:
        distribution = shown[model]["distribution"]
        shares = [*distribution[: len(shown)], sum(distribution[len(shown) :])]
        return [
            HeatCell(_percent(share) if share else "", share, f"{model}, rank {rank}: {share:.1%}")
            for rank, share in zip(ranks, shares, strict=False)
        ]

    return heat_map(list(shown), ranks, [patches(model) for model in shown])


def _winners(standings: Standings) -> list[str]:
    return [model for model, standing in standings.items() if standing["rank"] == 1]


def _percent(share: float) -> str:
    """Only all or none of the resamples give 100 or 0."""
    return "<1" if 0 < share < 0.01 else ">99" if 0.99 < share < 1 else f"{100 * share:.0f}"
