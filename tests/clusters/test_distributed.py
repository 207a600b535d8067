"""Local clusters and running schedulers."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import dask
import distributed
import numpy as np
import psutil
import pytest

import ioulab
from ioulab.config.cluster import Cluster
from ioulab.errors import InputError
from ioulab.execution.runner import Runner
from tests.clusters.services import wait_until
from tests.clusters.support import listening_addresses, local_cluster, tasks_named
from tests.support import run_ioulab, write_masks


def test_a_local_cluster_listens_only_on_loopback_and_leaves_nothing():
    before, environment = listening_addresses(), dict(os.environ)
    with Runner(Cluster(kind="local", workers=2, options={"dashboard_address": None})) as runner:
        workers = set(runner.map("pid", [os.getpid] * 20))
        opened = listening_addresses() - before
    # The scheduler and each worker have two ports, and each worker's nanny has one.
    assert len(opened) == 8
    assert {host for host, _ in opened} == {"127.0.0.1"}
    assert not listening_addresses() - before
    assert not any(map(psutil.pid_exists, workers))
    assert os.environ == environment


def test_a_script_without_a_main_guard_runs_once_and_in_silence(masks, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, ioulab\n"
        "results = ioulab.evaluate(*sys.argv[1:], classes=3, cluster='local', workers=2)\n"
        "print(results.scores['model']['dataset'])\n"
    )
    done = subprocess.run(
        [sys.executable, script, masks.truth, masks.model],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert done.stderr == ""
    assert float(done.stdout) == masks.score
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [script]


def test_chunks_suit_the_threads_that_a_scheduler_really_has():
    # More than five workers, which is all that a scheduler describes unless asked.
    with (
        local_cluster(n_workers=7, threads_per_worker=3, processes=False) as large,
        Runner(Cluster(address=large.scheduler_address)) as runner,
    ):
        assert runner.workers == 21
        assert len(runner.chunks(range(840))) == 84


def test_the_graph_grows_with_shards_and_the_cluster_keeps_nothing(cluster, tmp_path):
    folder = write_masks(tmp_path / "masks", {n: np.eye(4) for n in range(400)})
    names = ("ingest_truth", "ingest_masks", "count_pairs_masks", "tabulate_masks", "")
    before = [tasks_named(cluster, name) for name in names]
    settings = {"address": cluster.scheduler_address, "chunk_size": 64}
    ioulab.evaluate(folder, folder, classes=2, cluster=settings, out=tmp_path / "out")
    *by_stage, total = (tasks_named(cluster, n) - old for n, old in zip(names, before, strict=True))
    shards = len(list(tmp_path.glob("out/truth/masks.zarr/shards/*")))
    assert 8 <= shards <= 30
    assert by_stage == [shards] * 4
    assert total < 6 * shards + 40
    wait_until(lambda: not cluster.scheduler.tasks, "the scheduler to forget the tasks")


def test_the_client_neither_examines_files_nor_opens_counts(cluster, masks, tmp_path, monkeypatch):
    for name in ("readers.source_file.local_file", "tasks.shards.read_rows"):
        monkeypatch.setattr(f"ioulab.{name}", None)
    assert masks.evaluate(scheduler=cluster.scheduler_address, out=tmp_path) == masks.score


def test_the_performance_report_names_the_stages(masks, tmp_path):
    report = tmp_path / "reports" / "dask.html"
    run_ioulab("evaluate", masks.truth, masks.model, "--classes", 3, "--performance-report", report)
    assert all(name in report.read_text() for name in ("ingest_truth", "summarise_model"))


@contextlib.contextmanager
def metered(port):
    """A relay to a port on loopback. Yields its address, and the sizes of all that it passes on."""
    sizes = []

    def pump(source, target):
        with contextlib.suppress(OSError), target:
            while data := source.recv(2**16):
                sizes.append(len(data))
                target.sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                ends = server.accept()[0], socket.create_connection(("127.0.0.1", port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}", sizes
        server.shutdown(socket.SHUT_RDWR)


def test_pixels_never_pass_through_the_client(cluster, masks, tmp_path):
    noise = np.random.default_rng(0).integers(0, 3, (32, 1024, 1024), np.uint8)
    folder = write_masks(tmp_path / "noise", dict(enumerate(noise)))
    compressed = sum(path.stat().st_size for path in folder.iterdir())
    masks.evaluate(scheduler=cluster.scheduler_address)  # so that imports are not counted as reads

    def read_by_client():
        # The scheduler shares this process, but has another thread.
        counters = Path("/proc/thread-self/io").read_text().split()
        return int(counters[counters.index("rchar:") + 1])

    with metered(cluster.scheduler.port) as (address, sizes):
        before = read_by_client()
        ioulab.evaluate(folder, folder, classes=3, scheduler=address)
        assert read_by_client() - before < compressed / 20
        assert 0 < sum(sizes) < compressed / 10  # most of it is the resampled scores

        # Arrays that the client holds must travel, which shows that the meter would see pixels.
        ioulab.evaluate(noise[:8], noise[:8], classes=3, scheduler=address)
        assert sum(sizes) > compressed / 4


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """A folder that only this process sees, as if the workers were on other machines."""
    monkeypatch.chdir(tmp_path)
    return Path("/proc/self/cwd")


@pytest.fixture(scope="module")
def strangers(tmp_path_factory):
    """A cluster whose worker has a working directory of its own."""
    with contextlib.chdir(tmp_path_factory.mktemp("node")), local_cluster(n_workers=1) as running:
        yield running.scheduler_address


def test_workers_that_cannot_see_the_temporary_folder(strangers, masks, elsewhere, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(elsewhere))
    with pytest.raises(InputError, match=r"(?s)cannot be seen by the workers.*--out"):
        masks.evaluate(scheduler=strangers)


def test_workers_that_cannot_see_the_inputs(strangers, masks, elsewhere):
    private = shutil.copytree(masks.model, elsewhere / "model")
    arguments = [masks.truth, private, "--classes", 3, "--scheduler", strangers]
    error, _remedy = run_ioulab("evaluate", *arguments, status=2).stderr.splitlines()
    assert error == f"Error: {private}: cannot be seen by the workers"


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("version.py", "__version__ = '0.0.1'", f"has ioulab 0.0.1, not {ioulab.__version__}"),
        ("__init__.py", "raise ModuleNotFoundError(name='ioulab')", "cannot import ioulab"),
    ],
)
def test_workers_with_another_installation(file, content, message, masks, tmp_path):
    package = Path(ioulab.__file__).parent
    shutil.copytree(package, tmp_path / "ioulab", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "ioulab" / file).write_text(content)
    preload = f"import sys\nsys.path.insert(0, {str(tmp_path)!r})\n"
    with local_cluster(n_workers=1, preload=[preload]) as other, pytest.raises(InputError) as error:
        masks.evaluate(scheduler=other.scheduler_address)
    assert message in str(error.value)


def test_a_scheduler_without_workers_is_waited_for_once(masks):
    with local_cluster(n_workers=0) as empty, pytest.raises(InputError) as refusal:
        ioulab.evaluate(
            masks.truth,
            {"first": masks.model, "second": masks.model},
            classes=3,
            cluster={"address": empty.scheduler_address, "timeout": 1},
        )
    (problem,) = refusal.value.problems
    assert problem.cause == "has had no worker for 1 s"


def test_workers_may_come_after_the_tasks(masks):
    with local_cluster(n_workers=0, processes=False) as adaptive:
        adaptive.adapt(maximum=1, interval="100ms")
        assert masks.evaluate(scheduler=adaptive.scheduler_address) == masks.score


def test_no_scheduler_at_the_address(masks, monkeypatch):
    monkeypatch.setattr("ioulab.execution.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            masks.evaluate(scheduler=f"127.0.0.1:{unused.getsockname()[1]}")


def test_a_scheduler_that_goes_away(masks, monkeypatch):
    monkeypatch.setattr("ioulab.execution.cluster._CONNECT_SECONDS", 2)
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "2s"})
    with impatient, local_cluster(n_workers=0) as doomed:

        def close_when_busy():
            wait_until(lambda: doomed.scheduler.tasks, "tasks")
            doomed.sync(doomed.scheduler.close)

        closer = threading.Thread(target=close_when_busy)
        closer.start()
        with pytest.raises(InputError, match="was lost or restarted during the run"):
            masks.evaluate(scheduler=doomed.scheduler_address)
        closer.join()


def test_a_task_that_kills_every_worker():
    settings = Cluster(
        kind="local", workers=1, options={"scheduler_kwargs": {"allowed_failures": 1}}
    )
    with Runner(settings) as runner, pytest.raises(InputError, match="lack of memory"):
        runner.map("die", [lambda: os._exit(1)])


def test_a_bug_on_a_worker_is_not_disguised(cluster):
    with Runner(Cluster(address=cluster.scheduler_address)) as runner:
        with pytest.raises(ZeroDivisionError):
            runner.map("divide", [lambda number=number: 1 / number for number in range(100)])
        assert runner.map("one", [lambda: 1]) == [1]
        wait_until(lambda: not cluster.scheduler.tasks, "the other tasks to be cancelled")


def test_the_callers_own_client_stays_the_default(cluster, masks):
    with distributed.Client(cluster) as own:
        assert masks.evaluate(scheduler=cluster.scheduler_address) == masks.score
        assert distributed.default_client() is own


def test_the_scheduler_needs_no_ioulab(masks, tmp_path):
    (tmp_path / "ioulab.py").write_text("raise ImportError")
    file = tmp_path / "scheduler.json"
    start = [sys.executable, "-m", "dask"]
    loopback = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={file}"]
    with (
        subprocess.Popen([*start, "scheduler", "--port=0", *loopback], cwd=tmp_path) as scheduler,
        subprocess.Popen([*start, "worker", "--no-nanny", *loopback]) as worker,
    ):
        try:
            with distributed.Client(scheduler_file=file, set_as_default=False) as client:
                with pytest.raises(ImportError):
                    client.run_on_scheduler(exec, "import ioulab")
                settings = {"address": client.scheduler.address, "timeout": 300}
            assert masks.evaluate(cluster=settings) == masks.score
        finally:
            worker.kill()
            scheduler.kill()
