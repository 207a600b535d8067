import json

import pytest

from ioulab.api.arguments import build_config
from ioulab.errors import InputError
from ioulab.pipeline import split as stage
from ioulab.pipeline.run import single_job
from tests.splits.scenes import read_folds_csv, write_scans


@pytest.fixture
def make(tmp_path, short_searches):
    write_scans(tmp_path / "masks", range(6))

    def run(manifest=None, **settings):
        dataset = {"output": tmp_path / "out", "group": r"^p\d+", "splits": {"cv": settings}}
        dataset["manifest"] = manifest
        with single_job(build_config(tmp_path / "masks", {}, dataset)[0]) as job:
            return stage.make_splits(job)

    return run


def test_folds_lists_and_quality_are_written(tmp_path, make):
    splits, folder = make(folds=3), tmp_path / "out/splits/cv"
    folds = read_folds_csv(folder / "folds.csv")
    assert folds == splits.folds["cv"]
    for fold in "012":
        train, test = (
            (folder / f"lists/fold-{fold}/{n}.txt").read_text() for n in ("train", "test")
        )
        assert test.split() == [sample for sample in folds if folds[sample] == fold]
        assert train.split() == [sample for sample in folds if folds[sample] != fold]
    assert json.loads((folder / "quality.json").read_text())["repeats"][0]["sizes"] == [4, 4, 4]


def test_an_unchanged_split_is_neither_made_nor_written_again(tmp_path, make, monkeypatch):
    def dates():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "out/splits").rglob("*")}

    first, before = make(folds=3), dates()
    monkeypatch.setattr(stage, "make_folds", None)
    assert make(folds=3) == first and dates() == before


def test_old_samples_keep_their_folds_even_after_an_absence(tmp_path, make):
    first = make(folds=3).folds["cv"]
    for path in (tmp_path / "masks").glob("p[01]_*"):
        path.unlink()
    write_scans(tmp_path / "masks", range(6, 10))
    second = make(folds=3).folds["cv"]
    write_scans(tmp_path / "masks", range(2))
    assert "p0_0" not in second and make(folds=3).folds["cv"] == first | second
    assert make(folds=3, extend=False).folds["cv"] != first | second


def test_validation_parts_outlast_an_absence_but_not_a_new_share(tmp_path, make):
    def validating(share):
        division = make(folds=2, validation=share).divisions["cv"]
        return {(fold, sample) for fold in "01" for sample in division.fold_lists(fold)["val"]}

    first = validating(0.3)
    write_scans(tmp_path / "masks", range(6, 12))
    second = validating(0.3)
    patient = min(first)[1].partition("_")[0]
    for path in (tmp_path / "masks").glob(f"{patient}_*"):
        path.unlink()
    assert first < second and validating(0.3) < second
    write_scans(tmp_path / "masks", range(6))
    assert validating(0.3) == second and len(validating(0.5)) == 12


def test_a_new_column_to_balance_makes_a_new_split_and_an_edited_one_a_new_quality(tmp_path, make):
    first = make(folds=2).folds["cv"]
    manifest = tmp_path / "m.csv"
    for high in (10.5, 20.5):
        rows = (f"{sample},{high if fold == '0' else 0.5}\n" for sample, fold in first.items())
        manifest.write_text("id,score\n" + "".join(rows))
        (column,) = make(manifest, folds=2, balance="score").quality["cv"]["balance"]
        assert column["value"] == pytest.approx((high - 0.5) / 6)


def test_a_new_pin_moves_only_its_own_group(tmp_path, make):
    first = make(folds=3).folds["cv"]
    other = str((int(first["p2_0"]) + 1) % 3)
    (tmp_path / "pins.csv").write_text(f"id,fold\np2_0,{other}\n")
    assert make(folds=3, pins=tmp_path / "pins.csv").folds["cv"] == first | {
        "p2_0": other,
        "p2_1": other,
    }


def test_other_settings_make_a_new_split_and_leave_no_old_lists(tmp_path, make):
    make(folds=3)
    splits = make(folds=2, repeats=2, method="random")
    assert {name: q["repeat_of"] for name, q in splits.quality.items()} == {
        "cv.0": "cv",
        "cv.1": "cv",
    }
    lists = tmp_path / "out/splits/cv/lists"
    assert sorted(path.name for path in lists.iterdir()) == ["repeat-0", "repeat-1"]


def test_a_damaged_record_is_not_quietly_replaced(tmp_path, make):
    make(folds=3)
    (tmp_path / "out/splits/cv/state.json").write_text('{"format": 1, "pla')
    with pytest.raises(InputError, match=r"split cv: .*is damaged"):
        make(folds=3)


def test_a_users_own_file_is_audited(tmp_path, make):
    (tmp_path / "own.csv").write_text("id,fold\np0_0,0\np0_1,1\nstranger,1\n")
    splits = make(file=tmp_path / "own.csv")
    assert splits.folds == {"cv": {"p0_0": "0", "p0_1": "1"}}
    for phrase in ("1 of the 3 ids", "in no fold: p1_0", "Leak. Groups"):
        assert any(phrase in warning for warning in splits.warnings)
