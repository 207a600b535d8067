import json

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import ioulab
from ioulab.errors import InputError
from tests.splits.scenes import read_folds_csv, run_split, scans, write_scans
from tests.support import run_ioulab, write_masks

PATIENT = r"^p\d+"


@pytest.fixture(autouse=True)
def masks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_scans(tmp_path / "masks", range(6))


def write_counts(path, rows):
    lines = (f"{id_},{','.join(map(str, np.bincount(mask.ravel())))}\n" for id_, mask in rows)
    path.write_text("id,a,b,c\n" + "".join(lines))


def test_the_real_command_writes_folds_and_leaves_nothing_else(tmp_path):
    done = run_ioulab(
        "split", "masks", "--folds", 3, "--method", "ips", "--seed", 1, "--out", "f.csv"
    )
    folds = read_folds_csv(tmp_path / "f.csv")
    assert list(folds) == list(scans(range(6))) and set(folds.values()) == {"0", "1", "2"}
    assert "PLD" in done.stdout and "suggest groups (p0, p1" in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"masks", "f.csv"}


def test_masks_stores_tables_and_python_give_the_same_folds(tmp_path):
    expected = run_split("masks", "--folds", 3).stdout
    write_counts(tmp_path / "counts.csv", reversed(scans(range(6)).items()))
    ioulab.evaluate("masks", "masks", out="out", uncertainty={"resamples": 0})
    by_id = ioulab.split("masks", 3)
    (tmp_path / "masks").rename("gone")
    for source in ("counts.csv", "out", "out/truth/masks.zarr"):
        assert run_split(source, "--folds", 3).stdout == expected
    assert expected.split() == ["id,fold", *(f"{id_},{fold}" for id_, fold in by_id.items())]
    assert ioulab.split(scans(range(6)), 3) == by_id
    assert ioulab.split(list(scans(range(6)).values()), 3).tolist() == list(by_id.values())


def test_colours_need_no_class_table(tmp_path):
    palette = np.array([[9, 0, 0], [0, 9, 0], [0, 0, 9]], np.uint8)
    (tmp_path / "rgb").mkdir()
    for sample, mask in scans(range(6)).items():
        Image.fromarray(palette[mask]).save(tmp_path / "rgb" / f"{sample}.png")
    assert run_split("rgb").stdout == run_split("masks").stdout


def test_fractions_groups_pins_and_lists(tmp_path):
    (tmp_path / "pins.csv").write_text("image;fold\np3_1.png;Test\n")
    options = ("--fractions", "0.5,0.17,0.33", "--group", PATIENT, "--pins", "pins.csv")
    document = json.loads(run_split("masks", *options, "--lists", "lists", "--json").stdout)
    (quality,), (folds,) = document["repeats"], document["assignments"]
    assert dict(zip(quality["folds"], quality["sizes"], strict=True)) == {
        "train": 6,
        "val": 2,
        "test": 4,
    }
    assert folds["p3_0"] == "test" and quality["warnings"] == []
    assert (tmp_path / "lists/val.txt").read_text().split() == [
        s for s in folds if folds[s] == "val"
    ]
    run_split("masks", "--group", PATIENT, "--audit", "lists")


def test_groups_come_from_a_column_or_a_manifest(tmp_path):
    (tmp_path / "own.csv").write_text("id,site,n\na,x,1\nb,y,1\nc,x,9\nd,y,9\n")
    (tmp_path / "bare.csv").write_text("id,n\na,1\nb,1\nc,9\nd,9\n")
    (tmp_path / "sites.csv").write_text("id,site\na,x\nb,x\nc,y\nd,y\n")
    own = ioulab.split("own.csv", 2, group="site")
    listed = ioulab.split("bare.csv", 2, group="site", manifest="sites.csv", pins={"a": 1})
    assert own["a"] == own["c"] != own["b"] == own["d"]
    assert listed == {"a": 1, "b": 1, "c": 0, "d": 0}


@pytest.mark.parametrize("options", [("--folds", 3, "--repeats", 2), ("--fractions", "a=.5,b=.5")])
def test_extending_keeps_every_old_row(tmp_path, options):
    run_split("masks", *options, "--out", "f.csv")
    before = set((tmp_path / "f.csv").read_text().split())
    write_scans(tmp_path / "masks", range(6, 9))
    document = json.loads(
        run_split("masks", "--extend", "f.csv", "--out", "f.csv", "--json").stdout
    )
    after = set((tmp_path / "f.csv").read_text().split())
    assert before < after and len(after) == 1 + 18 * len(document["repeats"])
    assert all(len(set(quality["sizes"])) == 1 for quality in document["repeats"])


def test_an_audit_fails_on_a_divided_patient_or_a_copy_but_not_on_empty_masks(tmp_path):
    empty = np.zeros((6, 6), int)
    write_masks("two", {**scans(range(2)), "p2_0": empty, "p3_0": empty})
    (tmp_path / "f.csv").write_text("id,fold\np0_0,0\np0_1,1\np1_0,0\np1_1,1\np2_0,0\np3_0,1\n")
    run_split("two", "--audit", "f.csv")
    assert (
        "p0 (folds 0, 1)"
        in run_split("two", "--audit", "f.csv", "--group", PATIENT, status=1).stderr
    )
    write_masks("two", {"p1_1": scans([0])["p0_0"]})
    warning = run_split("two", "--audit", "f.csv", status=1).stderr
    assert "Identical masks lie in different folds: p0_0 and p1_1 (folds 0, 1)." in warning


@pytest.mark.parametrize(("east", "status"), [(50, 1), (60, 0)])
def test_an_audit_finds_overlapping_geotiffs(tmp_path, east, status):
    (tmp_path / "tiles").mkdir()
    for (name, mask), x in zip(scans([0]).items(), (0, east), strict=True):
        tags = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, x, 0, 0))]
        tifffile.imwrite(tmp_path / "tiles" / f"{name}.tif", mask.astype(np.uint8), extratags=tags)
    (tmp_path / "f.csv").write_text("id,fold\np0_0,train\np0_1,val\n")
    assert ("same ground" in run_split("tiles", "--audit", "f.csv", status=status).stderr) == status


def test_objects_are_balanced_by_their_counts(tmp_path):
    (tmp_path / "boxes").mkdir()
    for index, (cats, dogs) in enumerate([(3, 0), (0, 3), (1, 2), (2, 1)]):
        names = ["cat"] * cats + ["dog"] * dogs
        lines = (f"{name} 0 0 {10 + at} {10 + index}\n" for at, name in enumerate(names))
        (tmp_path / "boxes" / f"{index}.txt").write_text("".join(lines))
    done = run_split("boxes", "--task", "boxes", "--box-format", "xyxy", "--folds", 2, "--json")
    (quality,) = json.loads(done.stdout)["repeats"]
    assert quality["classes"] == ["cat", "dog"] and quality["fold_shares"] == [[0.5, 0.5]] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("masks --folds 13", "13 folds: cannot be filled from 12 samples"),
        ("masks --folds 7 --group ^p.", "cannot be filled from 6 groups"),
        ("masks --fractions 0.8,0.1", "sum to 0.9"),
        ("masks --fractions a=0.5,a=0.5", "another name"),
        ("masks --fractions ../a=0.5,b=0.5", "name a fold with"),
        ("masks --pins stray.csv", "not in the dataset, among nobody"),
        ("masks --extend f.csv --folds 2", "fold 2: has pinned samples"),
        ("masks --audit f.csv --method ips", "takes no method"),
        ("masks --audit f.csv --fractions .5,.5", "but the folds are 0, 2"),
        ("masks --classes 2", "undeclared label values"),
        ("counts.csv --out counts.csv", "would be lost"),
        ("counts.csv --ignore d", "choose among a, b, c"),
        ("counts.csv --binary", "does not apply"),
        ("absent", "does not exist"),
    ],
)
def test_bad_requests_are_refused(tmp_path, arguments, message):
    write_counts(tmp_path / "counts.csv", scans(range(6)).items())
    (tmp_path / "f.csv").write_text("id,fold\np0_0,0\np1_0,2\n")
    (tmp_path / "stray.csv").write_text("id,fold\np0_0,0\nnobody,1\n")
    with pytest.raises(InputError, match=message):
        run_split(*arguments.split())


def test_zarr_masks_with_named_axes_split_as_the_same_pictures_do(tmp_path):
    for sample, mask in scans(range(6)).items():
        zarr.create_array(tmp_path / f"zarr/{sample}.zarr", data=mask, dimension_names=("y", "x"))
    assert run_split("zarr", "--folds", 3).stdout == run_split("masks", "--folds", 3).stdout


@pytest.mark.parametrize("flag", ["--threshold", "--truth-threshold"])
def test_the_truth_is_read_with_the_options_of_evaluate(tmp_path, flag):
    (tmp_path / "soft").mkdir()
    for sample, mask in scans(range(6)).items():
        np.save(tmp_path / "soft" / sample, np.where(mask > 0, 0.9, 0.2))
    assert run_split("soft", flag, 0.5).stdout == run_split("masks", "--binary").stdout


def test_a_yolo_dataset_is_split_whole_unless_a_subset_is_named(tmp_path):
    for name in ("train/a", "train/b", "val/c", "val/d"):
        path = tmp_path / f"yolo/labels/{name}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("0 0.5 0.5 0.2 0.2\n")
    (tmp_path / "yolo/data.yaml").write_text("train: images/train\nval: images/val\nnames: [cat]\n")
    for options, count in (([], 4), (["--subset", "val"], 2)):
        done = run_split("yolo", "--task", "boxes", "--folds", 2, "--json", *options)
        assert len(json.loads(done.stdout)["assignments"][0]) == count
