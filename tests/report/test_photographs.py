"""Pictures over photographs, in the report and from `ioulab show`."""

import base64
import io
import re

import nibabel
import numpy as np
import pytest
from PIL import Image

import ioulab
from ioulab.api.show import show_sample
from ioulab.measures.error_causes import CauseRule
from ioulab.readers.files import one_file
from ioulab.readers.photographs import find_photographs, read_photograph
from ioulab.report.pictures.label_maps import Focus
from ioulab.report.pictures.objects import OUTCOME_COLOURS
from ioulab.report.pictures.picture import ERROR_COLOURS
from ioulab.report.pictures.scans import upright
from tests.detection.scenes import one_image, result, rle, score_coco, write
from tests.report.scenes import label_space, picture_of
from tests.support import run_ioulab, write_masks

QUICK = {"uncertainty": {"resamples": 0}}
RED, GREEN = (200, 0, 0), (0, 200, 0)
# Where the panes of a sheet start.
LEFT, TOP, GAP = 8, 48, 8


def halves(width, height):
    """Red on the left and green on the right."""
    image = Image.new("RGB", (width, height), RED)
    image.paste(GREEN, (width // 2, 0, width, height))
    return image


def panes(path, size, count):
    (width, height), pixels = size, np.array(Image.open(path), int)
    starts = (LEFT + at * (max(width, 280) + GAP) for at in range(count))
    return [pixels[TOP : TOP + height, start : start + width] for start in starts]


def where(pixels, colour):
    """The top, bottom, left and right of the pixels of a colour."""
    rows, columns = np.nonzero((pixels == colour).all(-1))
    return [rows.min(), rows.max(), columns.min(), columns.max()]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Four samples: with a photograph at half size, with none, a damaged one, and a misfit."""
    folder = tmp_path_factory.mktemp("saved")
    truth = np.zeros((400, 600), np.uint8)
    truth[100:200, 100:200] = 1
    for side, mask in {"truth": truth, "net": np.roll(truth, 50, 1)}.items():
        write_masks(folder / side, {f"city/{name}": mask for name in ("a", "bare", "cut", "odd")})
    (folder / "photos").mkdir()
    halves(300, 200).save(folder / "photos/a.png")
    halves(200, 200).save(folder / "photos/odd.jpg")
    (folder / "photos/cut.jpg").write_bytes((folder / "photos/odd.jpg").read_bytes()[:300])
    settings = {"classes": 2, "images": folder / "photos", "out": folder / "out", **QUICK}
    return ioulab.evaluate(folder / "truth", folder / "net", **settings)


def test_the_report_holds_each_photograph_once_and_says_what_is_wrong_with_the_others(saved):
    page = (saved.folder / "report.html").read_text()
    (encoded,) = re.findall(r"data:image/jpeg;base64,([^)]+)", page)
    photograph = Image.open(io.BytesIO(base64.b64decode(encoded)))
    assert photograph.getpixel((10, 10)) == pytest.approx(RED, abs=4)
    assert "The photograph cut.jpg is not a readable photograph" in page
    assert "odd.jpg has the size 200 × 200, which does not fit its sample's 400 × 600" in page
    assert "1 of 4 samples have no photograph" in saved.warnings[0]
    assert page.count('class="sample"') == 4


def test_show_draws_masks_and_contours_over_the_photograph_at_full_size(saved, tmp_path):
    done = run_ioulab("show", saved.folder, "a.png", "--out", tmp_path / "a.png")
    truth, prediction, errors = panes(tmp_path / "a.png", (600, 400), 3)
    colour = saved.document["classes"]["colours"][1]
    assert [tuple(truth[300, x]) for x in (50, 550)] == [RED, GREEN]
    assert (where(truth, colour), where(prediction, colour)) == (
        [100, 199, 100, 199],
        [100, 199, 150, 249],
    )
    assert tuple(truth[150, 150]) not in (RED, tuple(colour))
    assert errors[150, 120] == pytest.approx(ERROR_COLOURS["missed"], abs=25)
    assert errors[150, 220] == pytest.approx(ERROR_COLOURS["false"], abs=25)
    assert done.stderr == ""


def test_show_says_when_it_has_no_photograph(saved, tmp_path):
    (warning,) = show_sample(saved.folder, "city/bare", tmp_path / "bare.png")
    assert "has no photograph named like city/bare" in warning
    assert where(panes(tmp_path / "bare.png", (600, 400), 3)[2], ERROR_COLOURS["missed"]) == [
        100,
        199,
        100,
        149,
    ]


@pytest.mark.parametrize(
    ("sample", "name", "options", "message"),
    [
        ("city/bar", "a.png", {}, "has no sample 'city/bar'.*\n.*city/bare"),
        ("a", "a.jpg", {}, "not named as a PNG"),
        ("a", "a.png", {"models": ["other"]}, "has no model 'other'"),
        ("a", "a.png", {"depth": 1}, "is for volumes"),
        ("a", "a.png", {"images": "nowhere"}, "does not exist"),
    ],
)
def test_show_refuses_what_it_cannot_draw(saved, tmp_path, sample, name, options, message):
    with pytest.raises(ioulab.InputError, match=message):
        show_sample(saved.folder, sample, tmp_path / name, **options)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("task", ["boxes", "instances"])
def test_objects_are_drawn_where_they_are_in_the_colour_of_their_outcome(tmp_path, task):
    def shaped(x, y, width, height):
        mask = np.zeros((300, 400), bool)
        mask[y : y + height, x : x + width] = True
        return {"bbox": [x, y, width, height], "segmentation": rle(mask)}

    truth = one_image(shaped(20, 60, 100, 50), shaped(200, 150, 150, 100))
    truth["images"] = [{"id": 1, "height": 300, "width": 400, "file_name": "street.jpg"}]
    found = [
        result(score=0.8, **shaped(20, 60, 100, 50)),
        result(score=0.3, **shaped(30, 200, 200, 80)),
    ]
    halves(400, 300).save(tmp_path / "street.png")
    out = tmp_path / "out"
    score_coco(tmp_path, truth, found, task, out=out)
    options = {"images": str(tmp_path / "street.png")}
    show_sample(out, "street", tmp_path / "best.png", **options)
    show_sample(out, "street", tmp_path / "all.png", min_score=0, **options)
    true, at_best = panes(tmp_path / "best.png", (400, 300), 2)
    every = panes(tmp_path / "all.png", (400, 300), 2)[1]
    # Names stand above their objects, so the top is left out.
    assert where(true, OUTCOME_COLOURS["matched"])[1:] == pytest.approx([110, 20, 120], abs=1)
    assert where(true, OUTCOME_COLOURS["missed"])[1:] == pytest.approx([250, 200, 350], abs=1)
    assert where(every, OUTCOME_COLOURS["false"])[1:] == pytest.approx([280, 30, 230], abs=1)
    assert (at_best[200:280, 30:190] == RED).all()


def test_relative_boxes_take_the_size_of_their_photograph(tmp_path):
    truth = write(tmp_path / "truth", {"a.txt": "0 0.25 0.5 0.3 0.4"})
    found = write(tmp_path / "found", {"a.txt": "0 0.25 0.5 0.3 0.4 0.9"})
    halves(400, 200).save(tmp_path / "a.png")
    settings = {"detection": {"box_format": "yolo", "score_column": "last"}, **QUICK}
    ioulab.evaluate(
        truth, found, task="boxes", images=tmp_path / "a.png", out=tmp_path / "out", **settings
    )
    show_sample(tmp_path / "out", "a", tmp_path / "shown.png")
    pane = panes(tmp_path / "shown.png", (400, 200), 1)[0]
    assert where(pane, OUTCOME_COLOURS["matched"])[1:] == [140, 40, 160]


@pytest.mark.parametrize("task", ["semantic", "instances"])
def test_a_scan_lies_under_its_mask_however_either_is_stored(tmp_path, task):
    """The scan is bright just where the truth is, and its file runs the other way on two axes."""
    truth = np.zeros((40, 50, 6), np.uint8)
    truth[5:15, 10:30, 4] = 1
    flipped = np.array([[-1, 0, 0, 39], [0, 1, 0, 0], [0, 0, -1, 5], [0, 0, 0, 1]])
    volumes = {
        "truth/liver_1": (truth, np.eye(4)),
        "net/liver_1": (0 * truth, np.eye(4)),
        "scans/liver_1_0000": ((truth.astype(np.int16) * 900 - 500)[::-1, :, ::-1], flipped),
        "scans/liver_2_0000": (truth, np.eye(4)),
    }
    for name, content in volumes.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        nibabel.save(nibabel.Nifti1Image(*content), tmp_path / f"{name}.nii.gz")
    settings = {"task": task, "images": tmp_path / "scans", "out": tmp_path / "out", **QUICK}
    ioulab.evaluate(tmp_path / "truth", tmp_path / "net", binary=True, **settings)
    assert show_sample(tmp_path / "out", "liver_1", tmp_path / "worst.png") == []
    # A label map is turned so that the front is at the top, and the patient's right on the left.
    expected = truth[::-1, ::-1, 4].T if task == "semantic" else truth[..., 4]
    true, predicted = panes(tmp_path / "worst.png", expected.shape[::-1], 2)
    assert ((predicted == 255).all(-1) == expected).all()
    assert ((true != predicted).any(-1) == expected).all()
    show_sample(tmp_path / "out", "liver_1", tmp_path / "other.png", depth=1)
    assert not panes(tmp_path / "other.png", expected.shape[::-1], 1)[0].any()
    with pytest.raises(ioulab.InputError, match="from 0 to 5"):
        show_sample(tmp_path / "out", "liver_1", tmp_path / "other.png", depth=6)


@pytest.mark.parametrize(
    ("sample", "photograph"),
    [
        ("ulm/ulm_1_gtFine_labelIds", "ulm/ulm_1_leftImg8bit.png"),
        ("case_mask", "Case.JPG"),
        ("12_mask", "12_sat.jpg"),
        ("bear/00001", "JPEGImages/bear/00001.jpg"),
    ],
)
def test_photographs_pair_as_datasets_name_them(tmp_path, sample, photograph):
    write(
        tmp_path, {photograph: b"", "notes.txt": b"", "zebra" + photograph.replace("/", "_"): b""}
    )
    assert find_photographs(str(tmp_path), [sample])[sample].name == photograph


@pytest.mark.parametrize(("shape", "corner"), [((20, 40), RED), ((40, 20), GREEN)])
def test_a_photograph_is_turned_if_that_fits_its_mask(tmp_path, shape, corner):
    exif = Image.Exif()
    exif[0x0112] = 8  # to be turned anticlockwise
    halves(40, 20).save(tmp_path / "a.jpg", exif=exif, quality=100)
    image = read_photograph(
        one_file(tmp_path / "a.jpg"), shape, list(map(range, shape)), shape[::-1]
    )
    assert image.getpixel((2, 2)) == pytest.approx(corner, abs=4)


def test_a_picture_of_one_cause_or_class_looks_at_its_largest_error():
    truth = np.zeros((600, 600), int)
    truth[20:120, 20:120], truth[500:530, 500:530] = 1, 2
    guess = np.where(truth == 2, 0, np.roll(truth == 1, 3, 1))
    space = label_space(["background", "cat", "dog"])
    rule = CauseRule.of(space, np.bincount(truth.ravel()), 0.01)
    pictures = [
        picture_of(truth, guess, space, rule, f) for f in (Focus(cause="boundary"), Focus(2))
    ]
    assert [list(dict(p.legends["errors"])) for p in pictures] == [["boundary"], ["missed"]]
    assert [str(picture.view) for picture in pictures] == ["[0:270, 0:270]", "[330:600, 330:600]"]


def test_thick_slices_keep_their_proportions_with_the_head_at_the_top():
    truth = np.zeros((2, 40, 10), int)
    truth[:, :, -1] = 1
    picture = upright(
        picture_of(truth, truth, label_space(2)), np.diag([1, 1, 4.0]), stretches=True
    )
    assert picture.size == (40, 40)
    assert where(np.array(picture.flattened("errors"))[..., :3], ERROR_COLOURS["right"]) == [
        0,
        3,
        0,
        39,
    ]
