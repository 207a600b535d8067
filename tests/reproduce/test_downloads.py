import functools
import http.server
import json
import re
import shutil
import threading
import zipfile

import pytest
import yaml

from ioulab.reproduce.claims import SHIPPED
from ioulab.reproduce.data import content_digest


@pytest.fixture
def server(tmp_path):
    """Serves `server.folder` on loopback at `server.url`, and notes the `server.requests`."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            self.server.requests.append(self.path)

        def log_message(self, *_):
            pass

    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(Handler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.folder, server.requests = folder, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def published(paper, server, tmp_path):
    """The paper's claim, away from its masks, which are in one archive on the server."""
    shutil.make_archive(server.folder / "paper", "zip", tmp_path, "paper")
    data = {
        name: {
            "url": f"{server.url}/paper.zip",
            "inside": f"paper/{name}",
            "digest": content_digest(str(paper.parent / name)),
        }
        for name in ("truth", "ours", "theirs")
    }
    claim = tmp_path / "table.yaml"
    claim.write_text(f"{paper.read_text()}terms: For research only.\ndata: {json.dumps(data)}")
    return claim


def test_data_is_downloaded_once_with_its_terms_shown(reproduce, published, server):
    first, second = reproduce(published, "--json"), reproduce(published, "--json")
    assert first.claims["table"]["verdict"] == second.claims["table"]["verdict"] == "passed"
    assert "For research only." in first.errors
    assert server.requests == ["/paper.zip"]


def test_a_data_folder_means_that_nothing_is_downloaded(reproduce, published, server, tmp_path):
    assert (
        reproduce(published, "--json", "--data", tmp_path).claims["table"]["verdict"] == "not run"
    )
    assert server.requests == []


@pytest.mark.parametrize("content", [None, b"<html>Please log in</html>"])
def test_a_failed_download_is_not_run_and_is_tried_again(reproduce, published, server, content):
    archive = server.folder / "paper.zip"
    whole = archive.read_bytes()
    archive.write_bytes(content) if content else archive.unlink()
    finished = reproduce(published, "--json")
    assert (finished.status, finished.claims["table"]["verdict"]) == (0, "not run")
    assert "paper.zip" in finished.claims["table"]["notes"][0]
    archive.write_bytes(whole)
    assert reproduce(published, "--json").claims["table"]["verdict"] == "passed"


def test_a_source_that_has_changed_fails(reproduce, published, server, paper):
    with zipfile.ZipFile(server.folder / "paper.zip", "a") as archive:
        archive.write(paper.parent / "ours/a.png", "paper/ours/c.png")
    assert reproduce(published).status == 1


@pytest.mark.parametrize("name", ["padilla-cats", "spine-instances", "voc-matrices"])
def test_shipped_claims_run_from_a_mirror_of_their_sources(reproduce, server, data, tmp_path, name):
    text = (SHIPPED / f"{name}.yaml").read_text()
    for path, source in yaml.safe_load(text)["data"].items():
        file = server.folder / source["url"].removeprefix("https://").replace("%", "_")
        file.parent.mkdir(parents=True, exist_ok=True)
        if "inside" not in source:
            shutil.copy(data / path, file)
            continue
        with zipfile.ZipFile(file, "a") as archive:
            for member in (data / path).iterdir():
                archive.write(member, f"{source['inside']}/{member.name}")
    mirrored = re.sub(r"https://(\S+)", lambda m: f"{server.url}/{m[1].replace('%', '_')}", text)
    assert all(
        own["url"].startswith(server.url) for own in yaml.safe_load(mirrored)["data"].values()
    )
    (tmp_path / "mirrored.yaml").write_text(mirrored)
    assert reproduce(tmp_path / "mirrored.yaml", "--json").claims["mirrored"]["verdict"] == "passed"


def test_a_table_of_class_areas_becomes_pixel_counts(reproduce, server, tmp_path):
    columns = ["Image", "dataset", "height", "width", "channels", "unlabeled"]
    columns += ["neutral", "neutral", "cat", "cat"]
    rows = [
        ["a.jpg", 1, 10, 20, 3, 60.0, 10.0, 1, 30.0, 1],
        ["a.jpg", 2, 10, 20, 3, 60.0, 10.0, 1, 30.0, 1],
        ["b.jpg", 2, 10, 10, 3, 50.0, 0.0, 0, 50.0, 2],
        ["test.jpg", 3, 10, 10, 3, 100.0, 0.0, 0, 0.0, 0],
    ]
    (server.folder / "areas.json").write_text(json.dumps({"columns": columns, "data": rows}))
    claim = {
        "title": "Two images",
        "source": "the cat's share is 60/180 in one and 50/100 in the other",
        "data": {"counts.csv": {"url": f"{server.url}/areas.json", "convert": "dataset-ninja"}},
        "split": {"sources": ["counts.csv"], "folds": 2},
        "figures": {"random": {"lwd": f"{1 / 12:.9f}"}},
    }
    (tmp_path / "areas.yaml").write_text(json.dumps(claim))
    assert reproduce(tmp_path / "areas.yaml", "--json").claims["areas"]["verdict"] == "passed"
