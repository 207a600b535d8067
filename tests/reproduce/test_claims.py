import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from ioulab.api.explain import open_results
from ioulab.reproduce.data import content_digest
from tests.support import ROOT, run_ioulab, write_masks


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def pin(paper):
    digests = {
        name: content_digest(str(paper.parent / name)) for name in ("truth", "ours", "theirs")
    }
    data = {name: {"digest": digest, "extension": ".png"} for name, digest in digests.items()}
    paper.write_text(f"{paper.read_text()}data: {json.dumps(data)}\n")


def verdicts(finished):
    return [figure["verdict"] for figure in finished.claims["table"]["figures"]]


def test_a_claim_that_holds_prints_and_keeps_its_table(reproduce, paper, tmp_path):
    finished = reproduce(paper.parent, "--out", tmp_path / "out")
    rows = [line.split() for line in finished.output.splitlines()]
    assert finished.status == 0
    assert ["ours", "foreground-per-image", "50.0%", "50.00%", "+0.00%", "0.05%", "passed"] in rows
    assert (
        "| 0.250 | 0.2500 | +0.0000 | 0.0005 | passed |" in (tmp_path / "out/claims.md").read_text()
    )
    assert (
        json.loads((tmp_path / "out/claims.json").read_text())["claims"]["table"]["verdict"]
        == "passed"
    )


def test_kept_results_open_in_explain_without_the_data(reproduce, paper, tmp_path):
    finished = reproduce(paper, "pooled-or-per-image", "--out", tmp_path / "out", "--json")
    shutil.rmtree(paper.parent)
    assert finished.claims["table"]["results"] == [str(tmp_path / "out/table")]
    for folder, model, number in [
        (tmp_path / "out/table", "ours", "0.250"),
        (finished.claims["pooled-or-per-image"]["results"][1], "unlike-sizes", "0.181"),
    ]:
        explainer = open_results(Path(folder), [model])
        assert explainer.caveat is None
        assert "foreground-dataset" in explainer.search(number)[model].named


def test_a_figure_may_be_that_of_a_group_or_a_sample(reproduce, paper):
    edit(paper, "binary: true", "binary: true\n  group: ^(.)")
    for side, mask in (("truth", [1, 1, 0, 0]), ("ours", [1, 0, 0, 0]), ("theirs", [1, 1, 0, 0])):
        write_masks(paper.parent / side, {"b2": mask})
    figures = "foreground-dataset@b: 0.200, foreground-per-image@b: 0.250, dice@b2: 0.733"
    edit(paper, "foreground-dataset: 0.250, foreground-per-image: 50.0%", figures)
    assert verdicts(reproduce(paper, "--json")) == ["passed"] * 4
    edit(paper, "dice@b2", "dice@c")
    assert "the name of a group or the id of a sample" in reproduce(paper).errors


@pytest.mark.parametrize(
    ("addition", "weakness"),
    [
        ("", None),
        ("tolerance: {absolute: 0.37, reason: seeds}", None),
        ("tolerance: {absolute: 0.38, reason: seeds}", "too wide to tell ours from theirs"),
        ("weak: Read off a slide.", "Read off a slide."),
    ],
)
def test_a_weak_claim_is_labelled_and_not_counted(reproduce, paper, tmp_path, addition, weakness):
    edit(paper, "dataset/foreground", "foreground-dataset")
    paper.write_text(f"{paper.read_text()}kind: paper\n{addition}")
    finished = reproduce(paper, "--out", tmp_path / "out")
    kept = json.loads((tmp_path / "out/claims.json").read_text())
    assert (finished.status, kept["counted"]) == (0, 0 if weakness else 3)
    assert ("passed (weak)" in (tmp_path / "out/claims.md").read_text()) == bool(weakness)
    assert (weakness or "3 figures reproduced: 3 from papers.") in finished.output


def test_a_ratio_whose_tolerance_reaches_one_is_weak(reproduce, tmp_path):
    counts = np.random.default_rng(0).integers(1, 99, (12, 2))
    rows = "".join(f"image{at},{cat},{dog}\n" for at, (cat, dog) in enumerate(counts))
    (tmp_path / "counts.csv").write_text(f"id,cat,dog\n{rows}")
    claim = {
        "title": "A ratio",
        "source": "this test",
        "split": {"sources": ["counts.csv"], "folds": 2, "seeds": 2},
        "figures": {"ips/random": {"pld": "0.6"}},
    }
    for absolute, weakness in ((0.39, None), (0.41, "to tell ips from random.")):
        claim["tolerance"] = {"absolute": absolute, "reason": "seeds"}
        (tmp_path / "ratio.yaml").write_text(json.dumps(claim))
        found = reproduce(tmp_path / "ratio.yaml", "--json").claims["ratio"]["weak"]
        assert found.endswith(weakness) if weakness else found is None


def test_models_that_miss_one_score_are_explained_together(reproduce, paper):
    edit(paper, "foreground-dataset: 0.250, foreground-per-image: 50.0%", "dataset: 0.250")
    write_masks(paper.parent / "theirs", {"b": [1, 0, 0, 0]})
    edit(paper, "dataset/foreground: 1.00", "dataset: 0.500")
    notes = reproduce(paper, "--json").claims["table"]["notes"]
    at = notes.index("ours and theirs: 0.250 and 0.500 are their scores under")
    assert notes[at + 1].startswith("  0.250000  0.500000  foreground-dataset")


def test_a_digest_can_be_that_of_some_subfolders(tmp_path):
    write_masks(tmp_path / "some", {"cows/0": [1], "dog/0": [0]})
    write_masks(tmp_path / "all", {"cows/0": [1], "dog/0": [0], "dogs-jump/0": [1]})
    some, everything = str(tmp_path / "some"), str(tmp_path / "all")
    assert content_digest(everything, ".png", ["cows", "dog"]) == content_digest(some, ".png")
    assert content_digest(everything, ".png") != content_digest(some, ".png")


def test_a_mismatch_exits_with_1_and_names_the_convention_that_fits(paper):
    edit(paper, "foreground-dataset: 0.250", "foreground-dataset: 0.500")
    output = run_ioulab("reproduce", paper, "--data", paper.parent, status=1).stdout
    assert "mismatch" in output
    assert "foreground-per-image" in output.split("theirs dataset/foreground")[1]


@pytest.mark.parametrize(
    ("published", "tolerance", "status"),
    [
        ("0.3", "", 0),
        ("0.30", "", 1),  # a trailing zero is a digit like any other
        ("'25,0 %'", "", 0),
        ("250e-3", "", 0),
        ("25", "", 1),
        ("yes", "", 1),
        ("0.260", "tolerance: {absolute: 0.01, reason: seeds}", 0),
        ("0.261", "tolerance: {absolute: 0.01, reason: seeds}", 1),
    ],
)
def test_the_tolerance_is_the_printed_precision_unless_given(
    reproduce, paper, published, tolerance, status
):
    edit(paper, "0.250", published)
    paper.write_text(paper.read_text() + tolerance)
    assert reproduce(paper).status == status


def test_a_convention_of_the_claims_own_and_one_that_cannot_apply(reproduce, paper):
    edit(paper, "foreground-dataset: 0.250, foreground-per-image", "mine: 0.250, boundary")
    paper.write_text(paper.read_text() + "conventions: {mine: {background: exclude}}")
    finished = reproduce(paper, "--json")
    assert (finished.status, verdicts(finished)) == (1, ["passed", "mismatch", "passed"])
    assert "boundary does not apply" in finished.claims["table"]["notes"][0]


def test_altered_predictions_fail_even_where_the_scores_stay(reproduce, paper):
    pin(paper)
    (paper.parent / "ours" / "notes.txt").write_text("no part of the data")
    assert verdicts(reproduce(paper, "--json")) == ["passed"] * 3
    write_masks(paper.parent / "ours", {"a": [255, 0, 0, 0]})
    finished = reproduce(paper, "--json")
    assert (finished.status, verdicts(finished)) == (1, ["data differs"] * 2 + ["passed"])


@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_bytes(b"cut short")])
def test_damaged_predictions_are_a_failed_check(reproduce, paper, damage):
    pin(paper)
    damage(paper.parent / "ours" / "b.png")
    finished = reproduce(paper, "--json")
    assert (finished.status, finished.claims["table"]["verdict"]) == (1, "failed")


@pytest.mark.parametrize(
    ("absent", "expected"),
    [("ours", ["not run", "not run", "passed"]), ("truth", ["not run"] * 3)],
)
def test_absent_data_is_not_run_and_never_passed(reproduce, paper, absent, expected):
    pin(paper)
    shutil.rmtree(paper.parent / absent)
    finished = reproduce(paper, "--json", "--data", paper.parent)
    assert (finished.status, verdicts(finished)) == (0, expected)
    assert finished.claims["table"]["verdict"] == "not run"


def test_an_unpinned_input_is_told_its_digest_which_an_archive_shares(reproduce, paper, tmp_path):
    with tarfile.open(tmp_path / "masks.tar.gz", "w:gz") as archive:
        archive.add(paper.parent / "truth", "another-name")
    paper.write_text(paper.read_text() + "data: {truth: {}}")
    assert content_digest(str(tmp_path / "masks.tar.gz")) in reproduce(paper).output


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("source: our paper\n", "", "source: is required"),
        ("0.250", "about a quarter", "line 8"),
        ("foreground-dataset", "foreground-datset", "such as 'ours: foreground-dataset'"),
        ("  theirs: {", "  thiers: {", "not among its models"),
        ("theirs: theirs", "theirs: {path: theirs, command: make}", "a claim runs none"),
        ("truth: truth", "truth: nowhere", "does not exist"),
        ("figures:", "set_functions: {pixels: 3}\nfigures:", "exactly one"),
        ("figures:", "data: {./truth: {}}\nfigures:", "not read by the protocol"),
        ("figures:", "data: {../truth: {}}\nfigures:", "below the data folder"),
        ("figures:", "tolerance: {absolute: 0.1}\nfigures:", "reason: is required"),
        ("figures:", "tolerance: {deviations: 2, reason: seeds}\nfigures:", "has no seeds"),
        ("figures:", "kind: blog\nfigures:", "leaderboard"),
        ("figures:", "format: 2\nfigures:", "format"),
    ],
)
def test_a_faulty_claim_is_bad_input(reproduce, paper, old, new, message):
    edit(paper, old, new)
    finished = reproduce(paper)
    assert finished.status == 2
    assert message in finished.errors


def test_unknown_claims_and_folders_are_bad_input(reproduce, tmp_path):
    assert "davis-2016" in reproduce("davies", "--data", tmp_path).errors
    assert "is not a folder" in reproduce("davis", "--data", tmp_path / "nowhere").errors


def test_a_claim_for_data_that_we_lack_runs_once_it_is_supplied(reproduce, tmp_path):
    assert "Register at" in reproduce("stratify-cityscapes", "--data", tmp_path).output
    rng = np.random.default_rng(0)
    for kind, most in (("labelIds", 34), ("instanceIds", 30_000)):
        masks = {f"train/ulm/{i}_gtFine_{kind}": rng.integers(most, size=(4, 4)) for i in range(20)}
        write_masks(tmp_path / "cityscapes/gtFine", masks)
    finished = reproduce("stratify-cityscapes", "--data", tmp_path, "--json")
    assert finished.status == 1
    assert all(figure["ours"] > 0 for figure in finished.claims["stratify-cityscapes"]["figures"])


def test_the_snakemake_target_fails_with_a_claim(paper, tmp_path):
    edit(paper, "0.250", "0.251")
    config = tmp_path / "config.yaml"
    config.write_text("datasets: {paper: {truth: paper/truth, binary: true}}")
    command = [sys.executable, "-m", "snakemake", "reproduce", "--cores", "1"]
    command += ["--snakefile", ROOT / "workflow/Snakefile", "--configfile", config]
    variables = {"IOULAB_DATA": "paper", "IOULAB_CLAIMS": "pooled-or-per-image paper/table.yaml"}
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True)
    assert done.returncode == 1, done.stderr
    assert "1 passed, 1 failed" in (tmp_path / "results/reproduce/claims.md").read_text()
