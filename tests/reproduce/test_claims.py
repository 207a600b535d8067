import json
import os
import shutil
import subprocess
import sys
import tarfile

import numpy as np
import pytest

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
