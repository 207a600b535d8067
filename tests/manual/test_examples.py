"""The manual's examples run, print what it says, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray
import yaml
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_validate

import ioulab
from ioulab.config.claim import Claim
from ioulab.config.project import Config
from tests.manual import workspace
from tests.support import ROOT, run_ioulab

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# CI itself runs make, tests/install runs pip, and tests/clusters has a Slurm.
RUN_ELSEWHERE = re.compile(r"^(make|pip) |--profile slurm|cluster=slurm")
# These need nothing of the shell but its quoting.
PLAIN_COMMAND = re.compile(r"ioulab [^*$|&<>;~{]*")
QUICK_CLAIM = "pooled-or-per-image"


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language in languages]


def pages_with(*languages):
    return [page for page in PAGES if blocks(page, *languages)]


@pytest.fixture(scope="module")
def template(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("manual")
    workspace.build(folder, data)
    return folder


@pytest.fixture
def folder(template, tmp_path, data, monkeypatch):
    shutil.copytree(template, tmp_path, symlinks=True, dirs_exist_ok=True)
    for name in ("Snakefile", "workflow"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("COLUMNS", "80")
    # So `reproduce` downloads nothing, and checks one claim where the example names none.
    monkeypatch.setenv("IOULAB_DATA", str(data))
    monkeypatch.setenv("IOULAB_CLAIMS", QUICK_CLAIM)
    return tmp_path


def run(command):
    if PLAIN_COMMAND.fullmatch(command):
        return run_ioulab(*shlex.split(command, comments=True)[1:]).stdout
    if "snakemake" in command:
        command += " --configfile config.yaml"
    done = subprocess.run(["bash", "-ec", command], capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize("page", pages_with("sh", "bash", "console"))
def test_commands(page, folder):
    for block in blocks(page, "yaml"):
        if named := re.match(r"# (\S+\.yaml)\n", block):  # a file that the reader is to save
            (folder / named[1]).write_text(block)
    for block in blocks(page, "sh", "bash"):
        for command in block.replace("\\\n", "").splitlines():
            if not RUN_ELSEWHERE.search(command):
                run(command)
    for block in blocks(page, "console"):
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = example.splitlines()
            printed = " ".join(run(command).split())
            for line in (line for line in shown if line != "..."):
                assert " ".join(line.split()) in printed


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page, folder):
    counts = np.random.default_rng(0).integers(1, 50, (2, 2) if page == "matrices" else (40, 3))
    names = {
        "ioulab": ioulab,
        "xarray": xarray,
        "cross_validate": cross_validate,
        "counts": counts,
        "patients": np.arange(40) // 2,
        "model": DummyClassifier(),
        "X": counts,
        "y": np.arange(40) % 2,
    }
    for block in blocks(page, "python"):
        exec(block, names)
    if page == "training":
        assert names["scores"]["dataset"] > 0.8
        assert f"{100 * names['scores']['dataset']:.2f}" in (folder / "report.html").read_text()


@pytest.mark.parametrize("page", pages_with("yaml"))
def test_configs_and_their_fragments_are_valid(page):
    for settings in map(yaml.safe_load, blocks(page, "yaml")):
        if "figures" in settings:
            Claim.model_validate(yaml.load(yaml.dump(settings), yaml.BaseLoader) | {"format": 1})
        elif settings.keys() <= Config.model_fields.keys():
            Config.model_validate({"datasets": {"any": {"truth": "masks"}}, **settings})
        else:
            Config.model_validate({"datasets": {"any": {"truth": "masks", **settings}}})


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", PAGES[page].read_text()):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_readme_lists_every_page():
    readme = PAGES["README"].read_text()
    assert [page for page in PAGES if page != "README" and f"docs/{page}.md" not in readme] == []
