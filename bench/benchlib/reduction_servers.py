"""Reduction servers that live for one `with` block."""

from __future__ import annotations

import os
import re
import secrets
import signal
import time
from collections.abc import Sequence
from pathlib import Path

from .netlab import Lab
from .ports import free_port
from .processes import Job, JobError

START_TIMEOUT_S = 60


class Servers:
    """On the last hosts of a lab, or on loopback. `variables` make a job use them."""

    def __init__(self, tree: Path, count: int, lab: Lab | None = None, prefix: Sequence[str] = ()) -> None:
        self._command = [*prefix, str(tree / "bin/braid"), "reducer", "--listen"]
        self._job = Job()
        hosts = lab.hosts()[-count:] if lab else range(count)
        self._places = [lab.on(host) if lab else [] for host in hosts]
        self.addresses = [f"10.213.0.{host + 1}:7000" if lab else f"127.0.0.1:{free_port()}" for host in hosts]
        self.variables = {
            "BRAID_REDUCERS": ",".join(self.addresses),
            "BRAID_JOB_SECRET": secrets.token_hex(16),
            "NCCL_COLLNET_ENABLE": "1",
        }

    def __enter__(self) -> Servers:
        try:
            for place, address in zip(self._places, self.addresses):
                self._job.start([*place, *self._command, address], self.variables)
            end = time.monotonic() + START_TIMEOUT_S
            for index, address in enumerate(self.addresses):
                while "listening" not in self._job.output(index):
                    if time.monotonic() > end or "cannot" in self.log(index):
                        raise JobError(f"the server at {address} did not start: {self.log(index)}")
                    time.sleep(0.02)
        except BaseException:
            self._job.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._job.__exit__()

    def log(self, index: int) -> str:
        return self._job.errors(index)

    def input_bytes(self, index: int) -> int:
        """What a server has summed for the groups that have ended."""
        return sum(map(int, re.findall(r"ended after (\d+) bytes", self.log(index))))

    def kill(self, index: int) -> None:
        os.kill(self._job.process_ids()[index], signal.SIGKILL)

    def cpu_seconds(self, index: int) -> float:
        fields = Path(f"/proc/{self._job.process_ids()[index]}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
