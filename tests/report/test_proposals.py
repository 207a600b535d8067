"""The terminal's summary of DAVIS's unsupervised task."""

import re

import numpy as np
from rich.console import Console

import ioulab
from ioulab.report.terminal import print_results


def test_the_figures_fit_and_a_proposal_with_another_id_is_no_error():
    truths = {f"video/{frame}": np.pad(np.ones((5, 5), int), 4) for frame in range(3)}
    proposed = {name: 2 * truth for name, truth in truths.items()}
    results = ioulab.evaluate(truths, proposed, proposals=True, uncertainty={"resamples": 0})
    console = Console(width=80, record=True)
    print_results(results.document, console)
    text = console.export_text()
    assert re.search(r"DAVIS, unsupervised +J +J&F +F +J recall\n.*\n\w+( +1\.0000){4}", text)
    assert "taken for" not in text
