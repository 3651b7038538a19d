"""A netlab that lives for one `with` block, and the kernel's view of its connections."""

from __future__ import annotations

import os
import re
import string
import subprocess
from collections.abc import Mapping
from pathlib import Path

NETLAB = Path(__file__).resolve().parent.parent / "netlab"
DEFAULT_LINK = "2gbit"


def link_gb_per_s(rate: str = DEFAULT_LINK) -> float:
    """A rate in tc's units, like 400mbit, in GB/s."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([kmg]?)(bit|bps)", rate.lower())
    if not match:
        raise ValueError(f"'{rate}' is no rate: write it like 2gbit")
    return float(match[1]) * 1000.0 ** ("", "k", "m", "g").index(match[2]) / (8e9 if match[3] == "bit" else 1e9)


class LabError(Exception):
    """netlab refused or failed; the message is its own."""


class Lab:
    """Host 0 (10.213.0.1), host 1 (10.213.0.2), and more on a switch. `variables` are netlab's LAB_* settings."""

    def __init__(self, profile: str, variables: Mapping[str, str] | None = None) -> None:
        self.name = f"braid{os.getpid()}"
        self.profile = profile
        self.variables = {"LAB_LINK": DEFAULT_LINK, **(variables or {}), "LAB_NAME": self.name}

    @staticmethod
    def switch(hosts: int, rate: str) -> Lab:
        return Lab("switch", {"LAB_HOSTS": str(hosts), "LAB_LINK": rate})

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

    def hosts(self) -> range:
        return range(int(self.variables.get("LAB_HOSTS", 2)))

    def on(self, host: int) -> list[str]:
        """What to put before a command so that it runs on that host."""
        return ["ip", "netns", "exec", f"{self.name}-{string.ascii_lowercase[host]}"]

    def interfaces(self) -> list[str]:
        return ["lab0", "lab1"] if self.variables.get("LAB_LINK2") else ["lab0"]

    def connections(self) -> int:
        """TCP connections now open between the hosts."""
        return sum(
            len(self._read(host, "ss", "-tnH", "state", "established", " or ".join(later)))
            for host in self.hosts()
            if (later := [f"dst 10.213.{net}.{other + 1}" for other in self.hosts()[host + 1 :] for net in (0, 1)])
        )

    def dials(self) -> int:
        """TCP connections that any host has started since the lab was made."""
        return self._tcp_counter("ActiveOpens")

    def retransmissions(self) -> int:
        """TCP segments that any host has sent again since the lab was made."""
        return self._tcp_counter("RetransSegs")

    def _tcp_counter(self, name: str) -> int:
        total = 0
        for host in self.hosts():
            names, values = (line.split() for line in self._read(host, "grep", "^Tcp:", "/proc/net/snmp"))
            total += int(values[names.index(name)])
        return total

    def _read(self, host: int, *command: str) -> list[str]:
        return subprocess.check_output([*self.on(host), *command], text=True).splitlines()
