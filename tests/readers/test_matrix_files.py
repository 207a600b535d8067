"""What the headings and cells of a confusion matrix say beyond its counts."""

import pandas as pd
import pytest

from ioulab.readers.confusion import read_confusion
from tests.readers.support import refusal, saved


def read(tmp_path, text):
    return read_confusion(saved(tmp_path / "matrix.csv", text.encode()))


@pytest.mark.parametrize(
    ("text", "rows_are_predictions"),
    [
        (",pred dog,pred café\ntrue café,1,5\ntrue dog,7,2\n", False),
        (",Actual: dog,Actual: café\nPredicted: café,1,5\nPredicted: dog,7,2\n", True),
        ("predicted \\ true,café,dog\ncafé,5,1\ndog,2,7\n", True),
        ("true / predicted,café,dog\ncafé,5,1\ndog,2,7\n", False),
        (",DOG,cafe\u0301\ncafé,1,5\ndog,7,2\n", False),
    ],
)
def test_headings_align_the_classes_and_name_the_sides(tmp_path, text, rows_are_predictions):
    matrix = read(tmp_path, text)
    assert (matrix.counts.tolist(), matrix.labels) == ([[5, 1], [2, 7]], ["café", "dog"])
    assert matrix.rows_are_predictions == rows_are_predictions


def test_a_cross_table_of_floats_against_integers(tmp_path):
    table = pd.crosstab(pd.Series([0, 1, 2, 2]), pd.Series([0.0, 2.0, 2.0, 2.0]))
    assert read(tmp_path, table.to_csv()).counts.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 2]]


def test_counts_that_a_spreadsheet_rounded_are_refused(tmp_path):
    assert "'1.23E+08' is rounded" in refusal(read, tmp_path, "1.23E+08,5\n7,9\n")


def test_other_cells_show_that_a_point_groups_thousands(tmp_path):
    assert read(tmp_path, "12.345;1\n2;1.234.567\n").counts.tolist() == [[12345, 1], [2, 1234567]]
    assert "may be a fraction" in refusal(read, tmp_path, "12.345;1\n2;3\n")


def test_whole_percentages_are_doubted(tmp_path):
    assert "percentages" in read(tmp_path, "90,5,5\n33,33,33\n0,1,99\n").warnings[0]
    assert not read(tmp_path, "900,5,5\n33,33,33\n0,1,99\n").warnings
