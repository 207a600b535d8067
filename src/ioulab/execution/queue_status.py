"""Asks a job queue which of some jobs have ended. Without a clear answer, none counts as ended."""

import re
import subprocess
from collections.abc import Sequence

_SECONDS_TO_ANSWER = 30
# For the other queues: the command that describes one job, and what it says of one that is over.
_QUERIES = {
    "pbs": (["qstat"], r"Unknown Job Id|Job has finished| [CF] \S+ *$"),
    "sge": (["qstat", "-j"], r"do not exist"),
    "lsf": (["bjobs"], r"is not found| (DONE|EXIT) "),
}


def ended_jobs(kind: str, job_ids: Sequence[str]) -> set[str]:
    if kind == "slurm":
        return _ended_in_slurm(job_ids) if job_ids else set()
    command, sign = _QUERIES[kind]
    answers = {job_id: _ask([*command, job_id])[1] for job_id in job_ids}
    return {job_id for job_id, text in answers.items() if re.search(sign, text, re.MULTILINE)}


def _ended_in_slurm(job_ids: Sequence[str]) -> set[str]:
    status, text = _ask(["squeue", "--noheader", "--format=%i", f"--jobs={','.join(job_ids)}"])
    # Asked for a single job that it has forgotten, squeue fails.
    is_answer = status == 0 or "Invalid job id" in text
    return set(job_ids) - set(text.split()) if is_answer else set()


def _ask(command: list[str]) -> tuple[int, str]:
    try:
        done = subprocess.run(command, capture_output=True, timeout=_SECONDS_TO_ANSWER, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return 1, ""
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")
