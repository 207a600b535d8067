import csv
import pickle

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from ioulab.config.classes import CLASS_PRESETS, ClassSettings
from ioulab.counting.runs import COLOUR_BASE, NO_PREDICTION
from ioulab.errors import InputError
from ioulab.labels.presets import PRESETS
from ioulab.labels.space import STRAY, VOID, ClassTable, build_label_space, describe_raw


def space_of(truth=(), prediction=(), table=None, overlaps=(False, False), **settings):
    return build_label_space(
        ClassSettings(**settings),
        table=table,
        truth_values=truth,
        prediction_values=prediction,
        truth_overlaps=overlaps[0],
        prediction_overlaps=overlaps[1],
    )


def rgb(*colours):
    return [COLOUR_BASE + colour for colour in colours]


def test_values_are_classes_void_or_strays():
    space = space_of(classes=3, ignore=[255, -100])
    raw = [0, 2, 3, 255, -100, -1, 70000, NO_PREDICTION]
    for side in (space.truth, space.prediction, pickle.loads(pickle.dumps(space)).truth):
        assert side.classes(raw).tolist() == [0, 2, STRAY, VOID, VOID, STRAY, STRAY, VOID]
        assert side.classes(raw[:4]).dtype == side.classes(raw).dtype == np.int32
        assert np.flatnonzero(side.undeclared(raw)).tolist() == [2, 5, 6]


@pytest.mark.parametrize("ignore", [1, "1", "Cat", np.uint8(1)])
def test_an_ignored_class_is_void_in_the_truth_but_can_still_be_predicted(ignore):
    space = space_of(classes=["sky", "cat", "dog"], ignore=ignore)
    assert space.truth.classes([0, 1, 2]).tolist() == [0, VOID, 2]
    assert space.prediction.classes([0, 1, 2]).tolist() == [0, 1, 2]
    assert (space.ignored, space.excluded) == ({1}, set())


def test_binary_takes_any_encoding():
    raw = [0, 1, 255, 65535, *rgb(0, 0xFFFFFF, 0x800000)]
    assert space_of(raw, binary=True).truth.classes(raw).tolist() == [0, 1, 1, 1, 0, 1, 1]


def test_a_binary_prediction_of_255_is_void_only_beside_another_foreground():
    white = space_of([0, 1, 255], [0, 255], binary=True, ignore=255)
    assert (white.truth.classes(255), white.prediction.classes(255), white.warnings) == (
        VOID,
        1,
        (),
    )
    copy = space_of([0, 1, 255], [0, 1, 255], binary=True, ignore=255)
    assert copy.prediction.classes(255) == VOID
    assert "read as void" in copy.warnings[0]


def test_a_map_changes_only_what_it_names_and_comes_before_ignore():
    space = space_of(
        classes=["a", "b"], ignore=[255, 9], truth_map={"255": 1, 7: "B", 8: None, 6: 9}
    )
    assert space.truth.classes([0, 1, 255, 7, 8, 6, 5]).tolist() == [0, 1, 1, 1, VOID, VOID, STRAY]
    assert space.prediction.classes([255, 7]).tolist() == [VOID, STRAY]


def test_cityscapes_in_either_id_space_on_either_side():
    label_ids, train_ids, classes = (
        [7, 23, 33, 0, 29],
        [0, 10, 18, 255, 255],
        [0, 10, 18, VOID, VOID],
    )
    space = space_of(classes="cityscapes", prediction_map="train-ids")
    other = space_of(classes="Cityscapes-train-ids", prediction_map="label-ids")
    for side, raw in [
        (space.truth, label_ids),
        (space.prediction, train_ids),
        (other.truth, train_ids),
        (other.prediction, label_ids),
    ]:
        assert side.classes(raw).tolist() == classes
    assert space.truth.undeclared([34, 255]).all()
    assert [space.names[c] for c in space.categories["human"]] == ["person", "rider"]
    assert space_of(classes="cityscapes", exclude=23).excluded == {space.names.index("sky")}


@pytest.mark.parametrize(("preset", "count"), [("ade20k", 150), ("loveda", 7)])
def test_presets_that_count_from_one(preset, count):
    space = space_of(classes=preset, truth_map="reduce-zero", prediction_map="train-ids")
    for truth in (space.truth, space_of(classes=preset).truth):
        assert truth.classes([0, 1, count, count + 1]).tolist() == [VOID, 0, count - 1, STRAY]
    assert space.prediction.classes([0, count - 1, count]).tolist() == [0, count - 1, STRAY]
    assert "train ids" in space_of([1, count], [0, count - 1], classes=preset).warnings[0]
    assert not space_of([0, 1], [1, 2], classes=preset).warnings


@pytest.mark.parametrize("preset", CLASS_PRESETS)
def test_a_preset_reads_its_own_colours(preset):
    space = space_of(classes=preset)
    raw = rgb(*(r << 16 | g << 8 | b for r, g, b in space.colours))
    own = {value: c for c, value in enumerate(raw) if raw.count(value) == 1}
    assert space_of(list(own), classes=preset).truth.classes(list(own)).tolist() == [*own.values()]
    assert len(own) == len(raw) - 2 * (preset == "ade20k")
    assert not space.warnings


def test_a_colour_that_two_classes_share_must_be_mapped():
    raw = rgb(0x8C8C8C, 0xB47878)
    with pytest.raises(InputError, match="both road and skyscraper"):
        space_of(raw, classes="ade20k")
    mapped = space_of(raw, classes="ade20k", truth_map={"#8c8c8c": "road"})
    assert mapped.truth.classes(raw).tolist() == [6, 1]


def test_preset_names_and_colours_agree_with_the_real_files(data):
    with (data / "formats/ade20k/objectInfo150.csv").open() as file:
        synonyms = [row["Name"] for row in csv.DictReader(file)]
    for name, official in zip(PRESETS["ade20k"].table.names, synonyms, strict=True):
        assert name.replace(" ", ";") in official
    masks = map(Image.open, sorted((data / "formats/voc_palette").rglob("*.png")))
    palette = np.reshape(next(mask for mask in masks if mask.mode == "P").getpalette(), (-1, 3))
    assert list(map(tuple, palette[:21])) == list(space_of(classes="voc").colours)
    assert tuple(palette[255]) in PRESETS["voc"].void_colours


def test_a_side_holds_either_colours_or_values_saved_as_grey():
    colours, greys = rgb(0, 0x800000, 0x808080), rgb(0, 0x010101, 0x0B0B0B)
    space = space_of(colours, greys, classes="camvid")
    assert space.truth.classes(colours).tolist() == [VOID, 1, 0]
    assert space.prediction.classes(greys).tolist() == [0, 1, VOID]
    assert space.truth.undeclared(rgb(0x010101, 0x123456)).all()
    assert describe_raw(COLOUR_BASE + 0x123456) == "RGB(18, 52, 86)"


def test_colours_in_maps_and_ignore():
    raw = rgb(0, 0xFF0000, 0x00FF00)
    space = space_of(raw, classes=2, ignore="#00ff00", truth_map={"#FF0000": 1})
    assert space.truth.classes(raw).tolist() == [0, 1, VOID]


def test_rows_of_one_name_are_one_class():
    table = ClassTable(
        ["road", "car", "road", "Void"], [10, 20, 30, 0], [(c, 0, 0) for c in range(4)]
    )
    space = space_of(table=table)
    assert space.truth.classes([10, 20, 30, 0]).tolist() == [0, 1, 0, 2]
    assert space.colours == ((0, 0, 0), (1, 0, 0), (3, 0, 0))
    assert "--ignore Void" in space.warnings[0]
    voided = space_of(table=table, ignore=["void", 30])
    assert voided.truth.classes([10, 30, 0, *rgb(0x030000)]).tolist() == [0, VOID, VOID, VOID]
    assert (voided.ignored, voided.warnings) == ({2}, ())


def test_the_digest_follows_the_rule_and_not_the_values_seen():
    digest = space_of([0], classes=3).truth.digest
    assert space_of([0, 1, 2], classes=["a", "b", "c"], exclude=0).truth.digest == digest
    assert space_of([0], classes=3, ignore=2).truth.digest != digest


@pytest.mark.parametrize(
    ("truth", "count", "assumed", "white"),
    [
        ([0, 255], 2, "binary", 1),
        ([0, 3, 20, 255], 21, "255 is void", VOID),
        ([0], 2, "2 classes", STRAY),
    ],
)
def test_classes_are_inferred_aloud(truth, count, assumed, white):
    space = space_of(truth, [0, 99])
    assert (len(space.names), space.truth.classes(255)) == (count, white)
    assert assumed in space.warnings[0]


@pytest.mark.parametrize("truth", [[0, 128, 255], [0, 26001], [-1, 0, 1], rgb(0, 0x800000)])
def test_classes_are_asked_for_where_values_are_no_indices(truth):
    with pytest.raises(InputError, match="--classes"):
        space_of(truth)


def test_overlapping_channels():
    space = space_of([0, 5], [0, 9, NO_PREDICTION], overlaps=(True, True))
    assert len(space.names) == 3
    assert space.truth.holds(np.array([0, 1, 4, 5]), np.array([False, True, True])).tolist() == [
        0,
        0,
        1,
        1,
    ]
    assert space.prediction.undeclared([0, 7, 9, NO_PREDICTION]).tolist() == [0, 0, 1, 0]


def test_values_mapped_to_several_classes_must_all_be_named():
    regions = {0: [], 2: ["whole"], 1: ["whole", "core"]}
    space = space_of(
        classes=["whole", "core"], truth_map=regions, ignore=255, overlaps=(False, True)
    )
    raw = np.array([0, 1, 2, 3, 255])
    assert space.truth.holds(raw, np.array([True, False])).tolist() == [0, 1, 1, 0, 0]
    assert space.truth.undeclared(raw).tolist() == [0, 0, 0, 1, 0]
    assert (space.truth.classes(255), space.warnings) == (VOID, ())
    assert "truth_map" in space_of([0], [0], classes=2, overlaps=(False, True)).warnings[0]


def test_every_wrong_setting_is_listed_at_once():
    with pytest.raises(InputError) as error:
        space_of(
            classes=["a", "b", "c"], binary=True, ignore="x", exclude=7, regions={"r": ["y"]},
            categories={"p": ["a"], "q": ["a", "b"]}, truth_map={"k": "z"},
            class_weights=[1],
        )  # fmt: skip
    subjects = {problem.subject for problem in error.value.problems}
    assert subjects == {
        "binary",
        "ignore",
        "exclude",
        "regions.r",
        "categories",
        "truth_map",
        "class_weights",
    }


@pytest.mark.parametrize(
    "settings",
    [
        {"classes": 0},
        {"classes": 10**9},
        {"classes": "cityscape"},
        {"classes": True},
        {"classes": 2.5},
        {"ignore": 2**40},
        {"ignore": True},
        {"truth_map": "trainids"},
    ],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        ClassSettings(**settings)


def test_settings_survive_being_written_as_json():
    settings = ClassSettings(
        classes="tables/classes.csv", ignore=255, truth_map=["reduce-zero", {1: None, 2: [0]}]
    )
    assert settings.class_file.endswith("/tables/classes.csv")
    assert ClassSettings.model_validate_json(settings.model_dump_json()) == settings


def test_a_space_pickled_before_tables_had_further_fields_still_works():
    space = space_of(table=ClassTable(["cat", "background"], [3, 4]))
    stored = vars(space.index.classes.table)
    for key in stored.keys() - {"names", "ids", "colours"}:
        del stored[key]
    restored = pickle.loads(pickle.dumps(space))
    assert (restored.background, restored.truth.classes([3, 4]).tolist()) == (1, [0, 1])
