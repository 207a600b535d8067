"""The cluster setting, and how work is cut into tasks."""

import os
import time
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ioulab.config.cluster import Cluster
from ioulab.config.validation import validate
from ioulab.errors import InputError
from ioulab.execution.runner import Runner


def setting(value):
    return validate(Cluster, value, lambda keys: "cluster")


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("local", "local"),
        ("SLURM", "slurm"),
        ({"kind": "PBS", "workers": 3}, "pbs"),
        ("tcp://127.0.0.1:8786", "scheduler"),
        ({"address": "127.0.0.1:8786"}, "scheduler"),
        ({"workers": 2}, "threads"),
    ],
)
def test_short_forms(value, kind):
    assert setting(value).kind == kind


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("slrum", "'slurm'"),
        ("scheduler", "needs an address"),
        ({"kind": "local", "address": "127.0.0.1:8786"}, "no other kind"),
        ({"options": {"queue": "long"}}, "takes no options"),
        ({"workers": 0}, "greater than 0"),
        ({"performance_report": "dask.html"}, "threads make no"),
    ],
)
def test_contradictions_are_refused(value, message):
    with pytest.raises(InputError, match=message):
        setting(value)


def prologue(line):
    return {"kind": "slurm", "options": {"job_script_prologue": [line]}}


@pytest.mark.parametrize(
    "value",
    [
        "tcp://me:hunter2@127.0.0.1:8786",
        prologue("export AWS_SECRET_ACCESS_KEY=hunter2"),
        prologue("export AWS_SESSION_TOKEN='hunter2'"),
        {"kind": "local", "options": {"env": {"AWS_SECRET_ACCESS_KEY": "hunter2"}}},
    ],
)
def test_a_written_secret_is_refused_without_being_repeated(value):
    with pytest.raises(InputError, match="credentials in the environment") as refusal:
        setting(value)
    assert "hunter2" not in str(refusal.value)


def test_a_job_may_fetch_its_own_secret():
    assert setting(prologue('export AWS_SECRET_ACCESS_KEY="$(cat ~/key)"')).options


@given(st.integers(0, 200), st.integers(1, 8), st.integers(1, 20))
def test_chunks_keep_the_order_and_respect_the_limit(count, workers, size):
    chunks = Runner(Cluster(workers=workers, chunk_size=size)).chunks(range(count))
    assert [item for chunk in chunks for item in chunk] == list(range(count))
    assert all(1 <= len(chunk) <= size for chunk in chunks)
    assert len(chunks) >= min(count, workers)


def test_the_largest_calls_start_first():
    started, sizes = [], [3, 9, 1, 20, 5, 8, 2, 7, 4, 6, 10, 11]
    Runner(Cluster(workers=1)).map("call", [partial(started.append, s) for s in sizes], sizes=sizes)
    assert started == sorted(sizes, reverse=True)


def test_a_slow_shard_is_shared_with_idle_workers(cluster):
    def work(items):
        return [(item, os.getpid(), time.sleep(0.1)) for item in items]

    with Runner(Cluster(address=cluster.scheduler_address)) as runner:
        (done,) = runner.map("slow", [partial(runner.sharing(1).run, work, range(30))])
    items, processes, _ = zip(*done, strict=True)
    assert (list(items), len(set(processes))) == (list(range(30)), 2)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_results_are_in_order_though_they_arrive_out_of_it(on_cluster, cluster):
    def slow_start(number):
        time.sleep(0.3 if number == 0 else 0)
        return -number

    settings = Cluster(address=cluster.scheduler_address) if on_cluster else Cluster(workers=2)
    with Runner(settings) as runner:
        calls = [partial(slow_start, number) for number in range(150)]
        assert runner.map("negate", calls) == [-number for number in range(150)]


def test_no_work_starts_no_cluster():
    with Runner(Cluster(kind="local", options={"host": "127.0.0.1", "no_such": 1})) as runner:
        assert runner.map("nothing", runner.chunks([])) == []
        with pytest.raises(InputError, match=r"did not start .*no_such"):
            runner.map("something", [list])
