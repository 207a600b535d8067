import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import ioulab
from ioulab.api.explain import open_results
from ioulab.cli.app import app
from ioulab.conventions.explain import AxisSpace, Reported, walk
from ioulab.conventions.presets import PRESETS
from ioulab.errors import InputError
from tests.support import run_ioulab, write_masks


def command(*arguments, status=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """An output folder whose masks are gone, as explain must not need them."""
    folder, random = tmp_path_factory.mktemp("explain"), np.random.default_rng(0)
    ids = [f"{video}/{frame}" for video in "ab" for frame in range(5)]
    truths = {id_: random.choice([*random.choice(4, 2), 255], (6, 6)) for id_ in ids}
    models = {}
    for name, share in (("good", 0.1), ("poor", 0.5)):
        noisy = {
            i: np.where(random.random((6, 6)) < share, random.choice(4), t % 255)
            for i, t in truths.items()
        }
        models[name] = write_masks(folder / "masks" / name, noisy)
    truth = write_masks(folder / "masks/truth", truths)
    mine = {"mine": {"base": "per-image", "absent": 1, "background": "exclude"}}
    ioulab.evaluate(truth, models, classes=4, ignore=255, out=folder / "out", conventions=mine)
    shutil.rmtree(folder / "masks")
    return folder / "out"


@pytest.fixture(scope="module")
def explainer(results):
    """Shared, since it remembers the thousands of scores that a search computes."""
    return open_results(results)


@pytest.mark.parametrize(
    ("text", "value", "step"),
    [("0.887", 0.887, 1e-3), ("88.7", 0.887, 1e-3), (" 88,70 %", 0.887, 1e-4), (".5", 0.5, 0.1),
     ("0.9%", 0.009, 1e-3), ("77", 0.77, 0.01), ("1.0", 1, 0.1), ("-0.25", -0.25, 0.01)],
)  # fmt: skip
def test_a_number_carries_its_precision(text, value, step):
    reported = Reported.parse(text)
    assert (reported.value, reported.step) == pytest.approx((value, step))
    assert reported.fits(value - step / 2)
    assert not reported.fits(value + step * 0.51)


@pytest.mark.parametrize("text", ["", ".", "davis", "nan", "0.5.1", "1e9"])
def test_what_is_no_score_is_refused(text):
    with pytest.raises(InputError, match="is not a score"):
        Reported.parse(text)


@pytest.mark.parametrize("text", ["101", "3.7mm"])
def test_a_distance_is_refused_where_there_are_only_fractions(results, text):
    with pytest.raises(InputError, match="is not a score"):
        open_results(results).search(text)


def test_a_named_score_is_found_and_the_effort_is_told(results):
    score = open_results(results).scores["poor"]["mine"]
    output = command("explain", results, f"{100 * score:.4f}")
    assert output.startswith("poor:")
    assert f"{score:.6f}  mine" in output
    assert "combinations of axes" in output
    assert "for good." in output


def test_an_unnamed_score_is_traced_to_its_axes(explainer):
    space, changes = explainer.spaces["poor"], {"order": "group", "void_truth": "background"}
    score = space.score({**space.named["dataset"], **changes})
    found = explainer.search(f"{score:.7f}")["poor"]
    assert not found.named
    assert [variation.changes for variation in found.variations] == [changes]
    assert found.variations_tried > 1000
    assert found.by_chance < 0.01 < explainer.search(f"{score:.2f}")["poor"].by_chance


def test_a_second_models_number_removes_coincidences(explainer):
    numbers = {model: f"{scores['mine']:.2f}" for model, scores in explainer.scores.items()}
    alone = explainer.search(numbers["good"])["good"]
    together = explainer.search_together(numbers)
    fits_both = {
        name
        for name in alone.named
        if abs(explainer.scores["poor"][name] - float(numbers["poor"])) <= 0.005
    }
    assert "mine" in fits_both < set(alone.named)
    for model, found in together.items():
        assert found.named == {name: explainer.scores[model][name] for name in fits_both}
        assert len(found.variations) < len(alone.variations)
        assert found.by_chance < alone.by_chance


def test_unnamed_axes_are_found_for_several_models_at_once(explainer):
    changes = {"order": "group", "void_truth": "background"}
    scores = {
        model: space.score({**space.named["dataset"], **changes})
        for model, space in explainer.spaces.items()
    }
    numbers = {"poor": f"{scores['poor']:.4%}", "good": f"{scores['good']:.6f}"}
    row = f"{scores['poor']:.6f}  {scores['good']:.6f}  {{base: dataset, order: group, void_truth: "
    assert row in explainer.describe(numbers)[1]


def test_numbers_of_two_different_conventions_fit_none_together(results, tmp_path):
    saved = shutil.copy(results / "results.json", tmp_path / "saved.json")
    scores = open_results(saved).scores
    numbers = [f"good={scores['good']['dataset']:.6f}", f"poor={scores['poor']['per-image']:.6f}"]
    for number in numbers:
        assert "is its score under" in command("explain", saved, number)
    answers = json.loads(command("explain", saved, *numbers, "--json", status=1))["models"]
    assert answers["good"]["named"] == {}
    assert list(answers["good"]["nearest"]) == list(answers["poor"]["nearest"]) != []


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("good=0.5 0.4", "names no model"),
        ("0.5 0.4", "MODEL=NUMBER"),
        ("0.5 0.4 0.3", "MODEL=NUMBER"),
        ("good=0.5 good=0.4", "has two numbers"),
        ("good=0.5 epoch=3=0.4", "has no model 'epoch=3'"),
        ("good=0.5 poor=", "is not a score"),
        ("good=0.5 poor=3mm", "units: fraction"),
        ("good=0.5 --model poor", "leave --model out"),
    ],
)
def test_a_question_that_is_unclear_is_refused(results, tmp_path, question, message):
    saved = shutil.copy(results / "results.json", tmp_path / "saved.json")
    with pytest.raises(InputError, match=message):
        command("explain", saved, *question.split())


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [("3.7", "mm", 3.7), ("0.5mm", "mm", 0.5), ("3.7cm", "mm", 37), ("3px", "pixels", 3),
     ("3px", "mm", None), ("3mm", "pixels", None), ("3%", "mm", None), ("3%", "%", 3)],
)  # fmt: skip
def test_a_printed_unit_is_converted_or_rules_a_score_out(text, unit, value):
    reading = Reported.parse(text).in_unit(unit)
    assert (reading and reading.value) == pytest.approx(value)


def test_a_number_that_nothing_gives_is_a_failed_check(results):
    assert "Nearest" in command("explain", results / "results.json", "0.001234", status=1)


def test_every_walk_changes_one_axis_at_a_time_and_adds_up_to_the_gap(results):
    explainer = open_results(results, ["good"])
    scores = {name: score for name, score in explainer.scores["good"].items() if score is not None}
    del scores["davis-decay"]  # a difference of two conventions, with no axes of its own
    for start in ("davis", "wang-class-qbar", "frequency-weighted"):
        for end, score in scores.items():
            steps = explainer.walk(start, end)["good"]
            assert all(len(step.changes) == 1 for step in steps)
            assert scores[start] + sum(step.difference for step in steps) == pytest.approx(score)


def test_axes_change_together_where_neither_can_alone():
    def score(axes):
        return {(0, 0): 0.25, (1, 1): 0.75}.get((axes["x"], axes["y"]), np.nan)

    space = AxisSpace({"a": {"x": 0, "y": 0}, "b": {"x": 1, "y": 1}}, score, "a")
    [step] = walk(space, "a", "b")
    assert (step.changes, step.difference, step.name) == ({"x": (0, 1), "y": (0, 1)}, 0.5, "b")


def test_the_walk_as_text_and_json(results):
    arguments = ("explain", results, "dataset", "foreground-per-image", "--model", "good")
    assert "order: dataset -> image  = per-image" in command(*arguments)
    steps = json.loads(command(*arguments, "--json"))["models"]["good"]["steps"]
    assert [step["name"] for step in steps] == ["per-image", "foreground-per-image"]


def test_results_without_their_counts_still_explain_named_scores(results, tmp_path):
    explainer = open_results(shutil.copy(results / "results.json", tmp_path / "saved.json"))
    assert "only the named" in explainer.caveat
    assert [path.name for path in tmp_path.iterdir()] == ["saved.json"]
    number = f"{explainer.scores['good']['davis']:.5f}"
    assert "davis" in explainer.search(number)["good"].named
    assert explainer.walk("dataset", "davis")["good"][-1].name == "davis"
    assert "davis" in explainer.describe({"good": number})[1]


def test_bad_requests_name_their_cause(results, tmp_path):
    explainer = open_results(results)
    with pytest.raises(InputError, match="try per-image"):
        explainer.walk("dataset", "perimage")
    with pytest.raises(InputError, match="--boundary"):
        explainer.walk("dataset", "boundary")
    with pytest.raises(InputError, match="good, poor"):
        open_results(results, ["best"])
    with pytest.raises(InputError, match="does not exist"):
        open_results(tmp_path)
    for text in ("", "[1]", '{"format": 1, "models": {"m": {}}}'):
        (tmp_path / "results.json").write_text(text)
        with pytest.raises(InputError, match="does not hold"):
            open_results(tmp_path)


def test_the_listing_has_each_conventions_formula_axes_and_tool():
    listing = json.loads(run_ioulab("conventions", "--json").stdout)["conventions"]
    assert list(listing)[: len(PRESETS)] == list(PRESETS)
    assert {"coco-ap", "lvis-ap", "pq-things"} <= set(listing)
    assert listing["davis"]["axes"]["samples"] == "inner"
    text = command("conventions")
    assert "as dataset, but order: image" in text
    assert "matches: mmsegmentation 1.2.2" in text
    assert "pycocotools" in command("conventions", "voc", "coco-ap")
    assert "pq-things" in command("conventions", "--task", "panoptic")
    with pytest.raises(InputError, match="try mmseg"):
        command("conventions", "mseg")
