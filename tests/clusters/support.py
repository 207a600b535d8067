"""Clusters and data for the tests of where work runs."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

import distributed
import psutil

import ioulab

# With these, a queue's workers and their scheduler use nothing but loopback.
ON_LOOPBACK = {"interface": "lo", "memory": "1GiB"}
# The shipped profile asks the queue less often, as suits a shared cluster.
PROMPTLY = ("--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1")


@dataclass(frozen=True)
class Masks:
    """Folders of truths and predictions, and their mean IoU."""

    truth: Path
    model: Path
    score: object

    def evaluate(self, **settings):
        results = ioulab.evaluate(self.truth, self.model, classes=3, **settings)
        return results.scores["model"]["dataset"]

    def arguments(self, cluster):
        """Those of the command, with a `cluster` setting."""
        setting = f"cluster={json.dumps(cluster)}"
        return ["evaluate", self.truth, self.model, "--classes", 3, "--json", "--set", setting]


def printed_score(output):
    return json.loads(output)["models"]["model"]["scores"]["dataset"]


def local_cluster(**options):
    loopback = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    return distributed.LocalCluster(
        **{"threads_per_worker": 1, "silence_logs": logging.CRITICAL, **loopback, **options}
    )


def listening_addresses():
    """The (host, port) pairs on which this process and its descendants listen."""
    own = psutil.Process()
    addresses = set()
    for process in (own, *own.children(recursive=True)):
        try:
            sockets = process.net_connections("tcp")
        except psutil.NoSuchProcess:
            continue
        addresses |= {tuple(s.laddr) for s in sockets if s.status == psutil.CONN_LISTEN}
    return addresses


def findings(text):
    """All of a results document but its name and its record of the settings."""
    document = json.loads(text)
    return document | {"name": None, "provenance": document["provenance"]["inputs"]}


def tasks_named(cluster, start):
    """How many finished tasks have names that start so, as the dashboard shows them."""
    prefixes = cluster.scheduler.task_prefixes.items()
    return sum(own.state_counts["memory"] for name, own in prefixes if name.startswith(start))
