"""`detection.presets` leaves presets out, and changes nothing in those that stay."""

import pytest

import ioulab
from tests.detection.scenes import random_scene, score_coco


@pytest.mark.parametrize(
    ("presets", "names"),
    [
        ("voc2012-ap", {"voc2012-ap"}),
        (["coco-ar1*", "object-iou"], {"coco-ar1", "coco-ar10", "coco-ar100", "object-iou"}),
    ],
)
def test_the_chosen_presets_keep_their_scores_and_intervals(tmp_path, presets, names):
    scene, custom = random_scene(0), {"conventions": {"mine": {"base": "coco-ap-giou"}}}
    settings = {"out": tmp_path / "out", "uncertainty": {"resamples": 20}}
    whole = score_coco(tmp_path, *scene, detection=custom, **settings).model
    some = score_coco(tmp_path, *scene, detection=custom | {"presets": presets}, **settings).model
    assert set(some["scores"]) == names | {"coco-ap", "coco-ap50", "mine"}
    for part in ("scores", "intervals", "per_class"):
        assert some[part] == {name: whole[part][name] for name in some[part]}
    assert some["details"]["confusion"] == whole["details"]["confusion"]


def test_a_name_that_is_no_preset_is_refused(tmp_path):
    with pytest.raises(ioulab.InputError, match=r"(?s)'coco-ap55' is not a preset.*coco-ap75"):
        score_coco(tmp_path, *random_scene(0), detection={"presets": "coco-ap55"})
