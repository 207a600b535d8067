"""Warnings about labels name their cause, and their remedy gives the right score when followed."""

import json
import re
import shlex

import numpy as np
import pytest
from PIL import Image

from ioulab.config.classes import ClassSettings
from ioulab.labels.space import build_label_space
from tests.readers.support import command, picture_bytes, saved

SQUARE = np.zeros((24, 24), np.uint8)
SQUARE[6:18, 6:18] = 1
PURPLE, YELLOW = (68, 1, 84), (253, 231, 36)


def run(tmp_path, truth, prediction, *options):
    """The scores, if there are any, and all that was said."""
    for side, mask in (("gt", truth), ("p", prediction)):
        saved(tmp_path / side / "a.png", picture_bytes(mask))
    output, error = command("evaluate", tmp_path / "gt", tmp_path / "p", *options, "--json")
    if error:
        return None, error
    document = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
    return document["models"]["p"]["scores"], " ".join(document["warnings"])


def suggested(flag, said):
    return shlex.split(re.search(rf"{flag} ('[^']*'|[\w-]+)", said)[0])


def painted(labels, *colours):
    return np.array(colours, np.uint8)[labels]


def with_edges(shades, white=255, dtype=np.uint8):
    soft = SQUARE.astype(dtype) * white
    soft[5, : len(shades)] = shades
    return soft, (soft > white // 2).astype(np.uint8)


@pytest.mark.parametrize(
    ("masks", "options"),
    [
        (with_edges([64, 128, 191]), ["--binary"]),
        (with_edges(range(20, 250, 10)), ["--binary"]),
        (with_edges([9000, 50000], 65535, np.uint16), ["--binary"]),
        (with_edges([*range(10, 200, 20), *range(240, 250)]), ["--classes", "2"]),
        (with_edges([64, 128, 191]), []),
    ],
)
def test_soft_edges(tmp_path, masks, options):
    _, said = run(tmp_path, *masks, *options)
    scores, said = run(tmp_path, *masks, *options, *suggested("--truth-threshold", said))
    assert scores["dataset"] == 1 and "shades" not in said


def test_instance_ids_and_a_void_border_are_not_soft_edges(tmp_path):
    truth = SQUARE * np.arange(24, dtype=np.uint8) * 8
    truth[0] = 255
    assert "shades" not in run(tmp_path, truth, SQUARE, "--binary", "--ignore", "255")[1]


@pytest.mark.parametrize(
    ("prediction", "cause"),
    [
        (painted(SQUARE, PURPLE, YELLOW), "viridis"),
        (painted(SQUARE, (0, 0, 127), (127, 0, 0)), "no 0 or black"),
        (SQUARE + 1, "no 0 or black"),
    ],
)
def test_a_background_that_is_not_zero(tmp_path, prediction, cause):
    _, said = run(tmp_path, SQUARE, prediction, "--binary")
    assert cause in said and "every predicted pixel" not in said
    remedy = suggested("--prediction-map", said)
    scores, said = run(tmp_path, SQUARE, prediction, "--binary", *remedy)
    assert scores["dataset"] == 1 and cause not in said


def test_undeclared_colours_are_traced_to_their_cause(tmp_path):
    assert "viridis" in run(tmp_path, SQUARE, painted(SQUARE, PURPLE, YELLOW), "--classes", "2")[1]
    picture = Image.fromarray(painted(SQUARE, (0, 0, 0), (128, 0, 0)))
    smooth, nearest = (
        np.asarray(picture.resize((101, 101), method))
        for method in (Image.Resampling.BICUBIC, Image.Resampling.NEAREST)
    )
    assert "nearest neighbour" in run(tmp_path, nearest, smooth, "--classes", "voc")[1]


def test_a_list_without_the_background(tmp_path):
    masks = SQUARE.copy()
    masks[0] = 2
    _, said = run(tmp_path, masks, masks, "--set", "classes=[cat, dog]")
    assert "count the classes from 1" in said
    remedy = [*suggested("--truth-map", said), "--prediction-map", "reduce-zero"]
    assert run(tmp_path, masks, masks, "--set", "classes=[cat, dog]", *remedy)[0]["dataset"] == 1
    table = saved(tmp_path / "classes.csv", b"id,name\n1,cat\n2,dog\n")
    assert "which the classes do not list" in run(tmp_path, masks, masks, "--classes", table)[1]


def test_a_void_name_with_a_space(tmp_path):
    options = ("--set", "classes=[sea, No Data, land]")
    truth, prediction = np.array([[0, 1, 2]], np.uint8), np.array([[0, 0, 2]], np.uint8)
    _, said = run(tmp_path, truth, prediction, *options)
    assert (
        run(tmp_path, truth, prediction, *options, *suggested("--ignore", said))[0]["dataset"] == 1
    )


def test_an_ignored_background_is_noticed_wherever_it_is_listed(tmp_path):
    options = ("--set", "classes=[cat, dog, background]")
    truth, prediction = np.array([[0, 1, 1, 2]], np.uint8), np.array([[0, 1, 1, 0]], np.uint8)
    _, said = run(tmp_path, truth, prediction, *options, "--ignore", "background")
    assert "The background, 2, is void" in said and "'exclude: 2'" in said
    assert run(tmp_path, truth, prediction, *options, "--exclude", "2")[0]["dataset"] == 3 / 4


@pytest.mark.parametrize("typed", ["cafe\u0301 noir", "CAFÉ\u00a0 NOIR", "\u200bｃafé noir"])
def test_names_in_settings_are_compared_after_normalisation(typed):
    settings = ClassSettings(
        classes=["tea", " cafe\u0301  noir"], exclude=typed, prediction_map={9: typed}
    )
    space = build_label_space(settings)
    assert (space.names, space.excluded) == (("tea", "café noir"), {1})
    assert space.prediction.classes(9) == 1


def test_names_that_can_be_confused_are_mentioned():
    space = build_label_space(ClassSettings(classes=["plate", "2", "1", "50"], exclude=[1, 50]))
    assert space.excluded == {1, 3}
    assert [w.rpartition(". ")[2] for w in space.warnings] == [
        "For the class called '1', give its value, 2."
    ]
    assert "two classes" in build_label_space(ClassSettings(classes=["Car", "car"])).warnings[0]
