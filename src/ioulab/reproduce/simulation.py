"""The DIoU paper's simulation as a protocol, spread over Dask's workers."""

import functools
import itertools

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.claim import Claim
from ioulab.config.cluster import Cluster
from ioulab.execution.runner import Runner
from ioulab.report.line_chart import Line, line_chart
from ioulab.reproduce.box_regression import LOSSES, anchor_centres, regression_errors
from ioulab.reproduce.measured import Measured

_NAMES = ("IoU", "GIoU", "DIoU", "CIoU")
_RULES = {"authors-rule": "the authors' rule", "true-gradient": "the true gradient"}
_CHECKPOINTS = [20, 50, 200]
_MILLION = 1e6


def simulate(claim: Claim, cluster: Cluster) -> Measured:
    assert claim.box_regression is not None
    centres = anchor_centres(claim.box_regression.centres)
    with Runner(cluster) as runner:
        chunks = [np.array(chunk) for chunk in runner.chunks(centres.tolist())]
        calls = [functools.partial(_under_every_rule, chunk) for chunk in chunks]
        errors = np.concatenate(runner.map("regress boxes", calls), axis=2)
    totals = errors.sum(axis=2)  # rule, loss, step
    # How much such a total varies when the centres are drawn at random, as in the paper.
    deviations = errors[0].std(axis=1, ddof=1) * len(centres) ** 0.5
    keys = [(loss, f"step-{step}") for loss in LOSSES for step in range(totals.shape[-1])]
    by_rule = dict(zip(_RULES, totals / _MILLION, strict=True))
    return Measured(
        dict(zip(keys, totals[0].ravel().tolist(), strict=True)),
        dict(zip(keys, deviations.ravel().tolist(), strict=True)),
        [_summary(_RULES[rule], curves) for rule, curves in by_rule.items()],
        {f"{rule}.svg": _plot(_RULES[rule], curves) for rule, curves in by_rule.items()},
    )


def _under_every_rule(centres: Floats) -> Floats:
    errors = functools.partial(regression_errors, centres)
    return np.array([[errors(loss, authors) for loss in LOSSES] for authors in (True, False)])


def _summary(rule: str, curves: Floats) -> str:
    errors = dict(zip(_NAMES, curves[:, _CHECKPOINTS], strict=True))
    listed = "; ".join(
        f"{name} {' / '.join(f'{e:.3f}' for e in own)}" for name, own in errors.items()
    )
    leads = [
        f" {first} beats {second} at all three."
        for first, second in itertools.permutations(("GIoU", "DIoU"))
        if np.all(errors[first] < errors[second])
    ]
    steps = " / ".join(map(str, _CHECKPOINTS))
    return f"With {rule}, millions of error at steps {steps}: {listed}.{''.join(leads)}"


def _plot(rule: str, curves: Floats) -> str:
    steps = range(curves.shape[1])
    return line_chart(
        [Line(name, steps, curve.tolist()) for name, curve in zip(_NAMES, curves, strict=True)],
        x_label=f"Steps of {rule}",
        y_label="Total L1 error, in millions",
        y_range=(0, float(curves.max())),
    )
