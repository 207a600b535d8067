"""Balancing the manifest's categories and numbers, and each fold's validation part."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import ioulab
from ioulab.errors import InputError
from ioulab.splits import BalancedKFold, split
from tests.splits.scenes import read_lists, run_split

RNG = np.random.default_rng(0)
COUNTS = RNG.integers(1, 100, (60, 3))
SITES = RNG.permutation(["north"] * 33 + ["south"] * 21 + ["island"] * 6)
SCORES = RNG.uniform(0, 1, 60).round(4)


@pytest.fixture(autouse=True)
def counts(tmp_path, monkeypatch, short_searches):
    monkeypatch.chdir(tmp_path)
    write_table("counts.csv", a=COUNTS[:, 0], b=COUNTS[:, 1], c=COUNTS[:, 2])


def write_table(path, delimiter=",", **columns):
    rows = [("id", *columns), *zip(range(60), *columns.values(), strict=False)]
    Path(path).write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows))


def balanced(*columns, folds=3):
    flags = (word for column in columns for word in ("--balance", column))
    done = run_split("counts.csv", "--folds", folds, "--manifest", "m.csv", *flags, "--json")
    document = json.loads(done.stdout)
    return np.array(list(document["assignments"][0].values()), int), document["repeats"][0]


def test_categories_and_numbers_are_balanced_from_every_source():
    write_table("m.csv", site=SITES, score=SCORES)
    folds, quality = balanced("site", "score")
    for fold in range(3):
        assert Counter(SITES[folds == fold]) == {"north": 11, "south": 7, "island": 2}
    means = np.array([SCORES[folds == fold].mean() for fold in range(3)])
    sites, scores = quality["balance"]
    assert sites["value"] == 0 and sites["fold_samples"] == [[2, 11, 7]] * 3
    assert scores["fold_means"] == pytest.approx(means)
    assert scores["value"] == pytest.approx(np.abs(means - SCORES.mean()).mean())
    for measure in (scores, quality["measures"]["pld"]):
        assert measure["value"] < measure["random"]["mean"] / 10

    columns = {"site": SITES, "score": SCORES}
    write_table("all.csv", a=COUNTS[:, 0], b=COUNTS[:, 1], c=COUNTS[:, 2], **columns)
    assert list(ioulab.split("all.csv", 3, balance=["site", "score"]).values()) == list(folds)
    tests = [test for _, test in BalancedKFold(3, balance=columns).split(COUNTS, COUNTS)]
    assert [set(folds[test]) for test in tests] == [{0}, {1}, {2}]


def test_groups_stay_whole_while_their_columns_are_balanced():
    groups = np.arange(60) // 3
    folds = split(COUNTS, 2, groups=groups, balance=np.where(groups < 4, "rare", "usual"))
    assert (folds.reshape(20, 3) == folds[::3, None]).all() and folds[:12].sum() == 6


def test_the_gap_between_categories_is_the_share_that_would_have_to_change(tmp_path):
    write_table("m.csv", site=["a"] * 40 + ["b"] * 20)
    write_table("f.csv", fold=[0] * 30 + [1] * 30)
    done = run_split("counts.csv", "--audit", "f.csv", "--manifest", "m.csv", "--balance", "site")
    assert "Gap in site (categories) 0.333" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("cells", "suffix", "expected"),
    [
        (["Rain", "rain ", "", "sun"], "", ["(blank)", "Rain", "sun"]),
        (["1", "2.0", "10", "NA"], "", ["1", "2", "10", "nan"]),
        (["1", "2", "10", "NA"], ":number", 13 / 3),
        (["0,5", "1,250", "", "n/a"], "", 0.875),
        (["50%", "75 %", "100%", "25%"], "", 0.625),
        (["0.5", "1.5", "2.5", "x"], ":category", ["0.5", "1.5", "2.5", "x"]),
    ],
)
def test_columns_as_people_type_them(cells, suffix, expected):
    write_table("m.csv", ";", Kind=cells * 15)
    (column,) = balanced(f"kind{suffix}")[1]["balance"]
    assert column.get("categories", column.get("mean")) == pytest.approx(expected)
    assert column["value"] == pytest.approx(0)


def test_unknown_numbers_are_shared_out():
    folds = split(COUNTS, 3, balance=[None] * 30 + list(SCORES[30:]))
    assert np.bincount(folds[:30]).tolist() == [10, 10, 10]


@pytest.mark.filterwarnings("error")
def test_a_training_set_may_have_no_known_number():
    rounds = split(COUNTS, 2, balance=[0.5] + [None] * 59, validation=0.2, lists=True)
    assert [len(lists["val"]) for lists in rounds.values()] == [6, 6]


def test_a_column_that_groups_hold_whole_gives_a_warning():
    write_table("m.csv", site=SITES, group=SITES)
    assert "cannot spread its categories" in balanced("site")[1]["warnings"][-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"balance": "typo"}, "line 3: typo '0.2x' is not a number"),
        ({"balance": "weather"}, "no column named weather; its headings are id, typo"),
        ({"balance": "empty"}, "has no value under empty"),
        ({"balance": "typo", "method": "wdes"}, "needs the method anneal"),
        ({"validation": 0.2}, "pass lists=True"),
        ({"validation": 20, "lists": True}, "less than 1"),
        ({"validation": 0.2, "fractions": [0.5, 0.5], "lists": True}, "three fractions"),
    ],
)
def test_bad_requests_are_refused(options, message):
    write_table("m.csv", typo=["0.1", "0.2x", *SCORES[2:]], empty=[""] * 60)
    with pytest.raises(InputError, match=message):
        ioulab.split("counts.csv", manifest="m.csv", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"balance": "site"}, "there is no manifest"),
        ({"balance": {"score": SCORES[1:]}}, "59 entries for 60 samples"),
        ({"balance": {"score": SCORES + np.inf}}, "infinity"),
        ({"balance": {"site:number": SITES}}, "is not all numbers"),
        ({"blocks": 10}, "coordinates: are needed"),
        ({"blocks": 10, "coordinates": COUNTS}, r"shape \(60, 3\)"),
        ({"groups": SCORES > 0.5, "validation": 0.1, "lists": True}, "the one sample, group"),
    ],
)
def test_bad_arrays_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        split(COUNTS, 2, **options)


def test_validation_is_balanced_keeps_groups_and_moves_no_fold():
    groups = np.arange(60) // 2
    options = {"groups": groups, "balance": {"odd": groups % 2}}
    folds = split(COUNTS, 3, **options)
    for fold, lists in split(COUNTS, 3, **options, validation=0.2, lists=True).items():
        assert lists["test"].tolist() == np.flatnonzero(folds == fold).tolist()
        assert sorted(np.concatenate(list(lists.values()))) == list(range(60))
        assert not set(groups[lists["val"]]) & set(groups[lists["train"]])
        assert np.bincount(groups[lists["val"]] % 2).tolist() == [4, 4]


def test_an_extension_keeps_training_and_validation_apart(tmp_path):
    write_table("first.csv", a=COUNTS[:30, 0], b=COUNTS[:30, 1], c=COUNTS[:30, 2])
    run_split("first.csv", "--folds", 3, "--validation", 0.2, "--out", "f.csv", "--lists", "old")
    run_split("counts.csv", "--extend", "f.csv", "--validation", 0.2, "--lists", "new")
    for fold in range(3):
        old, new = (read_lists(tmp_path / f"{name}/fold-{fold}") for name in ("old", "new"))
        assert len(new["val"]) == 8 and all(set(old[role]) < set(new[role]) for role in old)
    done = run_split("counts.csv", "--folds", 3, "--lists", "new")
    assert "not part of this split: new/fold-0/val.txt" in done.stderr


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,1,test,buffer", "line 2: is in fold 1, and has the role 'test' in fold 0"),
        ("0,2,train,buffer", "there is no column role_in_fold_2"),
    ],
)
def test_roles_that_do_not_fit_an_edited_fold_file_are_refused(tmp_path, row, message):
    (tmp_path / "f.csv").write_text(f"id,fold,role_in_fold_0,role_in_fold_1\n{row}\n")
    with pytest.raises(InputError, match=message):
        run_split("counts.csv", "--audit", "f.csv")


def test_the_table_of_classes_by_fold(tmp_path):
    (tmp_path / "few.csv").write_text("id,road,bus\na,3,1\nb,4,0\nc,2,0\n")
    (tmp_path / "f.csv").write_text("id,fold\na,0\nb,0\nc,1\n")
    done = run_split("few.csv", "--audit", "f.csv", "--class-table", "classes.csv")
    assert [" ".join(line.split()) for line in done.stdout.splitlines()[-3:]] == [
        "all 0 1",
        "road 90 (3) 87.5 (2) 100 (1)",
        "bus 10 (1) 12.5 (1) none",
    ]
    assert (tmp_path / "classes.csv").read_text().split() == [
        "repeat,class,fold,samples,count,share",
        *("0,road,0,2,7,0.875", "0,road,1,1,2,1.0", "0,bus,0,1,1,0.125", "0,bus,1,0,0,0.0"),
    ]
