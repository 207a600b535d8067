"""With `public`, nothing beside results.json names a sample or a path, or pictures the truth."""

import pytest

from ioulab.api.arguments import build_config
from ioulab.pipeline.run import run_pipeline
from tests.support import random_masks, write_masks

SECRETS = ("smith", "hospital", "data:image")


@pytest.mark.parametrize("public", [False, True])
def test_names_paths_and_pictures_are_published_only_on_request(tmp_path, public):
    home = tmp_path / "hospital"
    truths, predictions = (
        {name.replace("video", "smith"): mask for name, mask in side.items()}
        for side in random_masks(0, 12)
    )
    predictions["smith9/extra"] = predictions["smith0/0"]
    folders = write_masks(home / "truth", truths), write_masks(home / "model", predictions)
    lines = "".join(f"{name},{name[:6]}\n" for name in truths)
    (home / "folds.csv").write_text(f"id,fold\n{lines}")
    rows = (f"{name},{name},{x},0\n" for x, name in enumerate(truths))
    (home / "manifest.csv").write_text("id,scan,x,y\n" + "".join(rows))
    settings = {
        "classes": 4,
        **dict.fromkeys(("errors", "surface", "lesions"), True),
        "images": home / "model",
        "group": "^[^/]+",
        "splits": {"given": {"file": home / "folds.csv", "balance": "scan"}},
        "manifest": home / "manifest.csv",
        "uncertainty": {"resamples": 0},
        "output": tmp_path / "out",
    }
    config, _ = build_config(folders[0], {"model": folders[1]}, settings)
    results = run_pipeline(config.model_copy(update={"public": public}))
    files = [path for path in (tmp_path / "out").glob("*.*") if path.is_file()]
    shown = [
        path for path in files if path.name not in ("results.json", "samples.csv", "cases.csv")
    ]
    text = "".join(path.read_text() for path in shown)
    assert [secret in text for secret in SECRETS] == [not public] * len(SECRETS)
    assert f"{results.scores['model']['dataset']:.4f}" in text
    assert "Least distance between folds: 1 " in text and "Gap in scan" in text
    assert ("Warnings may name samples" in text) == public
    assert "smith9/extra" in "".join(results.warnings)
