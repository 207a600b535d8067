import json
import re

import pytest

from ioulab.errors import InputError
from ioulab.pipeline.split_files import folds_csv
from ioulab.readers.class_counts import read_class_counts
from ioulab.readers.folds import folds_of_samples, read_folds

IDS = ["v/007", "v/a.b", "w/é"]


def saved(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(tmp_path / name)


def matched(location, ids=IDS):
    (folds,) = read_folds(location)
    return folds_of_samples(folds, ids, location)


@pytest.mark.parametrize(
    "content",
    [
        "id,fold\nv/007,0\nv/a.b,1\nw/é,1\n",
        "v/007,0.0e+00\nv/a.b,1.0e+00\nw/é,1",
        "\ufeffMy folds\r\n\r\nFold;Image\r\n0,0;007.png\r\n\r\n1,0;A.B.PNG\r\n1;é.jpg\r\n",
        "ID\tkfold\nv\\007.png\t0.0\nv\\a.b.png\t1\nw\\é.png\t01\n".encode("utf-16"),
        ",id,site,fold\n0,v/007,x,0\n1,v/a.b,x,1\n2,w/é,y,1\n3,other,y,\n4,more,y,NA\n".encode(
            "cp1252"
        ),
    ],
)
def test_fold_files_as_people_save_them(tmp_path, content):
    assert matched(saved(tmp_path, content)) == dict(zip(IDS, "011", strict=True))


def test_written_folds_are_read_back_with_their_repeats(tmp_path):
    repeats = [{"=1+1": "0", 'a,"b': "1", "-x": "1"}, {"=1+1": "1", 'a,"b': "0", "-x": "1"}]
    assert "'=1+1" in folds_csv(repeats)
    assert read_folds(saved(tmp_path, folds_csv(repeats))) == repeats


def test_a_table_with_every_sample_in_every_fold_gives_the_held_out_rows(tmp_path):
    text = "id,fold,split\na,0,val\nb,0,train\na,1,train\nb,1,val\n"
    assert read_folds(saved(tmp_path, text)) == [{"a": "0", "b": "1"}]
    with pytest.raises(InputError, match="both trains and tests fold 0 on a"):
        read_folds(saved(tmp_path, text + "a,0,train\n"))


def test_a_folder_of_lists_leaves_out_their_union(tmp_path):
    for name, text in {"train": "007\r\na.b\r\n", "val": "é", "trainval": "007\na.b\né\n"}.items():
        saved(tmp_path, text, f"{name}.txt")
    assert list(matched(str(tmp_path)).values()) == ["train", "train", "val"]


def test_nnunet_splits_give_their_validation_folds(tmp_path):
    rounds = [{"train": IDS[1:], "val": IDS[:1]}, {"train": IDS[:1], "val": IDS[1:]}]
    assert list(matched(saved(tmp_path, json.dumps(rounds), "s.json")).values()) == list("011")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.csv", "id,fold\nv/007,0\nv/007,1\n", "line 3: puts v/007 in fold 1, but it is also"),
        ("f.csv", "id,fold\n007.png,0\n007.jpg,1\n", "puts 007 in fold 1 and in fold 0"),
        ("f.csv", "id,fold\n7,0\na.b,1\n", "without the leading zeros"),
        ("f.csv", "id,fold\nx,0\ny,1\n", "lists x, y, but the samples are"),
        ("f.csv", "id,fold\nv/007,../up\n", "without slashes"),
        ("f.csv", "id,fold\n,1\n", "line 2: has no id"),
        ("f.csv", "id,fold\n", "puts no sample in a fold"),
        ("f.csv", "id,site\nv/007,1\n", "no column named fold"),
        ("f.json", '[{"train": ["a"], "val": ["a"]}]', "trains fold 0 on a"),
        ("f.json", '[{"train": ["1"], "val": [1]}]', "trains fold 0 on 1"),
        ("f.json", '{"val": ["a"], "val": ["b"]}', "the key 'val' is repeated"),
        ("f.json", '{"train": 3}', "does not hold lists of ids"),
        ("f.json", "[" * 100_000, "is not valid JSON"),
    ],
    ids=lambda value: value[:24],
)
def test_faulty_fold_files_are_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        matched(saved(tmp_path, content, name))


def test_a_name_that_fits_two_samples_is_refused(tmp_path):
    with pytest.raises(InputError, match="ambiguous"):
        matched(saved(tmp_path, "id,fold\n0,0\n1,1\n"), ["v/0", "w/0", "v/1"])


@pytest.mark.parametrize(
    "content",
    [
        "id,sky,road\n007,1234,0\nb,5,60\n",
        "id,sky,road\r\n007,1234.0,0.0\r\nb,5.0,6e1\r\n",
        'Counts\n\nImage;sky;road\n007;"1 234";\nb;5,0;60\nTotal;1239;60\n',
        "id,Unnamed: 0,sky,road\n007,0,1234,0\nb,1,5,60\n",
        ',id,sky,road,Total\n0,007,"1,234",0,1234\n1,b,5,60,65\n',
    ],
)
def test_count_tables_as_people_save_them(tmp_path, content):
    table = read_class_counts(saved(tmp_path, content))
    assert (table.ids, table.class_names) == (["007", "b"], ["sky", "road"])
    assert table.counts.tolist() == [[1234, 0], [5, 60]]


@pytest.mark.parametrize(
    ("cell", "other", "value"),
    [("12,125", "0,5", 12.125), ("345,000", "1,200", 345_000), ("1.200", "1.234.567", 1200)],
)
def test_other_cells_show_what_a_mark_means(tmp_path, cell, other, value):
    table = read_class_counts(saved(tmp_path, f"id;area\na;{cell}\nb;{other}\n"))
    assert table.counts[0, 0] == value


def test_a_column_of_groups_is_not_a_class(tmp_path):
    table = read_class_counts(saved(tmp_path, "id,Patient,sky\na,1,5\nb,2,6\n"), "patient")
    assert (table.class_names, table.groups) == (["sky"], ["1", "2"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,sky\na,-1\nb,2\n", "line 2: sky '-1' is negative"),
        ("id,sky\na,nan\nb,2\n", "line 2: sky 'nan' is not"),
        ("id,sky\na,1.234\nb,2\n", "may be a fraction or mean 1234"),
        ("id,sky\na,1\na,2\n", "lists a 2 times"),
        ("id,sky\na,1,2\nb,2\n", "has 3 cells"),
        ("id,site,sky\na,x,1\n", "text in the column site"),
        ("id,sky\na,1\nb,2\nChecked in May\n", "line 4: has no counts"),
        ("id,sky\n,1\n", "has no id"),
        ("id,sky\n", "holds no counts"),
        ("id,fold\na,0\nb,1\n", "is a fold file"),
        ("id,kfold\na,0\nb,1\n", "is a fold file"),
        ("id,patient_id,sky\na,1,5\nb,2,6\n", "has the column patient_id, which is no class"),
        ("id,width,height,sky\na,4,4,5\n", "has the column width, which is no class"),
        ("id,sky,sky\na,1,5\n", "two columns named sky"),
        ("id,sky,road,Total\na,1,5,9\n", "called Total that is not the last, or not the sum"),
        ("sky,road\n1,2\n", "no column named id"),
    ],
)
def test_faulty_count_tables_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_class_counts(saved(tmp_path, content))
