"""`ioulab check` and `ioulab init`."""

import numpy as np
import pytest
import yaml

from ioulab.cli import check
from ioulab.pipeline.project import load_project
from ioulab.pipeline.run import run_pipeline
from tests.readers.support import blobs, command, picture_bytes, saved
from tests.support import run_ioulab, write_masks

LABELS = blobs((12, 16), 4)
BINARY = LABELS % 2
COLOURS = np.uint8([[0, 0, 0], [9, 0, 0], [0, 9, 0], [0, 0, 9]])


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_check_describes_warns_and_leaves_nothing(tmp_path):
    write_masks("truth", {"a": LABELS + 1, "b": LABELS + 1})
    write_masks("unet", {"a": LABELS, "b": LABELS, "c": LABELS})
    output, error = command("check", "truth", "unet", "--classes", 5)
    assert "2 .png files; size 12 × 16; values 1, 2, 3, 4" in output
    assert "off by one" in output and "have no truth" in output and not error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["truth", "unet"]


def test_check_exits_2_on_what_would_stop_a_run_even_without_predictions():
    write_masks("truth", {"a": BINARY * 255})
    done = run_ioulab("check", "truth", "--classes", 2, "--ignore", 255, status=2)
    assert "values 0, 255" in done.stdout and "map 255 to 1" in done.stderr


def test_check_pairs_every_name_but_reads_only_some(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "SAMPLES_TO_READ", 3)
    masks = {f"{n}": LABELS for n in range(10)}
    write_masks("truth", masks)
    write_masks("unet", {f"{n}_pred": mask for n, mask in masks.items() if n != "4"})
    saved(tmp_path / "unet/8_pred.png", b"damaged")
    output, error = command("check", "truth", "unet", "--classes", 4)
    assert "9 .png files, 3 of them read" in output
    assert "4.png: has no prediction" in error and "8_pred" not in error
    assert "8_pred.png: is not a PNG" in command("check", "truth", "unet", "--all")[1]


def test_check_reads_a_config_and_spares_its_output(tmp_path):
    write_masks("truth", {"a": LABELS})
    models = {"ready": "truth", "later": {"path": "absent", "command": "false"}}
    datasets = {
        n: {"truth": "truth", "classes": c, "models": models} for n, c in (("a", 4), ("b", 3))
    }
    saved(tmp_path / "c.yaml", yaml.safe_dump({"output": "out", "datasets": datasets}).encode())
    output, error = command("check", "c.yaml")
    assert output.count("not checked") == 2 and output.count("Nothing found") == 1
    assert "undeclared label values: 3" in error
    assert not (tmp_path / "out").exists()
    assert "put them in the file" in command("check", "c.yaml", "--binary")[1]


def test_check_sees_palettes_that_an_optimiser_has_reordered(tmp_path):
    saved(tmp_path / "truth/a.png", picture_bytes(LABELS, palette=COLOURS.tobytes()))
    saved(tmp_path / "truth/b.png", picture_bytes(LABELS, palette=COLOURS.tobytes()))
    assert "palettes" not in command("check", "truth", "--classes", 4)[0]
    saved(tmp_path / "truth/b.png", picture_bytes(3 - LABELS, palette=COLOURS[::-1].tobytes()))
    assert "channels: colours" in command("check", "truth", "--classes", 4)[0]


def _png(mask):
    return "a.png", picture_bytes(np.uint8(mask))


@pytest.mark.parametrize(
    ("truth", "prediction", "expected"),
    [
        (_png(LABELS), LABELS, "classes: 4"),
        (_png(BINARY * 255), BINARY, "binary: true"),
        (_png(np.where(LABELS == 3, 255, LABELS)), LABELS % 3, "ignore: [255]"),
        (_png(LABELS * 80), LABELS * 80, "classes: ioulab-classes.csv"),
        (_png(COLOURS[LABELS]), _png(COLOURS[LABELS]), "classes: ioulab-classes.csv"),
        (("a.jpg", picture_bytes(BINARY * 255, "JPEG", quality=95)), BINARY, "threshold: 127"),
        (_png(BINARY), BINARY * 0.8 + 0.1, "threshold: 0.5"),
        (_png(BINARY), BINARY * 5 - 2.5, "threshold: 0 "),
        (_png(LABELS), np.eye(4)[LABELS] / 2, "channels: argmax"),
        (
            ("a_gtFine_labelIds.png", picture_bytes(np.uint8([7, 8, 23, 26])[LABELS])),
            np.uint8([0, 1, 10, 13])[LABELS],
            "prediction_map: train-ids",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_init_writes_a_config_that_scores_a_perfect_model_1(tmp_path, truth, prediction, expected):
    saved(tmp_path / "truth" / truth[0], truth[1])
    if isinstance(prediction, tuple):
        saved(tmp_path / "unet" / prediction[0], prediction[1])
    else:
        (tmp_path / "unet").mkdir()
        np.save("unet/a.npy", prediction)
    output, error = command("init", "truth", "unet")
    assert "Next: ioulab run ioulab.yaml" in output and not error
    assert expected in (tmp_path / "ioulab.yaml").read_text()
    config = load_project("ioulab.yaml", {"uncertainty": {"resamples": 0}})
    assert run_pipeline(config).document["models"]["unet"]["scores"]["dataset"] == 1


def test_init_keeps_odd_names_and_every_commented_key_is_valid(tmp_path):
    write_masks("no", {"a": LABELS})
    write_masks("a: b #c, é", {"a": LABELS})
    command("init", "no", "007=a: b #c, é", "two\nlines=no", "--set", "uncertainty.seed=3")
    path = tmp_path / "ioulab.yaml"
    assert str(tmp_path) not in path.read_text()
    path.write_text(path.read_text().replace("\n    # ", "\n    "))
    config = load_project(path)
    paths = {name: model.path for name, model in config.datasets["no"].models.items()}
    assert paths == {"007": str(tmp_path / "a: b #c, é"), "two\nlines": str(tmp_path / "no")}
    assert (config.uncertainty.seed, config.datasets["no"].missing) == (3, "skip")


def test_init_says_what_is_left_and_replaces_nothing_unasked(tmp_path):
    write_masks("truth", {"a": LABELS, "b": LABELS})
    write_masks("unet", {"a": LABELS})
    assert "b.png: has no prediction" in command("init", "truth", "unet")[0]
    (tmp_path / "ioulab.yaml").write_text("mine")
    assert "--force" in command("init", "truth", "unet")[1]
    assert (tmp_path / "ioulab.yaml").read_text() == "mine"
    assert "ioulab run" in command("init", "truth", "unet", "--missing", "skip", "--force")[0]


def test_init_recognises_boxes(tmp_path):
    saved(tmp_path / "truth/a.txt", b"cat 0 0 10 10\n")
    saved(tmp_path / "unet/a.txt", b"cat 0.9 0 0 10 10\n")
    output, _ = command("init", "truth", "unet", "--box-format", "xyxy")
    assert "task: boxes" in (tmp_path / "ioulab.yaml").read_text()
    assert "Next: ioulab run" in output


@pytest.mark.parametrize("predictions", [[], ["unet"]])
def test_check_shows_what_the_settings_and_the_listing_leave_out(
    tmp_path, monkeypatch, predictions
):
    monkeypatch.setattr(check, "SAMPLES_TO_READ", 1)
    saved(
        tmp_path / "truth.csv", "id,rle,height,width\nфон,1 2,12,16\nдом,,12,16\n".encode("cp1251")
    )
    write_masks("unet", {"фон": BINARY, "дом": BINARY})
    options = "--binary", "--encoding", "cp1251", "--subset", "val"
    output, error = command("check", "truth.csv", *predictions, *options)
    assert not error
    assert output.count("read down the columns") == output.count("subset is not used") == 1


@pytest.mark.parametrize("classes", ["truth/classes.txt", "names.txt"])
def test_objects_show_the_notes_on_their_class_file(tmp_path, classes):
    saved(tmp_path / "truth/a.txt", b"0 0.5 0.5 0.2 0.2")
    saved(tmp_path / "found/a.txt", b"0 0.5 0.5 0.2 0.2 0.9")
    saved(tmp_path / classes, b"cat\ndog\n\nfox\nowl\n")
    options = ["--task", "boxes", "--box-format", "yolo"]
    options += ["--classes", classes] * (classes == "names.txt")
    assert "is blank, and takes no number" in command("check", "truth", "found", *options)[0]


def test_objects_whose_classes_differ_only_in_letter_case_are_spoken_of(tmp_path):
    saved(tmp_path / "a.csv", b"image,class,xmin,ymin,xmax,ymax\na,cat,0,0,5,5\na,CAT,6,6,9,9\n")
    output, _ = command("check", "a.csv", "a.csv", "--task", "boxes")
    assert "'CAT' and 'cat' are two classes" in output
