"""Workers from a real Slurm, and from stand-ins for the commands of the other queues."""

import os
import shutil
import sys
import textwrap

import dask
import pytest

from ioulab.config.cluster import Cluster
from ioulab.errors import InputError
from ioulab.execution.queue_status import ended_jobs
from ioulab.execution.runner import Runner
from tests.clusters.services import wait_until
from tests.clusters.support import ON_LOOPBACK, listening_addresses
from tests.support import ROOT


def on_slurm(timeout=300, **options):
    return {"kind": "slurm", "workers": 2, "timeout": timeout, "options": ON_LOOPBACK | options}


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        (on_slurm(queue="absent"), "Invalid partition name"),
        (on_slurm(queue="closed", timeout=2), "has had no worker for 2 s"),
        (on_slurm(python="/absent/python"), "/absent/python: No such file"),
    ],
)
def test_jobs_that_cannot_work_end_the_run(cluster, message, slurm, masks, tmp_path):
    done = slurm.ioulab(*masks.arguments(cluster), status=2, cwd=tmp_path)
    assert done.stderr.startswith("Error: the slurm cluster: ")
    assert message in done.stderr
    assert not slurm.jobs("pending")
    assert not list(tmp_path.iterdir())


def run_quietly(slurm, script, **options):
    """What a script prints, having checked that it logs nothing."""
    done = slurm.run(sys.executable, "-c", textwrap.dedent(script), **options)
    assert all(line.startswith("Waiting ") for line in done.stderr.splitlines()), done.stderr
    return done.stdout


def test_a_cancelled_job_is_replaced(slurm, tmp_path):
    """The first is cancelled while it is held in the queue, and the second while it works."""
    sbatch = f"""#!/bin/sh
        mkdir held 2>/dev/null || exec {shutil.which("sbatch")} "$@"
        job=$({shutil.which("sbatch")} --parsable --hold "$@") && scancel "$job" && echo "$job"
    """
    (tmp_path / "sbatch").write_text(sbatch)
    (tmp_path / "sbatch").chmod(0o755)
    script = f"""
        import os, subprocess, time
        from ioulab.config.cluster import Cluster
        from ioulab.execution.runner import Runner

        def task(number):
            job = os.environ["SLURM_JOB_ID"]
            if number == 3 and not os.path.exists("cancelled"):
                with open("cancelled", "w") as note:
                    note.write(job)
                subprocess.run(["scancel", job])
                time.sleep(60)
            return job

        with Runner(Cluster(**{on_slurm(cores=2) | {"workers": 1}})) as runner:
            print(*runner.map("task", [lambda number=number: task(number) for number in range(8)]))
    """
    impatient = {"DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "2s"}
    impatient["PATH"] = f"{tmp_path}:{slurm.env['PATH']}"
    jobs = list(map(int, run_quietly(slurm, script, cwd=tmp_path, env=impatient).split()))
    assert len(jobs) == 8 and (tmp_path / "held").exists()
    assert jobs[3] == int((tmp_path / "cancelled").read_text()) + 1
    wait_until(lambda: not slurm.jobs(), "the replacement to end")


def test_security_gives_tls_with_keys_that_are_removed(slurm, tmp_path):
    script = f"""
        from distributed import get_worker
        from ioulab.config.cluster import Cluster
        from ioulab.execution.runner import Runner

        with Runner(Cluster(**{on_slurm(security=True) | {"workers": 1}})) as runner:
            print(*runner.map("address", [lambda: get_worker().scheduler.address]))
    """
    assert run_quietly(slurm, script, cwd=tmp_path).startswith("tls://127.0.0.1:")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def queue_commands(tmp_path, monkeypatch):
    """They run a job's script on this machine, and accept only one job, as under a user's limit."""
    submit = """
        mkdir accepted || { echo "over the limit" >&2; exit 1; }
        cat ${1:+"${@: -1}"} > accepted/job.sh
        setsid bash accepted/job.sh > /dev/null 2>&1 &
        echo $!
    """
    cancel = 'kill -9 -- "-$1"'
    commands = {"qsub": submit, "bsub": submit, "qdel": cancel, "bkill": cancel}
    for name, body in (commands | {"lsid": "echo LSF 10.1"}).items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "accepted" / "job.sh"


@pytest.mark.parametrize(("kind", "line"), [("pbs", "#PBS"), ("sge", "#$"), ("lsf", "#BSUB")])
def test_other_queues_work_with_the_jobs_that_they_accept(kind, line, queue_commands):
    before = listening_addresses()
    options = ON_LOOPBACK | {"queue": "long", "nanny": False}
    with Runner(Cluster(kind=kind, workers=2, timeout=300, options=options)) as runner:
        assert runner.map("number", [lambda: 1, lambda: 2]) == [1, 2]
        (of_worker,) = runner.map("ports", [listening_addresses])
        opened = of_worker | listening_addresses() - before
    assert f"{line} -q long" in queue_commands.read_text()
    assert [host for host, _ in opened] == ["127.0.0.1"] * 4


@pytest.mark.parametrize(
    ("kind", "over", "waiting"),
    [
        ("pbs", "qstat: Unknown Job Id 7.head", "7.head  ioulab  me  0 Q batch"),
        ("pbs", "7.head  ioulab  me  0 C batch", "qstat: cannot connect to server head"),
        ("sge", "Following jobs do not exist: 7", "job_number: 7"),
        ("lsf", "7  me  EXIT  normal  head", "7  me  PEND  normal  head"),
    ],
)
def test_other_queues_tell_which_jobs_are_over(kind, over, waiting, queue_commands, tmp_path):
    for name in ("qstat", "bjobs"):
        script = f'#!/bin/bash\n[ "${{@: -1}}" = 7 ] && echo "{over}" >&2 || echo "{waiting}"\n'
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    assert ended_jobs(kind, ["7", "8"]) == {"7"}


def test_the_sites_dask_configuration_comes_before_our_defaults(queue_commands):
    site = {"jobqueue.pbs.cores": 3, "jobqueue.pbs.processes": 1, "jobqueue.pbs.interface": "lo"}
    with dask.config.set(site), Runner(Cluster(kind="pbs", workers=2)) as runner:
        assert runner.workers == 6
    assert "ncpus=3:mem=12GB" in queue_commands.read_text()


def test_a_machine_that_cannot_submit(masks, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="there is no command sbatch"):
        masks.evaluate(cluster=on_slurm())


def test_an_unknown_option_is_named_alone(masks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="'partition'") as refusal:
        masks.evaluate(cluster=on_slurm(partition="main", account="private"))
    assert "private" not in str(refusal.value)


def test_the_missing_extra_is_named(masks, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask_jobqueue", None)
    with pytest.raises(InputError, match="needs the 'cluster' extra"):
        masks.evaluate(cluster=on_slurm())
