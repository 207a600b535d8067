import functools
import http.server
import json
import shutil
import threading
import zipfile
from pathlib import Path

import pytest

from ioulab.reproduce.claims import load_claims
from ioulab.reproduce.data import content_digest, locate_inputs


@pytest.fixture
def server(tmp_path):
    """Serves `server.folder` on loopback at `server.url`, and notes the `server.requests`.

    `server.headers` replace those that it would send, or with None remove them.
    """

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_header(self, keyword, value):
            if (value := self.server.headers.get(keyword, value)) is not None:
                super().send_header(keyword, value)

        def log_request(self, *_):
            self.server.requests.append(self.path)

        def log_message(self, *_):
            pass

    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(Handler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.folder, server.requests, server.headers = folder, [], {}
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
    size = f"{(server.folder / 'paper.zip').stat().st_size / 1000:.1f}"
    assert f"Size: {size} kB" in first.errors and f"{size}/{size} kB" in first.errors
    assert second.errors == ""
    assert server.requests == ["/paper.zip"]


def test_progress_is_shown_where_the_server_gives_no_size(reproduce, published, server):
    server.headers = {"Content-Length": None}
    finished = reproduce(published)
    assert "the server does not say" in finished.errors and " kB" in finished.errors
    assert "table: passed" in finished.output


def test_a_data_folder_means_that_nothing_is_downloaded(reproduce, published, server, tmp_path):
    assert (
        reproduce(published, "--json", "--data", tmp_path).claims["table"]["verdict"] == "not run"
    )
    assert server.requests == []


def cached(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache").rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("content", "headers", "cause"),
    [
        (None, {}, "404"),
        (b"<html>Please log in</html>", {}, "was not kept"),
        (b"<html>Please log in</html>", {"Content-type": "text/html"}, "gave a web page"),
        (b"PK", {"Content-Length": "9000"}, "cut short"),
    ],
)
def test_a_failed_download_is_not_run_and_is_tried_again(
    reproduce, published, server, tmp_path, content, headers, cause
):
    archive = server.folder / "paper.zip"
    whole = archive.read_bytes()
    archive.write_bytes(content) if content else archive.unlink()
    server.headers = headers
    finished = reproduce(published, "--json")
    assert (finished.status, finished.claims["table"]["verdict"]) == (0, "not run")
    [note] = finished.claims["table"]["notes"]
    assert "paper.zip" in note and cause in note
    assert (server.requests, cached(tmp_path)) == (["/paper.zip"], [])
    archive.write_bytes(whole)
    server.headers = {}
    assert reproduce(published, "--json").claims["table"]["verdict"] == "passed"


def test_a_source_that_has_changed_fails_and_is_not_kept(
    reproduce, published, server, paper, tmp_path
):
    with zipfile.ZipFile(server.folder / "paper.zip", "a") as archive:
        archive.write(paper.parent / "ours/a.png", "paper/ours/c.png")
    finished = reproduce(published)
    assert (finished.status, cached(tmp_path)) == (1, [])
    assert "ours is not the claim's data" in finished.output


def test_a_file_that_was_damaged_in_the_cache_is_dropped(reproduce, published, tmp_path):
    reproduce(published)
    [name] = cached(tmp_path)
    (tmp_path / "cache/ioulab" / name).write_bytes(b"damaged")
    assert "table: not run" in reproduce(published).output
    assert "table: passed" in reproduce(published).output


@pytest.fixture
def from_server(server, reproduce, tmp_path):
    """Locates a shipped claim's inputs, with each URL's file name on the server in its place."""

    def locate(name):
        [file] = load_claims([name])
        claim = file.claim()
        data = {
            path: declared.model_copy(update={"url": f"{server.url}/{Path(declared.url).name}"})
            for path, declared in claim.data.items()
        }
        return locate_inputs(claim.model_copy(update={"data": data}), tmp_path, None)

    return locate


def test_dataset_ninjas_real_table_becomes_the_pinned_counts(from_server, server, data):
    folder = data / "voc2012_class_counts"
    shutil.copy(folder / "classes_per_image.json", server.folder)
    [found] = from_server("stratify-voc").values()
    assert (found.is_present, found.differs, found.note) == (True, False, None)
    assert Path(found.location).read_bytes() == (folder / "counts.csv").read_bytes()


def test_a_converted_download_is_held_to_its_digest(from_server, server, data, tmp_path):
    table = json.loads((data / "voc2012_class_counts/classes_per_image.json").read_text())
    for row in table["data"]:
        row[table["columns"].index("Unlabeled")] += 1
    (server.folder / "classes_per_image.json").write_text(json.dumps(table))
    [found] = from_server("stratify-voc").values()
    assert (found.is_present, found.differs, cached(tmp_path)) == (False, True, [])


def test_a_table_of_another_layout_is_not_converted(from_server, server, tmp_path):
    table = {"columns": ["Image", "height", "cat"], "data": [["a.jpg", 10, 30.0]]}
    (server.folder / "classes_per_image.json").write_text(json.dumps(table))
    [found] = from_server("stratify-voc").values()
    assert (found.is_present, cached(tmp_path)) == (False, [])
    assert "is not a readable table of class areas" in found.note
