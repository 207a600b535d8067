import os
import re
import shutil
import subprocess

import pytest
import yaml

from ioulab.errors import InputError
from ioulab.nightly.schedule import schedule_files
from tests.clusters.services import slurm  # noqa: F401
from tests.nightly.projects import Project
from tests.support import require, run_ioulab


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / r"""Zoë's 100% "x" \%h\\ $HOME ${{ github.job }} #1""")


def _check(*command, **options):
    require(shutil.which(command[0]), f"{command[0]} is not installed")
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_cron_line_runs(project):
    line = run_ioulab("schedule", "config.yaml", "--at", "3:05", cwd=project.folder).stdout
    *times, command = line.split(maxsplit=5)
    assert times == ["5", "3", "*", "*", "*"]
    # What crontab(5) says of the per cent sign, and what Debian's cron does to two backslashes.
    assert not re.search(r"(?<!\\)%|\\\\", command)
    assert _check("sh", "-c", command.replace(r"\%", "%"), env={"PATH": "/usr/bin:/bin"}) == ""
    project.assert_right()


def test_systemd_accepts_the_units_and_reads_the_path_back(project, tmp_path):
    run_ioulab("schedule", project.config, "--for", "systemd", "--out", tmp_path / "units")
    service, timer = sorted((tmp_path / "units").iterdir())
    assert (service.suffix, timer.name) == (".service", f"{service.stem}.timer")
    assert ".service:" not in _check("systemd-analyze", "verify", service, timer)
    dump = _check(
        "systemd-analyze", "verify", service, timer, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    )
    assert "OnCalendar: *-*-* 02:00:00" in dump
    # The dump quotes for a shell, and systemd makes $ of $$ only when it starts the command.
    (line,) = re.findall(r"Command Line: (.* -m ioulab .*)", dump)
    words = _check("sh", "-c", f"printf '%s\\n' {line}").replace("$$", "$").splitlines()
    assert words[-2:] == ["refresh", str(project.config)]
    assert "$" not in service.read_text().replace("$$", "")


def test_actionlint_accepts_the_workflow_and_its_steps_run(project, tmp_path):
    (text,) = schedule_files(project.config, "github", "23:59").values()
    (tmp_path / "nightly.yml").write_text(text)
    _check("actionlint", tmp_path / "nightly.yml")
    assert "${{" not in text and '"59 23 * * *"' in text
    page = tmp_path / "page.md"
    for step in yaml.safe_load(text)["jobs"]["refresh"]["steps"]:
        _check("bash", "-ec", step["run"], env=os.environ | {"GITHUB_STEP_SUMMARY": str(page)})
    assert page.read_text() == project.summary
    project.assert_right()


def test_the_slurm_job_runs_and_queues_the_next_night(project, tmp_path, slurm):  # noqa: F811
    job = tmp_path / "job.sbatch"
    job.write_text(run_ioulab("schedule", project.config, "--for", "slurm").stdout)
    (name,) = re.findall("--job-name=(.*)", job.read_text())
    try:
        slurm.run("sbatch", "--begin=now", "--wait", job, cwd=tmp_path)
        queued = slurm.run("squeue", "-h", f"--name={name}", "--states=pending", "--format=%S")
    finally:
        slurm.run("scancel", f"--name={name}")
    assert re.fullmatch(r"[\d-]+T02:00:00\n", queued.stdout)
    project.assert_right()


@pytest.mark.parametrize(("kind", "at"), [("at", "02:00"), ("cron", "24:00"), ("cron", "2pm")])
def test_bad_options_are_refused(project, kind, at):
    with pytest.raises(InputError):
        schedule_files(project.config, kind, at)


def test_a_line_break_in_the_path_is_refused(tmp_path):
    with pytest.raises(InputError, match="control character"):
        schedule_files(Project(tmp_path / "a\nb").config, "cron", "02:00")
