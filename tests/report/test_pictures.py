import base64
import io
import re
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ioulab.config.classes import ClassSettings
from ioulab.labels.space import build_label_space
from ioulab.report.files import render_files
from ioulab.report.heat_map import shade_colour
from ioulab.report.line_chart import Line, line_chart
from ioulab.report.pictures.picture import ERROR_COLOURS, INK
from ioulab.report.style import SERIES_COLOURS, Axis
from tests.report.scenes import label_space, mosaic, picture_of

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
PALETTES = {
    "series": [tuple(bytes.fromhex(colour[1:])) for colour in (*SERIES_COLOURS, "#ffffff")],
    "errors": [ERROR_COLOURS[kind] for kind in ["right", *list(ERROR_COLOURS)[3:]]],
    "heat": [shade_colour(shade) for shade in (-1, -0.4, 0, 0.4, 1)],
}


def closest_pair(colours, vision):
    """The least CIELAB distance between two of the colours, as that kind of eye sees them."""
    encoded = np.array(colours) / 255
    linear = np.where(encoded < 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    seen = (linear @ np.transpose(VISION[vision])).clip(0, 1)
    lab = cv2.cvtColor(seen[None].astype(np.float32), cv2.COLOR_LRGB2Lab)[0]
    return min(np.linalg.norm(a - b) for a, b in combinations(lab, 2))


def pixels(url):
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB"))


def overlay_of(truth, prediction, space):
    return picture_of(truth, prediction, space).embedded()


@pytest.mark.parametrize("vision", VISION)
@pytest.mark.parametrize("palette", PALETTES)
def test_colours_stay_apart_for_the_colour_blind(palette, vision):
    assert closest_pair(PALETTES[palette], vision) > 18


def test_the_simulation_confuses_red_and_green():
    red_and_green = [(214, 39, 40), (44, 160, 44)]
    assert closest_pair(red_and_green, "deuteranopia") < 18 < closest_pair(red_and_green, "normal")


def test_each_kind_of_error_has_its_colour():
    space = label_space(["background", "cat", "dog"], ignore=255)
    overlay = overlay_of([[0, 1, 1, 0, 1, 255]], [[0, 1, 0, 2, 2, 1]], space)
    kinds = ["background", "right", "missed", "false", "confusion", "void"]
    assert pixels(overlay.panes["errors"]).tolist() == [
        [list(ERROR_COLOURS[kind]) for kind in kinds]
    ]
    legend = dict(overlay.legends["prediction"], background=INK)
    expected = [legend[space.names[index]] for index in (0, 1, 0, 2, 2, 1)]
    np.testing.assert_array_equal(pixels(overlay.panes["prediction"]), [expected])
    assert [name for name, _ in overlay.legends["truth"]] == ["cat"]


def test_overlapping_channels_are_compared_as_sets():
    settings = ClassSettings(classes=["liver", "tumour"])
    space = build_label_space(settings, truth_overlaps=True, prediction_overlaps=True)
    overlay = overlay_of([[0b00, 0b11, 0b11, 0b00, 0b01]], [[0b00, 0b11, 0b10, 0b01, 0b10]], space)
    kinds = ["background", "right", "missed", "false", "confusion"]
    assert pixels(overlay.panes["errors"]).tolist() == [
        [list(ERROR_COLOURS[kind]) for kind in kinds]
    ]


def test_without_a_background_every_error_is_a_wrong_class():
    overlay = overlay_of([0, 1, 2], [1, 0, 2], label_space(["road", "sky", "car"]))
    assert (list(dict(overlay.legends["errors"])), overlay.size) == (["wrong class"], (3, 1))


def test_a_large_image_with_many_classes_is_shrunk_in_proportion():
    space = label_space(400)
    truth = np.full((500, 2000), 399)
    truth[:, :1000] = 7
    picture = pixels(overlay_of(truth, truth, space).panes["truth"])
    assert picture.shape == (128, 512, 3)
    assert [tuple(picture[0, x]) for x in (255, 256)] == [space.colours[7], space.colours[399]]


@pytest.mark.parametrize(("axis", "plane"), [(0, "[5, :, :]"), (2, "[:, :, 5]")])
def test_a_volume_is_shown_by_its_worst_slice(axis, plane):
    truth, prediction = np.zeros((2, 9, 20, 30), int)
    truth[2, :2], truth[5, :10] = 1, 1
    volumes = (np.moveaxis(volume, 0, axis) for volume in (truth, prediction))
    overlay = overlay_of(*volumes, label_space(2))
    assert overlay.part == plane
    assert (pixels(overlay.panes["errors"]) == ERROR_COLOURS["missed"]).all(axis=2).sum() == 10 * 30


@pytest.mark.parametrize("corner", [0, 200, 380])
def test_a_small_object_on_a_background_is_enlarged(corner):
    truth = np.zeros((400, 800), int)
    truth[corner : corner + 20, corner : corner + 20] = 1
    overlay = overlay_of(truth, np.zeros_like(truth), label_space(2))
    assert overlay.size == (160, 80)
    assert (pixels(overlay.panes["errors"]) == ERROR_COLOURS["missed"]).all(axis=2).sum() == 20 * 20
    top, bottom, left, right = map(int, re.findall(r"\d+", overlay.part))
    assert truth[top:bottom, left:right].sum() == 20 * 20


def test_pictures_that_would_swell_the_page_give_way_to_a_list():
    document, gallery = mosaic(["a", "b"], ["x", "y", "z"], resamples=0)
    heavy = {
        model: [replace(c, overlay=replace(c.overlay, photograph="A" * 1_400_000)) for c in cases]
        for model, cases in gallery.items()
    }
    page = render_files(document, gallery=heavy)["report.html"]
    assert page.count('class="sample"') == 4
    for own in document["models"].values():
        assert all(f"{sample['score']:.4f}" in page for sample in own["worst"])


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=4))
def test_an_axis_holds_its_values_and_has_a_few_distinct_ticks(values):
    axis = Axis.around(values)
    assert all(-1e-6 <= axis.fraction(value) <= 1 + 1e-6 for value in values)
    assert 2 <= len(set(axis.ticks().values())) == axis.steps + 1 <= 6


def test_a_line_chart_is_a_file_of_its_own_with_gaps_where_values_are_missing():
    line = Line("<a&b>", np.arange(5), np.array([0, 1, np.nan, 0.5, 0.5]))
    root = ElementTree.fromstring(line_chart([line], x_label="step", y_label="error"))
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    assert {"<a&b>", "step", "error"} <= set(root.itertext())
    [path] = [element.get("d") for element in root if element.get("fill") == "none"]
    assert path == "M58.0 224.0h0L142.5 14.0M311.5 119.0h0L396.0 119.0"
