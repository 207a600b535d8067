"""Class tables and manifests, as people type them and spreadsheets save them."""

import pytest

from ioulab.labels.presets import ClassTable
from ioulab.limits import MAX_CLASSES
from ioulab.readers.classes import read_class_table
from ioulab.readers.numbers import parse_integer, parse_number
from ioulab.readers.samples import describe_samples
from ioulab.readers.spreadsheet import read_sheet
from tests.readers.support import refusal, saved

CLASSES = "id,name,r,g,b\n0,route,128,64,128\n007,café,0,0,142\n"
MANIFEST = "id,group,weather\n007,p1,rain\n008,p1,dry\n1e3,p2,rain\n"
IDS = ["007", "008", "1e3"]


def _each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines()).encode()


VARIANTS = {
    "plain": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-le"),
    "Windows-1252 with CRLF": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac newlines": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.strip().encode(),
    "semicolons": lambda text: text.replace(",", ";").encode(),
    "separator line": lambda text: ("sep=;\n" + text.replace(",", ";")).encode(),
    "title rows": lambda text: f"Export, 2024\nName\n\n{text}".encode(),
    "padded title": lambda text: f"My table,,,,\n,,,,\n{text}".replace(",", ";").encode(),
    "blank rows": lambda text: text.replace("\n", "\n,,\n\n").encode(),
    "upper-case header": lambda text: (
        (text[:13].upper() + text[13:]).encode().replace(b"WEAT", b"weat")
    ),
    "repeated header": lambda text: (text + text.splitlines()[0]).encode(),
    "quotes": _each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "spaces": _each_line(lambda line: line.replace(",", " ,\u00a0")),
    "blank columns": _each_line(lambda line: f",{line},,"),
}


def table(tmp_path, text, name="classes.csv"):
    data = text if isinstance(text, bytes) else text.encode()
    return read_class_table(str(saved(tmp_path / name, data)))


def described(tmp_path, text, ids=IDS, group=None):
    data = text if isinstance(text, bytes) else text.encode()
    return describe_samples(ids, group, str(saved(tmp_path / "manifest.csv", data)))


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_as_the_clean_file(tmp_path, variant):
    expected = ClassTable(["route", "café"], [0, 7], [(128, 64, 128), (0, 0, 142)])
    assert table(tmp_path, VARIANTS[variant](CLASSES)) == expected
    info = described(tmp_path, VARIANTS[variant](MANIFEST))
    assert (info.groups, info.groups_declared) == (["p1", "p1", "p2"], True)
    assert info.slices == {"weather": ["rain", "dry", "rain"]}


NAMES, COLOURS = ["sky", "traffic light"], [(1, 2, 3), (250, 170, 30)]


@pytest.mark.parametrize(
    ("name", "text", "ids", "colours"),
    [
        ("a.txt", "sky\ntraffic light\n", None, None),
        ("a.txt", "# classes\nsky\ntraffic light\n", None, None),
        ("a.txt", "# Made in May\nsky\ntraffic light\n", None, None),
        ("a.csv", "Class\nsky\ntraffic light\n", None, None),
        ("a.txt", "sky, traffic light\n", None, None),
        ("a.txt", "3 sky\n5 traffic light\n", [3, 5], None),
        ("a.txt", "3: sky\n5: traffic light\n", [3, 5], None),
        ("a.csv", "3,sky\n5,traffic light\n", [3, 5], None),
        ("a.csv", "Name,Grey level\nsky,3\ntraffic light,5\n", [3, 5], None),
        ("a.csv", "name,trainId\nsky\x1b[0m,3\ntraffic light,5\n", [3, 5], None),
        ("a.csv", "sky;3\ntraffic light;5\n", [3, 5], None),
        ("a.csv", "Label;Class\n3,0;sky\n5,0;traffic light\n", [3, 5], None),
        ("a.txt", "1 2 3\tsky\n250 170 30\t\ttraffic light\n", None, COLOURS),
        ("a.txt", "sky 1 2 3\ntraffic light 250 170 30\n", None, COLOURS),
        (
            "a.txt",
            "# label:color_rgb:parts\nsky:1,2,3::\ntraffic light:250,170,30::",
            None,
            COLOURS,
        ),
        ("a.csv", "name,color\nsky,#010203\ntraffic light,FAAA1E\n", None, COLOURS),
        ("a.csv", "name;RGB\nsky;(1, 2, 3)\ntraffic light;250,170,30\n", None, COLOURS),
        ("a.txt", "May, 2024\nname\trgb\nsky\t1,2,3\ntraffic light\t250,170,30\n", None, COLOURS),
        ("a.json", '["sky", "traffic light"]', None, None),
        ("a.json", '{"id2label": {"10": "traffic light", "9": "sky"}}', [9, 10], None),
        ("a.json", '{"labels": {"sky": 0, "traffic light": 1}, "name": "x"}', [0, 1], None),
        ("a.json", '{"sky": [1, 2, 3], "traffic light": [250, 170, 30]}', None, COLOURS),
        ("a.json", '[{"id": 1, "name": "sky"}, {"id": 4, "name": "traffic light"}]', [1, 4], None),
        ("a.yaml", "path: x\nnames:\n  0: sky\n  1: traffic light\n", [0, 1], None),
    ],
)
def test_layouts_of_class_tables(tmp_path, name, text, ids, colours):
    assert table(tmp_path, text, name) == ClassTable(NAMES, ids, colours)


def test_a_class_may_be_named_like_a_heading_or_a_boolean(tmp_path):
    assert table(tmp_path, "text\ntitle\nlabel\n", "a.txt").names == ["text", "title", "label"]
    assert table(tmp_path, "wall\ncar, auto\nbus, coach\n", "a.txt").names[:2] == [
        "wall",
        "car, auto",
    ]
    for text in ("name\ncar, auto\nbus\n", "car, auto\nbus\n"):
        assert table(tmp_path, text).names == ["car, auto", "bus"]
    assert table(tmp_path, "names: [yes, no]", "a.yaml").names == ["yes", "no"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("id,name\n", "lists 0 classes"),
        (b"PK\x03\x04 workbook", "not a readable workbook"),
        ("id,name\n0,a\nx,b\n1.5,c\n", "line 4: id '1.5'"),
        ("id,name\n0,a\n0,b\n", "line 3: repeats the id 0 of line 2"),
        ("id,name\n0,a\n1,\n", "is blank"),
        ("name,r,g,b\na,1,2,3\nb,1,2,3\n", "repeats the colour"),
        ("name,r,g,b\na,1,2,300\n", "not between 0 and 255"),
        ("name,r,g\na,1,2\n", "only two"),
        ("name,id\nbus, coach,1\ncar,2\n", "line 2: has 3 cells"),
        ('id,name\n0,"a\n1,b\n2,c\n', "never closed"),
        ("name,trainId,rawId\na,0,7\n", "several columns"),
        ("name,name\na,b\n", "two columns named name"),
        ("a,b,1\nc,d,2\n", "no header"),
        ("{not: [closed", "not valid YAML"),
    ],
)
def test_faults_in_a_class_table_are_named(tmp_path, text, message):
    assert message in refusal(table, tmp_path, text)


def test_classes_have_a_limit(tmp_path):
    assert "at most 65,536" in refusal(table, tmp_path, "a\n" * (MAX_CLASSES + 1))


def test_groups_without_a_manifest():
    ids = ["city/p1_a", "city/p2_a", "p2_b"]
    info = describe_samples(ids, None, None)
    assert (info.groups, info.groups_declared) == (["city", "city", "."], False)
    for pattern in (r"p\d", r"^(p\d)_", r"(?P<group>p\d)_(a|b)"):
        info = describe_samples(ids, pattern, None)
        assert (info.groups, info.groups_declared) == (["p1", "p2", "p2"], True)
    assert "not found in p2_b" in refusal(describe_samples, ids, "city", None)
    assert "not a regular expression" in refusal(describe_samples, ids, "(", None)


def test_a_manifest_may_list_files_and_name_its_own_group_column(tmp_path):
    text = "File name,Patient,Site\nscans\\B.PNG,p2,leeds\nscans\\a.png,p1,Leeds\nc.png,p3,\nz,,\n"
    info = described(tmp_path, text, ["a_mask", "b_mask", "c_mask"], "patient")
    assert info.groups == ["p1", "p2", "p3"]
    assert info.slices == {"Site": ["Leeds", "Leeds", "(blank)"]}
    assert "'group: Patient'" in described(tmp_path, text, ["a", "b", "c"]).warnings[0]


def test_a_column_of_notes_is_no_slice(tmp_path):
    ids = [f"s{n}" for n in range(60)]
    info = described(tmp_path, "id,note\n" + "".join(f"{i},{i}\n" for i in ids), ids)
    assert not info.slices and not info.groups_declared
    assert "note" in info.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MANIFEST.replace("008,p1,dry\n", ""), "no row for 008"),
        (MANIFEST.replace("00", ""), "leading zeros"),
        (MANIFEST + "007,p2,rain\n", "line 5: lists 007 again"),
        (MANIFEST.replace("p2", ""), "line 4: has no group"),
        (MANIFEST.replace("id", "thing"), "no column named id"),
    ],
)
def test_faults_in_a_manifest_are_named(tmp_path, text, message):
    assert message in refusal(described, tmp_path, text)


def test_a_misspelt_group_column_is_not_taken_for_a_pattern(tmp_path):
    text, ids = "id,patient_id\npatient1,a\npatient2,b\n", ["patient1", "patient2"]
    assert "headings are id, patient_id" in refusal(described, tmp_path, text, ids, "patient")
    assert described(tmp_path, text, ids, "patient_id").groups == ["a", "b"]


def test_a_manifest_says_which_column_it_took_for_the_ids(tmp_path):
    text = "id,file\n1,a.png\n2,b.png\n"
    assert "the column id, which holds 1, 2" in refusal(described, tmp_path, text, ["a", "b"])


def test_columns_that_look_like_instructions_are_mentioned(tmp_path):
    info = described(tmp_path, "id,Group ID,weight\na,NA,1\nb,NA,2\n", ["a", "b"])
    assert info.groups_declared
    assert "does not weigh samples" in info.warnings[0] and "'NA'" in info.warnings[1]


def test_decimal_commas_do_not_split_cells(tmp_path):
    sheet = read_sheet(saved(tmp_path / "a.csv", b"id;x;y\na;0,5;1,25\nb;2,5;3\n"), ["id"])
    assert [sheet.parsed(column, parse_number) for column in (1, 2)] == [[0.5, 2.5], [1.25, 3]]


def test_numbers():
    numbers = {"0,125": 0.125, "−1e-3": -0.001, "1.234,5": 1234.5, "1,234.5": 1234.5, "1 234": 1234}
    assert {text: parse_number(text) for text in numbers} == numbers
    whole = {
        "007": 7,
        "12,0": 12,
        "1,234,000": 1234000,
        "1'000": 1000,
        "9007199254740993": 2**53 + 1,
    }
    assert {text: parse_integer(text) for text in whole} == whole
    for text in ("", "nan", "inf", "1e999", "1_0", "1,2,3"):
        with pytest.raises(ValueError, match="not a number"):
            parse_number(text)
    for text in ("1.000", "1,000", "1.234", "0.5", "1e30"):
        with pytest.raises(ValueError, match=r"may|not a whole"):
            parse_integer(text)
