"""Open Images' groups, image-level labels and hierarchy, on boxes that can be followed by eye."""

import pytest

from ioulab.errors import InputError
from tests.detection.scenes import Outcome, write

TRUTH = "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n"
FOUND = "ImageID,LabelName,XMin,XMax,YMin,YMax,Score\n"
LABELS = "ImageID,Source,LabelName,Confidence\n"
ANIMALS = {"LabelName": "animal", "Subcategory": [{"LabelName": "cat"}, {"LabelName": "dog"}]}
HIERARCHY = {"LabelName": "entity", "Subcategory": [ANIMALS]}


def score(folder, truth, found, labels="a,verification,cat,1\n", hierarchy=None, **settings):
    detection = {"image_labels": str(write(folder / "labels.csv", LABELS + labels))}
    if hierarchy:
        detection["hierarchy"] = str(write(folder / "hierarchy.json", hierarchy))
    sides = folder / "truth.csv", folder / "found.csv"
    for path, text in zip(sides, (TRUTH + truth, FOUND + found), strict=True):
        if not path.exists():
            path.write_text(text)
    return Outcome(*sides, detection=detection, **settings)


def test_a_group_is_one_object_that_its_best_spare_detection_finds(tmp_path):
    truth = "a,cat,0,.5,0,.5,1\na,cat,.1,.2,.1,.2,0\na,cat,.8,.9,.8,.9,0\n"
    found = "a,cat,.1,.2,.1,.2,.9\na,cat,.1,.2,.1,.2,.8\na,cat,.3,.4,.3,.4,.7\n"
    outcome = score(tmp_path, truth, found, errors=True)
    assert outcome.document["headline"] == "open-images-ap"
    assert outcome["open-images-ap"] == pytest.approx(2 / 3)
    assert outcome["open-images-v2-ap"] == pytest.approx(1 / 2)


def test_a_class_is_judged_only_where_it_was_looked_for_and_new_labels_are_noticed(tmp_path):
    truth = "a,cat,0,.5,0,.5,0\nb,dog,0,.5,0,.5,0\n"
    found = "a,cat,0,.5,0,.5,.5\nb,cat,0,.5,0,.5,.9\n"
    for looked_for, expected in (
        ("a,v,cat,1\n", 1),
        ("b,v,cat,0\n", 1 / 2),
        ("b,v,animal,0\n", 1 / 2),
    ):
        outcome = score(tmp_path, truth, found, looked_for, HIERARCHY, out=tmp_path / "out")
        assert outcome.per_class("open-images-ap") == {"cat": expected, "dog": 0, "animal": 0}


def test_boxes_that_are_expanded_already_are_not_expanded_again(tmp_path):
    truth, found = "a,cat,0,.5,0,.5,0\na,animal,0,.5,0,.5,0\n", "a,animal,0,.5,0,.5,1\n"
    with pytest.raises(InputError, match="leave out 'hierarchy'"):
        score(tmp_path, truth, found, hierarchy=HIERARCHY)
    assert score(tmp_path, truth, found).per_class("open-images-ap")["animal"] == 1


def test_labels_may_differ_in_case_and_name_classes_that_have_no_boxes(tmp_path):
    truth, found = "a,cat,0,.5,0,.5,0\n", "a,cat,0,.5,0,.5,.5\nb,cat,0,.5,0,.5,.9\n"
    outcome = score(tmp_path, truth, found, "a,v,sunset,1\nb,v,Cat,0\n", classes=["cat"])
    assert outcome.per_class("open-images-ap") == {"cat": 1 / 2}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": "a,machine,cat,0.8\n"}, "line 2.*Confidence"),
        ({"labels": "z,verification,cat,1\n"}, "names no image"),
        ({"hierarchy": ANIMALS | {"Subcategory": [{"LabelName": "dog"}]}}, "lacks classes.*cat"),
        ({"labels": "a,verification,/m/01yrx,1\n"}, "names no class"),
        ({"labels": "a,verification,cat,1\na,verification,,1\n"}, "line 3.*blank"),
        ({"hierarchy": {"cat": "animal"}}, "not a hierarchy"),
    ],
)
def test_files_that_do_not_fit_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        score(tmp_path, "a,cat,0,.5,0,.5,0\n", "a,cat,0,.5,0,.5,1\n", **changes)
