"""After each fault the same command gives the right scores, and what was published is intact."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest
import xarray

from ioulab.job.locks import exclusive
from ioulab.store.history import read_history
from tests.clusters.services import wait_until
from tests.nightly.projects import GATE, Project, hooked, make_truths, mean_iou, spoil
from tests.support import contents, run_ioulab

# Counts the writes of every process of a run, and kills them all at the chosen one. Unlike a
# timer, that hits the same moments on any machine, and wastes none of them on imports.
_KILLER = """
import os, signal, sys
tally = os.open({tally!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
def count(event, a):
    writes = event == "os.rename" or (event == "open" and a[2] & (os.O_WRONLY | os.O_RDWR))
    if writes and str(a[0]).startswith({folder!r}):
        os.write(tally, b".")
        if os.fstat(tally).st_size >= {moment}:
            os.killpg(0, signal.SIGKILL)
sys.addaudithook(count)
"""

# The first process other than the command itself to reach that step dies there.
_WORKER_KILLER = """
import os, signal, sys
def die_once(event, a):
    if event == {event!r} and {place!r} in str(a[0]) and os.getpid() != os.getpgid(0):
        try:
            os.mkdir({witness!r})
        except FileExistsError:
            return
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die_once)
"""


def _finish(process, status=0):
    _, errors = process.communicate(timeout=600)
    assert process.returncode == status, errors
    return errors


def _next_night(project, night, share):
    """Add a sample, relabel one, remove one, and predict again."""
    project.write("truth", make_truths(1, night, first=100 + night) | make_truths(1, night + 50))
    for side in ("truth", "a"):
        (project.folder / side / f"s{99 + night}.png").unlink(missing_ok=True)
    project.write("a", spoil(project.read("truth"), share, night))


@pytest.mark.parametrize(("command", "kills"), [("refresh", 6), ("run", 2)])
def test_kill_9_at_random_moments(tmp_path, command, kills):
    """Every other night the model regresses, which a kill must not hide."""
    project = Project(tmp_path / "project", gates=[GATE | {"tolerance": 0.1}])
    tally, chance = tmp_path / "tally", random.Random(kills)

    def run_until(moment):
        tally.unlink(missing_ok=True)
        hook = _KILLER.format(tally=str(tally), folder=str(project.folder), moment=moment)
        return project.start(command, env=os.environ | hooked(tmp_path / f"hook{moment}", hook))

    project.refresh()
    writes = {}  # by the night's status, since one that keeps no baseline writes less
    for night in range(kills + 1 + (command == "refresh")):
        regresses = night % 2 == 1
        status = int(regresses and command == "refresh")
        _next_night(project, night, 0.6 if regresses else 0.1)
        history, before = project.history, project.results["models"]["a"]["scores"]["dataset"]
        after = mean_iou(project.read("truth"), project.read("a"))
        if status not in writes:
            _finish(run_until(10**9), status)
            writes[status] = tally.stat().st_size
            continue
        # One moment from each stretch of the run.
        stretch = kills + len(writes) - 1 - night
        moment = int((stretch + chance.random()) / kills * writes[status] * 0.9)
        _finish(run_until(moment), -signal.SIGKILL)
        published = project.results["models"]["a"]["scores"]["dataset"]
        assert published in (before, pytest.approx(after))
        assert (project.out / "report.html").read_text().rstrip().endswith("</html>")
        project.refresh(status) if command == "refresh" else run_ioulab(command, project.config)
        project.assert_right()
        assert history.items() <= project.history.items()
        assert not read_history(project.out).damaged


def test_kill_9_at_random_instants(tmp_path):
    """A timer also hits the middle of a write, and the moments between writes."""
    project = Project(
        tmp_path, count=40, gates=[GATE | {"tolerance": 0.1}], cluster={"chunk_size": 24}
    )
    project.refresh()
    chance, duration, killed = random.Random(0), None, 0
    for night in range(6):
        _next_night(project, night, 0.1)
        history, before = project.history, project.results["models"]["a"]["scores"]["dataset"]
        process = project.start("refresh", "-v")
        process.stderr.readline()  # the imports are over
        started = time.monotonic()
        if duration is None:
            _finish(process)
            duration = time.monotonic() - started
            continue
        time.sleep(chance.uniform(0, duration))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        killed += process.returncode == -signal.SIGKILL
        after = mean_iou(project.read("truth"), project.read("a"))
        assert project.results["models"]["a"]["scores"]["dataset"] in (before, pytest.approx(after))
        for store in ("results.zarr", "models/a/counts.zarr", "truth/masks.zarr"):
            assert xarray.open_zarr(project.out / store).load().sizes["sample"] == 41
        project.refresh()
        project.assert_right()
        assert history.items() < project.history.items()
    assert killed


@pytest.mark.parametrize(
    ("event", "place"),
    [("os.rename", "models/a/masks.zarr/parts"), ("open", "run_uint16/c.0.0")],
    ids=["while storing", "while counting"],
)
def test_a_worker_killed_on_a_local_cluster(tmp_path, event, place):
    project = Project(tmp_path / "project")
    project.refresh()
    history = project.history
    _next_night(project, 0, 0.3)
    project.settings["cluster"] = {"kind": "local", "workers": 2}
    project.save()
    witness = tmp_path / "died"
    hook = _WORKER_KILLER.format(event=event, place=place, witness=str(witness))
    _finish(project.start(env=os.environ | hooked(tmp_path / "hook", hook)))
    assert witness.exists()
    project.assert_right()
    assert history.items() < project.history.items()


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 4 MiB, or None where mounting is not allowed."""
    (disk := tmp_path / "results").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        yield None
        return
    yield disk
    subprocess.run(["umount", disk], check=True)


def _refresh_with_room(project, disk, room):
    """With that many bytes free, or without a disk of our own, with a limit on each file."""
    if disk is None:
        limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room // 400},) * 2)"
        environment = hooked(project.folder / f"hook{room}", limit)
        return _finish(project.start(env=os.environ | environment), 2)
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
    errors = _finish(project.start(), 2)
    (disk / "filler").unlink()
    return errors


@pytest.mark.parametrize("room", [0, 100_000, 250_000])
def test_a_full_disk(tmp_path, small_disk, room):
    project = Project(tmp_path, gates=[GATE])
    project.refresh()
    history, results = project.history, project.results
    _next_night(project, 0, 0.6)
    errors = _refresh_with_room(project, small_disk, room)
    assert "free some space" in errors and "Traceback" not in errors
    if project.results != results:
        project.assert_right()
    assert not list(project.out.rglob("*.partial"))
    project.refresh(status=1)
    project.assert_right()
    assert history.items() < project.history.items()


def _truncate(content, chance):
    return content[: chance.randrange(len(content))]


def _flip_a_bit(content, chance):
    damaged = bytearray(content)
    damaged[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    return bytes(damaged)


def test_damage_to_any_chunk_or_manifest(tmp_path):
    """Each night a truth changes, so that the model's parts are read as well as its tables."""
    settings = {"cluster": {"workers": 1}, "uncertainty": {"resamples": 0}}
    project = Project(tmp_path / "project", count=2, gates=[GATE], **settings)
    project.refresh()
    intact = shutil.copytree(project.out, tmp_path / "intact")
    history, chance = project.history, random.Random(0)
    project.write("truth", {"s0": project.truths["s1"]})
    stored = [*intact.glob("truth/*.zarr"), *intact.glob("models/a/*.zarr")]
    groups = [*stored, *(part for store in stored for part in store.glob("*s/*/"))]
    patterns = ("zarr.json", "*/c/0", "*/c.*")
    files = sorted(file for g in groups for pattern in patterns for file in g.glob(pattern))
    assert len(files) > 40
    for file in files:
        shutil.rmtree(project.out)
        shutil.copytree(intact, project.out)
        damage = chance.choice([_truncate, _flip_a_bit])
        (project.out / file.relative_to(intact)).write_bytes(damage(file.read_bytes(), chance))
        project.refresh()
        project.assert_right()
        assert history.items() < project.history.items()


def test_run_mends_what_is_damaged_even_if_it_is_stopped_between_two_rules(tmp_path):
    project = Project(tmp_path)
    project.refresh()
    _next_night(project, 0, 0.3)
    project.refresh()
    history, chance = project.history, random.Random(0)
    for pattern, damage in [
        ("truth/masks.zarr/parts/*/run_uint8/c.0.0", _flip_a_bit),
        ("models/a/masks.zarr/shards/*/tile_str/c.0.0", _truncate),
        ("models/a/counts.zarr/shards/*/row_int64/c.0.0", _flip_a_bit),
    ]:
        files = sorted(project.out.glob(pattern))
        assert files
        for file in files:
            file.write_bytes(damage(file.read_bytes(), chance))
    (project.out / "results.json").write_text('{"format": 1, "mod')
    (project.out / "report.html").unlink()
    project.write("a", project.truths)
    assert not run_ioulab("run", project.config, "--", "--until", "ingest").stdout
    run_ioulab("run", project.config)
    project.assert_right()
    assert project.history == history
    assert "The data changed" in (project.out / "report.html").read_text()


def test_runs_at_once_take_turns(tmp_path):
    project = Project(tmp_path)
    project.refresh()
    _next_night(project, 0, 0.3)
    with exclusive(project.out.parent):
        before = contents(project.out)
        runs = [project.start(command) for command in ("refresh", "refresh", "run", "prune")]
        for run in runs:
            assert "Waiting for another run" in run.stderr.readline()
        assert contents(project.out) == before
    for run in runs:
        _finish(run)
    project.assert_right()
    history = read_history(project.out)
    assert (len(history.runs), history.damaged) == (3, [])
    assert history.runs[-1]["files"]["models/a"]["decoded"] == 0


def test_a_dead_run_does_not_keep_the_lock_even_if_its_command_lives_on(tmp_path):
    project = Project(tmp_path)
    command = "test -e started || { touch started; sleep 600; }"
    project.dataset["models"]["a"] = {"path": "a", "command": command}
    project.save()
    first = project.start()
    try:
        wait_until((tmp_path / "started").exists, "the command to start")
        second = project.start()
        assert "Waiting for another run" in second.stderr.readline()
        first.kill()
        _finish(second)
    finally:
        os.killpg(first.pid, signal.SIGKILL)
        first.communicate()
    project.assert_right()
    assert len(project.history) == 1
