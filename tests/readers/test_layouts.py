"""Finding samples in folders and archives."""

import gzip
import io
import os
import pickle
import subprocess
import sys
import tarfile
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

from ioulab.config.source import Source
from ioulab.limits import MAX_ARCHIVE_BYTES, MAX_FOLDER_DEPTH
from ioulab.readers import archives
from ioulab.readers.files import list_files
from ioulab.readers.masks import find_masks, open_mask
from tests.readers.support import archive, blobs, dense, picture_bytes, read, refusal, saved

JUNK = [
    *(".DS_Store", "Thumbs.db", "desktop.ini", "notes.txt", "._a.png", "__MACOSX/._a.png"),
    *("__MACOSX/a.png", ".ipynb_checkpoints/a-checkpoint.png", "@eaDir/a.png/thumb.jpg"),
]
ARCHIVES = ["zip", "tar", "tar.gz", "tgz", "tar.bz2", "tar.xz"]


def folder(path, names):
    for name in names:
        saved(path / name, name.encode())
    return path


def found(path, **settings):
    return {sample: file.name for sample, file in find_masks(Source(path=path, **settings)).items()}


def test_ids_are_paths_without_extension_and_junk_is_left_out(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Zürich")
    names = ["a.png", "b/c.PNG", "d.nii.gz", "e.v1.tif", "f.ome.tiff", f"{decomposed}.bmp"]
    ids = ["a", "b/c", "d", "e.v1", "f", "Zürich"]
    assert found(folder(tmp_path, names + JUNK)) == dict(zip(ids, names, strict=True))
    assert found(tmp_path / "d.nii.gz") == {"d": "d.nii.gz"}


def test_declared_prefix_and_suffix(tmp_path):
    folder(tmp_path, ["s/m_1_Seg.png", "s/m_1.jpg", "s/m_1.png", "t/mask.png"])
    assert found(tmp_path, suffix="_seg") == {"s/m_1": "s/m_1_Seg.png"}
    assert found(tmp_path, suffix="_seg.png", prefix="m_") == {"s/1": "s/m_1_Seg.png"}
    assert found(tmp_path, suffix=".jpg") == {"s/m_1": "s/m_1.jpg"}
    assert found(tmp_path, suffix="mask") == {"t": "t/mask.png"}
    assert "*_gt" in refusal(found, tmp_path, suffix="_gt")
    (tmp_path / "s/m_1_Seg.png").unlink()
    assert "same sample id, s/m_1" in refusal(find_masks(Source(path=tmp_path))["s/m_1"].open)


def test_a_cityscapes_folder_gives_one_kind_of_file(tmp_path):
    kinds = ["color.png", "instanceIds.png", "labelIds.png", "labelTrainIds.png", "polygons.json"]
    folder(tmp_path, [f"ulm/ulm_0_19_gtFine_{kind}" for kind in kinds])
    assert list(found(tmp_path)) == ["ulm/ulm_0_19_gtFine_labelIds"]
    instances = find_masks(Source(path=tmp_path), instances=True)
    assert list(instances) == ["ulm/ulm_0_19_gtFine_instanceIds"]
    assert list(found(tmp_path, suffix="_gtFine_color")) == ["ulm/ulm_0_19"]


@pytest.mark.parametrize("other", ["", "_pred"])
def test_two_kinds_of_file_for_each_sample_need_a_suffix(tmp_path, other):
    folder(tmp_path, [f"{n}{kind}.tif" for n in "12" for kind in ("_mask", other)])
    assert "'suffix: _mask'" in refusal(found, tmp_path)
    assert list(found(tmp_path, suffix="_mask")) == ["1", "2"]
    assert len(found(tmp_path, suffix="")) == 4


def test_a_place_without_masks_says_what_it_has(tmp_path):
    assert "is empty" in refusal(found, tmp_path)
    assert "2 .stl" in refusal(found, folder(tmp_path, ["a.stl", "b.stl"]))
    assert "does not exist" in refusal(found, tmp_path / "absent")
    assert "does not exist" in refusal(found, tmp_path / "a.stl/below")


def test_links_are_followed_but_not_in_circles(tmp_path):
    folder(tmp_path, ["real/a.png", "set/b.png"])
    (tmp_path / "set/linked").symlink_to(tmp_path / "real")
    (tmp_path / "set/loop").symlink_to(tmp_path / "set")
    assert list(found(tmp_path / "set")) == ["b", "linked/a"]


def test_broken_links_and_pipes_are_errors(tmp_path):
    (tmp_path / "a.png").symlink_to(tmp_path / "gone")
    assert "a.png: does not exist" in refusal(read, tmp_path)
    (tmp_path / "a.png").unlink()
    os.mkfifo(tmp_path / "a.png")
    assert "not a regular file" in refusal(read, tmp_path)


def test_a_stamp_changes_even_if_size_and_time_are_restored(tmp_path):
    path = saved(tmp_path / "a.png", b"one")
    before, status = list_files(tmp_path, [".png"]), path.stat()
    assert list_files(tmp_path, [".png"]) == before
    while path.stat().st_ctime_ns == status.st_ctime_ns:  # the clock is coarse
        path.write_bytes(b"two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert list_files(tmp_path, [".png"])[0].stamp != before[0].stamp


def test_a_zarr_store_is_one_sample_whose_stamp_covers_its_chunks(tmp_path):
    array = zarr.create_array(tmp_path / "site/a.zarr", shape=(4, 4), chunks=(2, 2), dtype="u1")
    folder(tmp_path, ["site/b.png"])
    before = find_masks(Source(path=tmp_path))
    assert list(before) == ["site/a", "site/b"]
    array[3, 3] = 1
    assert find_masks(Source(path=tmp_path))["site/a"].stamp != before["site/a"].stamp


@pytest.mark.parametrize("kind", ARCHIVES)
def test_archives_read_as_folders_in_any_order_on_threads(tmp_path, kind):
    masks = {f"clip{n % 3}/{n}": blobs((9, 11), seed=n) for n in range(40)}
    members = {f"./upload/{name}.png": picture_bytes(mask) for name, mask in masks.items()}
    source = Source(path=archive(tmp_path / f"a.{kind}", members | dict.fromkeys(JUNK[:3], b"")))
    files = pickle.loads(pickle.dumps(find_masks(source)))
    assert set(files) == set(masks)
    order = np.random.default_rng(0).permutation(list(masks)).tolist()
    with ThreadPoolExecutor(4) as pool:
        for name, mask in zip(
            order, pool.map(lambda n: open_mask(files[n], source), order), strict=True
        ):
            assert_array_equal(dense(mask), masks[name])
    assert list(found(f"{source.path}/upload/clip1"))[:2] == ["1", "10"]
    assert list(tmp_path.iterdir()) == [tmp_path / f"a.{kind}"]


def test_another_process_inflates_an_archive_once(tmp_path):
    members = {f"{n}.png": bytes([n]) * 99 for n in range(50)}
    files = list_files(archive(tmp_path / "a.tar.gz", members), [".png"])
    script = (
        "import os, pickle, sys; files = pickle.load(sys.stdin.buffer); files[0].read_bytes();"
        "os.remove(files[0].archive.location); print(sum(f.read_bytes()[0] for f in files[::-1]))"
    )
    command = [sys.executable, "-c", script]
    assert int(subprocess.check_output(command, input=pickle.dumps(files))) == sum(range(50))


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_members_can_be_read_in_windows(tmp_path, kind, monkeypatch):
    monkeypatch.setattr("ioulab.readers.masks._SMALL_FILE_BYTES", 0)
    buffer, mask = io.BytesIO(), blobs((300, 200))
    np.save(buffer, mask)
    source = Source(
        path=archive(tmp_path / f"a.{kind}", {"b.txt": b"", "a.npy": buffer.getvalue()})
    )
    assert_array_equal(
        open_mask(find_masks(source)["a"], source).read(250, 260).dense(), mask[250:260]
    )


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_member_names_cannot_leave_the_archive(tmp_path, kind):
    (tmp_path / "in").mkdir()
    members = {"../a.png": b"a", f"{tmp_path}/b.png": b"b", "win\\c.png": b"c"}
    files = list_files(archive(tmp_path / f"in/a.{kind}", members), [".png"])
    assert {file.name: file.read_bytes() for file in files} == {
        "a.png": b"a",
        f"{str(tmp_path)[1:]}/b.png": b"b",
        "win/c.png": b"c",
    }
    assert [path.name for path in tmp_path.rglob("*")] == ["in", f"a.{kind}"]


def test_tar_links_reach_only_members(tmp_path):
    folder(tmp_path, ["set/a.png", "outside.png"])
    (tmp_path / "set/b.png").hardlink_to(tmp_path / "set/a.png")
    (tmp_path / "set/c.png").symlink_to("a.png")
    (tmp_path / "set/d.png").symlink_to(tmp_path / "outside.png")
    with tarfile.open(tmp_path / "a.tar", "w") as packed:
        packed.add(tmp_path / "set", "set")
    *inside, outside = list_files(tmp_path / "a.tar", [".png"])
    assert [file.read_bytes() for file in inside] == [b"set/a.png"] * 3
    assert "link to no file" in refusal(outside.read_bytes)


def test_a_tar_cut_between_members_is_refused(tmp_path):
    path = archive(tmp_path / "a.tar", {"a.png": b"a", "b.png": b"b"})
    path.write_bytes(path.read_bytes()[:1024])
    assert "end marker" in refusal(found, path)


def test_zip_names_and_stamps(tmp_path):
    path = archive(tmp_path / "a.zip", {"XX.png": b"1", "b.png": b"2"})
    path.write_bytes(path.read_bytes().replace(b"XX", "é".encode()))  # UTF-8, but not so flagged
    before = find_masks(Source(path=path))
    after = find_masks(Source(path=archive(path, {"é.png": b"1", "b.png": b"3", "c.png": b""})))
    assert before["é"].stamp == after["é"].stamp
    assert before["b"].stamp != after["b"].stamp
    assert "twice" in refusal(found, archive(path, {"a.png": b"1", "./a.png": b"2"}))


def test_an_archive_that_claims_too_much_is_refused_unread(tmp_path, monkeypatch):
    header = tarfile.TarInfo("a.png")
    header.size = MAX_ARCHIVE_BYTES + 1
    path = saved(tmp_path / "a.tar.gz", gzip.compress(header.tobuf(tarfile.GNU_FORMAT)))
    assert "expands past the limit" in refusal(found, path)
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 1000)
    assert "past the limit" in refusal(found, archive(tmp_path / "a.zip", {"a.png": bytes(1001)}))
    monkeypatch.setattr(archives, "MAX_ARCHIVE_MEMBERS", 1)
    two = archive(tmp_path / "b.zip", {"a.png": b"", "b.png": b""})
    assert "past the limit" in refusal(found, two)


def test_nesting_has_a_limit(tmp_path):
    deepest = "d/" * MAX_FOLDER_DEPTH + "a.png"
    assert len(found(folder(tmp_path / "fits", [deepest]))) == 1
    assert "folders deep" in refusal(found, folder(tmp_path / "over", ["d/" + deepest]))
    assert "folders deep" in refusal(found, archive(tmp_path / "a.zip", {"d/" + deepest: b""}))


@pytest.mark.parametrize("address", ["s3://key:SECRET@bucket/a", "ftp://me:SECRET@name/a"])
def test_credentials_in_an_address_are_refused_without_being_repeated(address):
    message = refusal(list_files, address, [".png"])
    assert "s3://" in message and "SECRET" not in message


@pytest.mark.parametrize("content", [b"shorter", b"longer than it was at first"])
def test_a_file_that_changes_after_listing_is_read_whole(tmp_path, content):
    (tmp_path / "a.png").write_bytes(b"as it was")
    (file,) = list_files(tmp_path, [".png"])
    (tmp_path / "a.png").write_bytes(content)
    assert file.read_bytes() == content
