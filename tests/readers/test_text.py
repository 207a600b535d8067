"""Encodings, workbooks and numbers, which every table shares."""

import io
from contextlib import suppress

import openpyxl
import pytest

import ioulab
from ioulab.errors import InputError
from ioulab.readers.class_counts import read_class_counts
from ioulab.readers.classes import read_class_table
from ioulab.readers.confusion import read_confusion
from ioulab.readers.folds import read_folds
from ioulab.readers.numbers import number_parser, parse_number
from ioulab.readers.samples import describe_samples
from ioulab.readers.spreadsheet import read_sheet
from ioulab.readers.text import decode_text
from ioulab.readers.workbooks import workbook_sheets
from tests.readers.damage import corruptions, truncations
from tests.readers.support import archive, command, refusal, saved
from tests.support import write_masks

MANY_ROWS = "".join(f"{number},class number {number}\n" for number in range(2, 400))
OTHER_ALPHABETS = [
    ("фон\nдорога\n", "cp1251"),
    ("id,name,r,g,b\n0,background,0,0,0\n1,дом,128,0,0\n", "cp1251"),
    (f"id,name\n{MANY_ROWS}0,ёж\n{MANY_ROWS}", "cp1251"),
    ("А\nБ\nВ\n", "cp1251"),
    ("id,name\n0,фон\n", "koi8-r"),
    ("id,name\n0,фон\n1,дорога\n", "cp866"),
    ("id,name\n0,δρόμος\n", "cp1253"),
    ("id,name\n0,tło\n1,łąka\n", "cp1250"),
    ("id,name\n0,背景\n1,道路\n", "shift_jis"),
    ("背景\n道路\n", "gbk"),
]


@pytest.mark.parametrize(("text", "encoding"), OTHER_ALPHABETS, ids=lambda value: value[:12])
def test_other_alphabets_are_refused_until_their_encoding_is_named(text, encoding):
    data = text.encode(encoding)
    message = refusal(decode_text, data, "classes.csv")
    assert message.startswith("classes.csv: ") and "--encoding" in message
    assert decode_text(data, encoding=encoding) == text


@pytest.mark.parametrize("named", [None, "cp1251"])
@pytest.mark.parametrize(
    "form", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize(
    "text", ["1,2\n3,4\n", "roadДорога\nÉÈÀÇ\n", "0,背景\n", "★\n\x1b[0m{};;\n"]
)
def test_unicode_needs_no_setting_and_survives_one(text, form, named):
    assert decode_text(text.encode(form), encoding=named) == text


@pytest.mark.parametrize(
    "text",
    [
        "café",
        "0,car\n1,árbol\n",
        "Straße\nGröße\n",
        "väg\nsjö\nö\n",
        "ação\n",
        "€ coin\n“x”\n",
        "m³ à 45°\n",
        "pää\n",
    ],
)
def test_western_text_needs_no_setting(text):
    assert decode_text(text.encode("cp1252")) == text


def test_the_encoding_reaches_every_table(tmp_path):
    def typed(name, text):
        return saved(tmp_path / name, text.encode("cp1251"))

    masks = write_masks(tmp_path / "masks", {"один": [0, 1], "два": [1, 0]})
    classes = typed("classes.txt", "фон\nдорога\n")
    manifest = typed("manifest.csv", "id,погода\nодин,дождь\nдва,снег\n")
    folds = typed("folds.csv", "id,fold\nодин,0\nдва,1\n")
    for arguments in (
        ("evaluate", masks, masks, "--classes", classes, "--manifest", manifest, "--folds", folds),
        ("check", masks, masks, "--classes", classes, "--manifest", manifest),
        ("init", masks, masks, "--classes", classes, "--out", tmp_path / "a.yaml", "--force"),
        ("matrix", typed("matrix.csv", ",фон,дорога\nфон,3,1\nдорога,1,3\n"), "--json"),
        ("split", typed("counts.csv", "id,фон\nодин,1\nдва,2\n"), "--audit", folds),
    ):
        assert "--encoding" in "".join(command(*arguments)), arguments[0]
        output, error = command(*arguments, "--encoding", "windows-1251")
        assert not error and "--encoding" not in output, arguments[0]
    results = ioulab.evaluate(masks, masks, classes=classes, encoding="cp1251")
    assert results.document["classes"]["names"] == ["фон", "дорога"]
    assert "not an encoding" in refusal(ioulab.evaluate, masks, masks, encoding="zip")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def test_every_table_may_be_a_workbook(tmp_path):
    def book(*rows):
        return str(saved(tmp_path / "a.xlsx", workbook(data=rows)))

    table = read_class_table(book(["Classes"], [], ["ID", "Name"], [0, "фон"], [7, 'a; "b", c']))
    assert (table.names, table.ids) == (["фон", 'a; "b", c'], [0, 7])
    assert read_class_table(book(["car, auto"], ["bus, coach"])).names == [
        "car, auto",
        "bus, coach",
    ]
    info = describe_samples(["007", "8"], None, book(["id", "group"], ["007", 1], [8, 2]))
    assert info.groups == ["1", "2"]
    assert read_folds(book(["id", "fold"], ["a", 0], ["b", 1.0])) == [{"a": "0", "b": "1"}]
    counts = read_class_counts(book(["id", "sky", "road"], ["a", 123456789012, None], ["b", 1, 2]))
    assert counts.counts.tolist() == [[123456789012, 0], [1, 2]]
    matrix = read_confusion(book([None, "sky", "road"], ["sky", 5, 1], ["road", 2, 7]))
    assert (matrix.counts.tolist(), matrix.labels) == ([[5, 1], [2, 7]], ["sky", "road"])
    assert "line 4: id 'x'" in refusal(read_class_table, book([], ["id"], [1], ["x"]))


@pytest.mark.parametrize("cell", ["#DIV/0!", "=B3+1"])
def test_a_cell_that_failed_or_was_never_calculated_is_not_0(tmp_path, cell):
    rows = [["id", "sky", "road"], ["a", cell, 1], ["b", 1, 2]]
    path = saved(tmp_path / "a.xlsx", workbook(data=rows))
    assert f"line 2: sky '{cell}'" in refusal(read_class_counts, str(path))
    saved(path, workbook(data=[rows[0], rows[2]], hidden=rows))
    assert read_class_counts(str(path)).counts.tolist() == [[1, 2]]


def test_a_failed_cell_of_libreoffice_reads_as_its_text(tmp_path):
    cell = (
        '<table:table-cell office:value-type="string" office:string-value="" '
        'calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>'
    )
    content = f'<table:table table:name="a"><table:table-row>{cell}</table:table-row></table:table>'
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": content,
    }
    data = archive(tmp_path / "a.zip", parts).read_bytes()
    assert workbook_sheets(data, "a.ods") == {"a": [["#DIV/0!"]]}


def test_a_sheet_is_chosen_only_where_one_alone_fits(tmp_path):
    old, new = [["id", "name"], [0, "old"]], [["id", "name"], [0, "new"]]
    path = saved(tmp_path / "a.xlsx", workbook(notes=[["Read me"]], old=old, new=new))
    assert "several sheets that may hold the table: old, new" in refusal(
        read_class_table, str(path)
    )
    saved(path, workbook(notes=[["Read me"]], hidden=old, new=new))
    assert read_class_table(str(path)).names == ["new"]


def test_damaged_workbooks_never_crash(tmp_path):
    data, read = workbook(data=[["id", "name"], [0, "a"]]), []
    for damaged in [*truncations(data), *corruptions(data)]:
        with suppress(InputError):
            read.append(read_class_table(str(saved(tmp_path / "a.xlsx", damaged))).names)
    assert ["a"] in read


@pytest.mark.parametrize(("name", "kind"), [("splits.pkl", "a pickle"), ("a.parquet", "Parquet")])
def test_formats_that_are_not_read_are_named(tmp_path, name, kind):
    assert kind in refusal(read_folds, str(saved(tmp_path / name, b"\x80\x04\x00")))


@pytest.mark.parametrize(
    ("cell", "other", "value"),
    [
        ("1,100", "0.9", 1100),
        ("1,100", "0,9", 1.1),
        ("1,100", "2,345,678", 1100),
        ("1.100", "0,9", 1100),
        ("1.100", "7", 1.1),
        ("0,125", "7", 0.125),
    ],
)
def test_other_cells_settle_a_mark(cell, other, value):
    assert number_parser([cell, other])(cell) == value


def test_an_ambiguous_number_is_refused_with_both_ways_to_write_it(tmp_path):
    sheet = read_sheet(saved(tmp_path / "a.csv", b'x,y\n"1,100",7\n'), ["x"])
    message = refusal(sheet.numbers, [0, 1])
    assert "line 2: x '1,100'" in message and "write 1100 " in message and "or 1.1000" in message
    assert (parse_number("1100"), parse_number("1.1000")) == (1100, 1.1)
    with pytest.raises(ValueError, match="may be a fraction"):
        number_parser(["1,100", "0.5", "0,5"])("1,100")
