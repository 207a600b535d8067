import shutil

import numpy as np
import pytest
from PIL import Image

from ioulab.reproduce.claims import load_claims
from tests.support import ROOT

SHIPPED = {file.name: file.claim() for file in load_claims([])}
# The full simulation takes most of a minute, and test_simulation.py runs a smaller one.
QUICK = [name for name, claim in SHIPPED.items() if not claim.obtain and not claim.box_regression]


@pytest.mark.parametrize("name", QUICK)
def test_the_claim_passes(reproduce, data, name):
    finished = reproduce(name, "--data", data, "--json")
    assert (finished.status, finished.claims[name]["verdict"]) == (0, "passed")


def test_altering_one_models_predictions_fails(reproduce, data, tmp_path):
    altered = shutil.copytree(
        data / "davis2016/pred/stm", tmp_path / "davis2016/pred/stm", copy_function=shutil.copyfile
    )
    (tmp_path / "davis2016/gt").symlink_to(data / "davis2016/gt")
    for path in sorted((altered / "camel").iterdir())[1:9]:
        Image.fromarray(np.zeros((480, 854), np.uint8)).save(path)
    finished = reproduce("davis", "--data", tmp_path, "--json")
    verdicts = {
        figure["model"]: figure["verdict"] for figure in finished.claims["davis-2016"]["figures"]
    }
    assert (finished.status, verdicts["stm"], verdicts["osvos"]) == (1, "mismatch", "not run")


def test_all_public_data_is_pinned_and_has_its_terms():
    for claim in SHIPPED.values():
        for source in claim.data.values():
            assert claim.obtain or (source.url and source.digest and claim.terms)


def test_the_docs_hold_every_published_figure():
    lines = (ROOT / "docs/reproducing.md").read_text().splitlines()
    for name, claim in SHIPPED.items():
        for model, figures in claim.figures.items():
            for score, published in figures.items():
                row = f"| {name} | {model} {score} | {published.text} |"
                assert any(line.startswith(row) for line in lines), row
