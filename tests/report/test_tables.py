import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from ioulab.report.files import render_files
from ioulab.report.tables import sample_rows, to_csv
from ioulab.report.terminal import print_results
from ioulab.results import Results
from tests.report.ratios import RatioScorer, summarised
from tests.report.scenes import AWKWARD_NAMES, mosaic


@pytest.fixture(scope="module")
def awkward():
    return mosaic(AWKWARD_NAMES, AWKWARD_NAMES, word="=cmd|<b>")[0]


def parsed(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def printed(document, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    print_results(document, console)
    return console.file.getvalue()


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_text_that_a_spreadsheet_would_run_is_quoted(text):
    assert parsed(to_csv([[text]])) == [[f"'{text}"]]


def test_numbers_stay_numbers_and_undefined_is_empty():
    row = [-0.5, np.float64(0.1), "-1", "007", None, float("nan"), np.int64(3)]
    assert to_csv([row]) == "-0.5,0.1,-1,007,,,3\r\n"


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1)), min_size=2, max_size=4))
def test_any_text_survives_csv(row):
    [cells] = parsed(to_csv([row]))
    assert all(cell in (text, f"'{text}") for cell, text in zip(cells, row, strict=True))


def test_samples_of_models_with_different_figures():
    rows = [
        *sample_rows("a", ["x", "y"], ["iou", "pq"], {"iou": np.array([0.5, np.nan])}),
        *sample_rows("b", ["y"], ["iou", "pq"], {"pq": np.array([1.0])}),
    ]
    assert to_csv(rows).split() == ["a,x,0.5,", "a,y,,", "b,y,,1.0"]


def test_every_csv_file_is_rectangular_exact_and_free_of_formulas(awkward):
    tables = {n: parsed(text) for n, text in render_files(awkward).items() if n.endswith(".csv")}
    assert len(tables) == 6
    for rows in tables.values():
        assert len({len(row) for row in rows}) == 1
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "@", "+"))]
    [row] = [row for row in tables["scores.csv"] if row[:3] == ["'=1+1", "convention", "dataset"]]
    model = awkward["models"]["=1+1"]
    assert [*map(float, row[3:6])] == [model["scores"]["dataset"], *model["intervals"]["dataset"]]


def test_names_stay_text_in_markdown(awkward):
    tokens = MarkdownIt("commonmark").enable("table").parse(render_files(awkward)["tables.md"])
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    assert set(AWKWARD_NAMES) <= {child.content for child in inline}
    assert sum(token.type == "table_open" for token in tokens) == 4 + len(AWKWARD_NAMES)


def test_names_stay_text_in_latex(awkward):
    latex = render_files(awkward)["tables.tex"].split("\n", 1)[1]
    commands = set(re.findall(r"\\([a-zA-Z]+)", latex))
    layout = {"begin", "end", "centering", "caption", "toprule", "midrule", "bottomrule", "pm"}
    assert all(command.startswith("text") for command in commands - layout)
    assert not re.search(r"(?<!\\)[%#_$^~<>]", latex.replace(r"$\pm$", ""))
    for columns, body in re.findall(r"tabular}\{(\w+)}(.*?)\\end", latex, re.DOTALL):
        rows = body.split("\\\\\n")[:-1]
        assert {len(re.split(r"(?<!\\)&", row)) for row in rows} == {len(columns)}


def test_names_stay_text_in_the_terminal(awkward):
    text = printed(awkward)
    assert all(name in text for name in AWKWARD_NAMES)
    text = printed(summarised({"a\x1b[2Jb": RatioScorer([1], warnings=["\x1b]0;title\x07"])}))
    assert "\x1b" not in text
    assert r"a\x1b[2Jb" in text


def test_the_terminal_leads_with_the_headline_and_fits_a_screen():
    names = [f"a-long-experiment-name/checkpoint-{step}" for step in range(3)]
    document = mosaic(names, ["a", "b", "c"])[0]
    lines = printed(document).splitlines()
    best = document["models"][document["rankings"]["order"][0]]
    assert f"{best['scores']['dataset']:.4f}" in lines[4]
    assert max(map(len, lines)) <= 80
    assert len(lines) < 60
    assert "…" not in "".join(lines)


def test_the_repeats_of_a_split_are_taken_together():
    scorer = RatioScorer([0.1, 0.2, 0.5, 0.8])
    folds = {
        f"k.{n}": dict(zip(scorer.sample_ids, f, strict=True))
        for n, f in enumerate(["aabb", "abab"])
    }
    document = summarised({"a": scorer}, folds=folds)
    document["splits"] = {name: {"repeat_of": "k"} for name in folds}
    deviation = np.std([0.15, 0.65, 0.3, 0.5], ddof=1)
    assert re.search(rf"a, k +0.4000 ± {deviation:.4f}", printed(document))
    assert f"| a, k | 40.00 ± {100 * deviation:.2f} |" in Results(document, {}).to_markdown()


def test_what_affects_the_score_is_said_everywhere():
    document = summarised({"a": RatioScorer([1, 0], warnings=["Check the ids."])})
    document["models"]["a"] |= {"missing": 3, "missing_as": "empty", "resized": 2}
    document["failed_models"] = {"b": "its folder is empty"}
    document["provenance"] = {"config": {"resize": "nearest"}}
    results = Results(document, {})
    for text in (printed(document), results.to_html(), results._repr_html_()):
        assert "b could not be evaluated: its folder is empty" in text
        assert "a: no prediction for 3 samples (scored as empty)" in text
        assert "a: 2 predictions resized (nearest)" in text
        assert "Check the ids." in text
    assert "scored as empty" in results.methods
    assert "nearest" in results.methods


@pytest.mark.parametrize("scorers", [{}, {"a": RatioScorer([0, 0], [0, 0])}])
def test_having_no_score_is_reported_plainly(scorers):
    document = summarised(scorers, folds={"k": {"s0": "0", "s1": "1"}})
    shown = [printed(document), render_files(document)["report.html"]]
    assert all(
        "There is no score" in text for text in [*shown, Results(document, {})._repr_html_()]
    )


def test_results_as_labelled_arrays():
    scorers = {"a": RatioScorer([2, 3], [7, 6]), "b": RatioScorer([1], [4], ids=["s1"])}
    per_sample = {m: {"id": s.sample_ids, **s.per_sample()} for m, s in scorers.items()}
    results = Results(summarised(scorers), per_sample)
    dataset = results.dataset
    assert dataset.score.sel(model="a", convention="pooled") == results.scores["a"]["pooled"]
    assert dataset.score.sel(convention="by-object").isnull().all()
    _, high = results.document["models"]["a"]["intervals"]["mean"]
    assert dataset.interval.sel(model="a", convention="mean", bound="high") == high
    np.testing.assert_array_equal(
        dataset.sample_score.sel(figure="iou"), [[2 / 7, 3 / 6], [np.nan, 1 / 4]]
    )
    assert repr(results) == "<Results under 'pooled': a 0.3846, b 0.2500>"
    assert "| a | **38.46** |" in results.to_markdown()
    assert r"a & \textbf{38.46} &" in results.to_latex()
    assert results.to_csv().startswith("model,kind,name,value")
