"""A netlab that lives for one `with` block, and the kernel's view of its connections."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

NETLAB = Path(__file__).resolve().parent.parent / "netlab"


class LabError(Exception):
    """netlab refused or failed; the message is its own."""


class Lab:
    """Two hosts, side 0 (10.213.0.1) and side 1 (10.213.0.2). `variables` are netlab's LAB_* settings."""

    def __init__(self, profile: str, variables: Mapping[str, str] | None = None) -> None:
        self.name = f"braid{os.getpid()}"
        self.profile = profile
        self.variables = {"LAB_LINK": "2gbit", **(variables or {}), "LAB_NAME": self.name}

    def __enter__(self) -> Lab:
        self.netlab("up", self.profile)
        return self

    def __exit__(self, *_: object) -> None:
        self.netlab("down")

    def netlab(self, *arguments: str, **variables: str) -> str:
        """Runs a netlab command on this lab and returns what it printed."""
        environment = {**os.environ, **self.variables, **variables}
        done = subprocess.run([str(NETLAB), *arguments], env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise LabError(f"netlab {' '.join(arguments)} failed: {done.stderr.strip()}")
        return done.stdout

    def on(self, side: int) -> list[str]:
        """What to put before a command so that it runs on that side."""
        return ["ip", "netns", "exec", f"{self.name}-{'ab'[side]}"]

    def interfaces(self) -> list[str]:
        return ["lab0", "lab1"] if self.variables.get("LAB_LINK2") else ["lab0"]

    def connections(self) -> int:
        """TCP connections now open between the two sides."""
        return len(self._read(0, "ss", "-tnH", "state", "established", "dst", "10.213.0.2", "or", "dst", "10.213.1.2"))

    def dials(self) -> int:
        """TCP connections that either side has started since the lab was made."""
        total = 0
        for side in (0, 1):
            names, values = (line.split() for line in self._read(side, "grep", "^Tcp:", "/proc/net/snmp"))
            total += int(values[names.index("ActiveOpens")])
        return total

    def _read(self, side: int, *command: str) -> list[str]:
        return subprocess.check_output([*self.on(side), *command], text=True).splitlines()
