"""Runs Braid's C driver, which uses any NCCL net plugin as NCCL's proxy does, on loopback or in a lab."""

from __future__ import annotations

import json
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import cpu_steal
from .contenders import Contender
from .netlab import Lab
from .processes import Job, JobError, two_cores

# Called at a moment of the measured window, with the ranks' process ids.
Event = tuple[float, Callable[[Sequence[int]], object]]


@dataclass(frozen=True)
class DriverRun:
    """One run. `hosts` has an entry per rank: its host in the lab. `events` are in the order of their seconds."""

    arguments: Sequence[str]
    timeout_s: float
    lab: Lab | None = None
    hosts: Sequence[int] = (0, 1)
    events: Sequence[Event] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


def run_driver(tree: Path, contender: Contender, run: DriverRun) -> dict[str, Any]:
    """Returns the driver's JSON line, and the share of the measured time that a hypervisor took."""
    interfaces = ",".join(run.lab.interfaces()) if run.lab else "lo"
    variables = {"NCCL_SOCKET_IFNAME": f"={interfaces}", **contender.variables, **run.variables}
    pending = list(run.events)
    window_started: float | None = None
    ticks = cpu_steal.ticks()

    def fire_events(_elapsed_s: float) -> None:
        nonlocal window_started, ticks
        if window_started is None and "measuring" in job.errors(0):
            window_started, ticks = time.monotonic(), cpu_steal.ticks()
        while pending and window_started is not None and time.monotonic() - window_started >= pending[0][0]:
            pending.pop(0)[1](job.process_ids())

    with tempfile.TemporaryDirectory() as folder, Job() as job:
        command = [str(tree / "libexec/braid-plugin-driver"), *run.arguments, "--plugin", str(contender.plugin)]
        command += ["--ranks", str(len(run.hosts)), "--dir", folder]
        for rank, host in enumerate(run.hosts):
            job.start([*(run.lab.on(host) if run.lab else two_cores()), *command, "--rank", str(rank)], variables)
        job.wait(run.timeout_s, fire_events)
        lines = [line for line in job.output(0).splitlines() if line.startswith("{")]
        if not lines:
            raise JobError(f"the driver printed no result: {job.errors(0)[-500:]}")
        return {**json.loads(lines[-1]), cpu_steal.STOLEN: cpu_steal.percent_since(ticks)}
