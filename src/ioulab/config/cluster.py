"""Where the work runs."""

import re
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from ioulab.config.base import Location, Settings

# A key that is written out, as opposed to one that the job reads from a variable or a command.
_WRITTEN_KEY = re.compile(r"AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN)['\"\\]*[=:][ '\"\\]*[\w/+]")


class Cluster(Settings):
    """A kind of cluster, or the address of a running Dask scheduler, is enough by itself."""

    kind: Literal["threads", "local", "scheduler", "slurm", "pbs", "sge", "lsf"] = "threads"
    """Threads, local processes, a running scheduler, or workers from a job queue."""
    workers: PositiveInt | None = None
    """How many threads, processes or queued jobs. The default is one for each core, or 4 jobs."""
    address: str | None = None
    """The address of the running scheduler."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Further arguments for Dask's cluster class, such as queue, memory and walltime."""
    timeout: PositiveFloat | None = None
    """Seconds to wait while there is no worker. The default is 3600 for a queue, and else 60."""
    chunk_size: PositiveInt = 2048
    """The most samples in one shard, which one task reads and counts. It never changes a result."""
    shards_per_job: PositiveInt | None = None
    """About how many shards one Snakemake job takes. The default is 16 where the jobs go to a
    cluster, and otherwise all of a model's."""
    performance_report: Location | None = None
    """An HTML file for Dask's report of every task's time. Threads have none."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"address": value} if ":" in value else {"kind": value}
        if isinstance(value, dict) and isinstance(value.get("kind"), str):
            value = {**value, "kind": value["kind"].strip().lower()}
        if isinstance(value, dict) and value.get("address"):
            return {"kind": "scheduler", **value}
        return value

    @field_validator("address", "options")
    @classmethod
    def _refuse_secrets(cls, value: Any) -> Any:
        # The config is copied to the output folder, and job scripts are kept by the queue.
        if "@" in value if isinstance(value, str) else _WRITTEN_KEY.search(repr(value)):
            raise ValueError("put credentials in the environment, not in the config")
        return value

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if (self.kind == "scheduler") != bool(self.address):
            raise ValueError("the kind 'scheduler' needs an address, and no other kind takes one")
        if self.options and self.kind in ("threads", "scheduler"):
            raise ValueError(f"the kind '{self.kind}' starts no cluster, so it takes no options")
        if self.performance_report and self.kind == "threads":
            raise ValueError("threads make no performance report; use the kind 'local' or another")
        return self

    @property
    def is_on_this_machine(self) -> bool:
        return self.kind in ("threads", "local")

    @property
    def is_queue(self) -> bool:
        return not self.is_on_this_machine and self.kind != "scheduler"
