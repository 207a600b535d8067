"""The presets for objects, against what the real tools printed for the same files."""

import pytest

import ioulab
from ioulab.conventions.catalogue import described
from tests.parity.objects import SEEDS, WRITERS
from tests.parity.recorded import RECORDS, figures_of, names_run

FILES = [RECORDS["objects"], RECORDS["source_objects"]]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", WRITERS)
def test_the_presets_give_their_tools_numbers(kind, seed, tmp_path):
    truth, prediction, settings = WRITERS[kind](tmp_path, seed)
    ours = figures_of(ioulab.evaluate(truth, prediction, uncertainty={"resamples": 0}, **settings))
    theirs = {
        name: None if score == "nan" else score
        for file in FILES
        for name, score in file["scores"].get(f"{kind} {seed}", {}).items()
    }
    assert theirs
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-7)


@pytest.mark.parametrize("task", ["boxes", "instances", "panoptic"])
def test_every_preset_that_names_a_tool_was_run_against_that_version(task):
    run = set(names_run())
    versions = {v for record in RECORDS.values() for v in record["versions"].values()}
    for name, description in described(task).items():
        # pycocotools runs live, in tests/detection; torchmetrics is recorded in tests/training.
        if description.tool and not name.startswith(("coco-", "torchmetrics-")):
            assert name.replace("-8.4-", "-8.4.176-") in run
            assert any(v.startswith(description.tool.split()[-1][:7]) for v in versions), name
