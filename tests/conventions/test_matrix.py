import io
import json

import numpy as np
import pytest

from ioulab.api.explain import open_results
from ioulab.api.matrix import evaluate_matrices
from ioulab.errors import InputError
from ioulab.readers.confusion import read_confusion
from tests.conventions.scoring import scores_of
from tests.support import run_ioulab

COUNTS = [[50, 1, 2], [3, 40, 0], [0, 6, 7000]]


def saved(folder, text, name="matrix.csv"):
    (folder / name).write_text(text)
    return folder / name


def savetxt(**options):
    np.savetxt(text := io.StringIO(), COUNTS, **options)
    return text.getvalue()


def test_the_voc_matrices_give_their_published_scores(data):
    folder = data / "voc2012_confusion"
    files = [f"{name}={folder}/{name}_confusion_matrix.csv" for name in ("deeplabv3plus", "pspnet")]
    models = json.loads(run_ioulab("matrix", *files, "--classes", "voc", "--json").stdout)["models"]
    assert [round(100 * own["scores"]["voc"], 2) for own in models.values()] == [76.98, 81.41]
    assert "needs the masks" in models["pspnet"]["not_applicable"]["per-image"]


def test_a_matrix_scores_as_its_masks_do_wherever_it_scores_at_all():
    truths, predictions = np.random.default_rng(0).integers(0, [[[[4]]], [[[5]]]], (2, 3, 4, 4))
    matrix = np.bincount((truths * 6 + predictions).ravel(), minlength=36).reshape(6, 6)
    expected = scores_of(truths, predictions, classes=6, ignore=1, exclude=2)
    for results in (
        evaluate_matrices(matrix, ignore=1, exclude=2),
        evaluate_matrices(matrix.T, transposed=True, ignore=1, exclude=2),
    ):
        scores = {name: s for name, s in results.scores["prediction"].items() if s is not None}
        assert len(scores) >= 18
        assert scores == {name: expected[name] for name in scores}
        assert results.dataset["score"].sel(convention="dataset").item() == expected["dataset"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("50,1,2\n3,40,0\n0,6,7000", None),
        (savetxt(), None),
        (savetxt(fmt="%d", delimiter="\t", header="my matrix"), None),
        (savetxt(fmt="%5d", header="my own matrix"), None),
        (str(np.array(COUNTS)), None),
        (json.dumps(COUNTS, indent=2), None),
        (" ,a,b,c\na,50,1,2\nb,3,40,0\nc,0,6,7000", "abc"),
        ("Run 7\n\ntruth;a;b;c\na;50;1;2\nb;3;40;0\nc;0;6;7 000\n\nrows are truth", "abc"),
        ("a,b,c\n50,1,2\n3,40,0\n0,6,7000", "abc"),
        ("a,50,1,2\nb,3,40,0\nc,0,6,7000", "abc"),
        ('"a" "b" "c"\n"a" 50 1 2\n"b" 3 40 0\n"c" 0 6 7000', "abc"),
        (",C,A,B\na,2,50,1\nb,0,3,40\nc,7000,0,6", "abc"),
        (",a,b,c,Total\na,50,1,2,53\nb,3,40,0,43\nc,0,6,7000,7006\nTotal,53,47,7002,7102", "abc"),
        (",0,1,2\n0,50,1,2\n1,3,40,0\n2,0,6,7000", "012"),
        ("row_0,0,1,2,All\n0,50,1,2,53\n1,3,40,0,43\n2,0,6,7000,7006\nAll,53,47,7002,7102", "012"),
        ("0,1,2\n50.0,1.0,2.0\n3.0,40.0,0.0\n0.0,6.0,7000.0", "012"),
        (",2,5,9\n2,50,1,2\n5,3,40,0\n9,0,6,7000", "259"),
        (",9,2,5\n2,2,50,1\n5,0,3,40\n9,7000,0,6", "259"),
    ],
)
def test_the_ways_in_which_matrices_are_saved(tmp_path, text, labels):
    matrix = read_confusion(saved(tmp_path, text))
    assert matrix.counts.tolist() == COUNTS
    assert (matrix.labels and "".join(matrix.labels)) == labels


def test_a_first_row_that_merely_counts_up_is_data(tmp_path):
    matrix = read_confusion(saved(tmp_path, "0,1,2\n1,40,0\n2,6,7"))
    assert matrix.counts.tolist() == [[0, 1, 2], [1, 40, 0], [2, 6, 7]]


def test_a_cross_table_may_lack_a_class_that_was_never_predicted(tmp_path):
    matrix = read_confusion(saved(tmp_path, "truth,0,2\n0,5,1\n1,2,2\n2,0,7"))
    assert matrix.counts.tolist() == [[5, 0, 1], [2, 0, 2], [0, 0, 7]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.9,0.1\n0.2,0.8", "normalised"),
        ("5,-1\n2,8", "not counts"),
        ("5,1,7\n2,8,3", "shape"),
        ("5,1,7\n2,8\n1,1,1", "line 2: has an empty cell"),
        ("5,1,7\n2,x,3\n1,1,1", "line 2: 'x'"),
        (",1,2\n3,40,0\n0,6,7", "blank"),
        ("0,0\n0,0", "at least one pixel"),
        ("5,1,6\n2,8,10\n7,9,16", "totals"),
        (",a,b\na,1,2\nc,3,4", "not both"),
        (",a,a\na,1,2\na,3,4", "repeated"),
        ("only,words\nin,here", "does not hold"),
        ("", "empty"),
    ],
)
def test_what_is_no_matrix_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_confusion(saved(tmp_path, text))


def test_every_bad_file_is_named_at_once(tmp_path):
    files = {"a": saved(tmp_path, "junk", "a.npy"), "b": tmp_path / "b.csv"}
    with pytest.raises(InputError, match=r"(?s)a\.npy.*b\.csv"):
        evaluate_matrices(files)


def test_models_are_aligned_by_class_name_and_unequal_truths_are_flagged(tmp_path):
    files = {
        "one": saved(tmp_path, ",a,b\na,5,1\nb,2,8", "one.csv"),
        "two": saved(tmp_path, ",b,a\nb,8,2\na,1,5", "two.csv"),
    }
    results = evaluate_matrices(files, exclude="a")
    assert results.scores["one"]["dataset"] == results.scores["two"]["dataset"] == 8 / 11
    assert not results.document["warnings"]
    assert (
        "differ" in evaluate_matrices({**files, "three": [[5, 2], [1, 8]]}).document["warnings"][0]
    )
    with pytest.raises(InputError, match="3 rows"):
        evaluate_matrices({**files, "three": COUNTS})


def test_cityscapes_matrices_of_train_ids_or_label_ids():
    label_ids = np.zeros((34, 34), int)
    label_ids[24, [24, 25]], label_ids[0, 24] = 1, 9
    train_ids = np.zeros((19, 19), int)
    train_ids[11, [11, 12]] = 1
    for scores in evaluate_matrices(
        {"a": label_ids, "b": train_ids}, classes="cityscapes"
    ).scores.values():
        assert (scores["cityscapes"], scores["cityscapes-category"]) == (0.25, 1)


def test_explain_notices_that_a_matrix_has_changed(tmp_path):
    evaluate_matrices(saved(tmp_path, "5,1\n2,8"), out=tmp_path / "out")
    assert (tmp_path / "out/report.html").exists()
    assert open_results(tmp_path).caveat is None
    saved(tmp_path, "5,1\n2,9")
    assert "changed" in open_results(tmp_path).caveat


def test_a_comparison_does_not_outlive_its_models(tmp_path):
    first, second = np.array([[5, 1], [2, 7]]), np.array([[4, 2], [1, 8]])
    evaluate_matrices({"first": first, "second": second}, out=tmp_path)
    assert (tmp_path / "comparisons.csv").exists()
    evaluate_matrices({"first": first}, out=tmp_path)
    assert not (tmp_path / "comparisons.csv").exists()
