"""The DIoU paper's simulation as a protocol, spread over Dask's workers."""

import functools
import itertools

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.claim import Claim
from ioulab.execution.runner import Runner
from ioulab.report.line_chart import Line, line_chart
from ioulab.reproduce.box_regression import LOSSES, anchor_centres, regression_errors
from ioulab.reproduce.measured import Measured, Workspace

_LOSS_NAMES = ("IoU", "GIoU", "DIoU", "CIoU")
_RULES = {"authors-rule": "the authors' rule", "true-gradient": "the true gradient"}
_SUMMARY_STEPS = [20, 50, 200]
_MILLION = 1e6


def simulate(claim: Claim, workspace: Workspace) -> Measured:
    assert claim.box_regression is not None
    centres = anchor_centres(claim.box_regression.centres)
    with Runner(workspace.cluster) as runner:
        chunks = [np.array(chunk) for chunk in runner.chunks(centres.tolist())]
        calls = [functools.partial(_under_every_rule, chunk) for chunk in chunks]
        errors = np.concatenate(runner.map("regress boxes", calls), axis=2)
    # `errors` has the axes rule, loss, centre and step. The published rule is the first.
    totals = errors.sum(axis=2)
    # How much such a total varies when the centres are drawn at random, as in the paper.
    deviations = errors[0].std(axis=1, ddof=1) * len(centres) ** 0.5
    keys = [(loss, f"step-{step}") for loss in LOSSES for step in range(totals.shape[-1])]
    by_rule = dict(zip(_RULES, totals / _MILLION, strict=True))
    return Measured(
        dict(zip(keys, totals[0].ravel().tolist(), strict=True)),
        dict(zip(keys, deviations.ravel().tolist(), strict=True)),
        notes=[_summary(_RULES[rule], curves) for rule, curves in by_rule.items()],
        plots={f"{rule}.svg": _plot(_RULES[rule], curves) for rule, curves in by_rule.items()},
    )


def _under_every_rule(centres: Floats) -> Floats:
    errors = functools.partial(regression_errors, centres)
    return np.array(
        [[errors(loss, authors_rule) for loss in LOSSES] for authors_rule in (True, False)]
    )


def _summary(rule: str, curves: Floats) -> str:
    errors = dict(zip(_LOSS_NAMES, curves[:, _SUMMARY_STEPS], strict=True))
    listed = "; ".join(
        f"{name} {' / '.join(f'{e:.3f}' for e in at_steps)}" for name, at_steps in errors.items()
    )
    leads = [
        f" {first} beats {second} at all three."
        for first, second in itertools.permutations(("GIoU", "DIoU"))
        if np.all(errors[first] < errors[second])
    ]
    steps = " / ".join(map(str, _SUMMARY_STEPS))
    return f"With {rule}, millions of error at steps {steps}: {listed}.{''.join(leads)}"


def _plot(rule: str, curves: Floats) -> str:
    steps = range(curves.shape[1])
    return line_chart(
        [
            Line(name, steps, curve.tolist())
            for name, curve in zip(_LOSS_NAMES, curves, strict=True)
        ],
        x_label=f"Steps of {rule}",
        y_label="Total L1 error, in millions",
        y_range=(0, float(curves.max())),
    )
