"""The raw limit: what plain TCP carries where a plugin is measured."""

from __future__ import annotations

import json
import time

from .netlab import Lab
from .ports import free_port
from .processes import Job, JobError, two_cores


def iperf(lab: Lab | None, both_ways: bool) -> dict[str, float]:
    """GB/s over all of a lab's interfaces at once with 32 flows each, or on loopback with one."""
    if lab:
        paths = [
            (lab.on(side), lab.on(1 - side), f"10.213.{subnet}.{2 - side}")
            for subnet in range(len(lab.interfaces()))
            for side in ((0, 1) if both_ways else (0,))
        ]
    else:
        paths = [(two_cores(), two_cores(), "127.0.0.1")]
    port = str(free_port())
    with Job() as servers, Job() as clients:
        for _, there, address in paths:
            servers.start([*there, "iperf3", "--server", "--one-off", "--forceflush", "-B", address, "-p", port])
        give_up = time.monotonic() + 5
        while not all("listening" in servers.output(index) for index in range(len(paths))):
            if time.monotonic() > give_up:
                raise JobError(f"iperf3 did not start (is it installed?): {servers.errors(0)}")
            time.sleep(0.01)
        shape = ["-P", "32"] if lab else ["-l", "512K"]
        for here, _, address in paths:
            clients.start([*here, "iperf3", "--json", "-c", address, "-p", port, "-O", "1", "-t", "1", *shape])
        clients.wait(20)
        reports = [json.loads(clients.output(index)) for index in range(len(paths))]
    for report in reports:
        if "error" in report:
            raise JobError(f"iperf3: {report['error']}")
    gb_per_s = sum(report["end"]["sum_received"]["bits_per_second"] for report in reports) / 8e9
    shares = [report["end"]["cpu_utilization_percent"] for report in reports]
    cores = sum(share["host_total"] + share["remote_total"] for share in shares) / 100
    return {"value": gb_per_s, "cpu_seconds_per_gb": cores / gb_per_s}
