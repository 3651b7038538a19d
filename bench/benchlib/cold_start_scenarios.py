"""The scenarios of `collectives`: a new JVM against Open MPI over TCP, on two cores and loopback."""

from __future__ import annotations

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from . import cpu_steal
from .collective_programs import BUILD, build_java, build_mpi, jars, start_java, start_mpi
from .contenders import Contender, install_tree
from .formatting import size_text
from .processes import Job, JobError, two_cores
from .scenario import Scenario, Timing
from .scenario_outcome import Sample
from .targets import at_most, faster_than

OPEN_MPI = Contender("Open MPI", None)
KIB, MIB = 1 << 10, 1 << 20
# Those of `braid allreduce`.
SWEEP_SIZES = [8 << step for step in range(23)]
INTERVALS_PER_S = 4
TIMEOUT_S = 120


def _run(who: Contender, java: str, arguments: Sequence[object]) -> tuple[list[list[str]], Sample]:
    """The words of rank 0's lines, and the run's own figures. Braid's sweep is its own command."""
    words = list(map(str, arguments))
    if who == OPEN_MPI:
        build_mpi("mpi_cold_allreduce")
    elif words[0] != "sweep":
        build_java("ColdAllreduce", jars(install_tree(who)))
    started, ticks = time.monotonic(), cpu_steal.ticks()
    with Job() as job:
        if who == OPEN_MPI:
            start_mpi(job, [str(BUILD / "mpi_cold_allreduce"), *words], None)
        elif words[0] == "sweep":
            command = [*two_cores(), str(install_tree(who) / "bin/braid"), "allreduce"]
            job.start(command, {"NCCL_SOCKET_IFNAME": "lo", "UCX_NET_DEVICES": "lo", **who.variables})
        else:
            class_path = f"{BUILD}:{jars(install_tree(who))}"
            start_java(job, [*two_cores(), java, "-cp", class_path, "ColdAllreduce", *words], None, who.variables)
        job.wait(TIMEOUT_S)
        figures = {"wall_seconds": time.monotonic() - started, cpu_steal.STOLEN: cpu_steal.percent_since(ticks)}
        return [line.split() for line in job.output().splitlines() if line.strip()[:1].isdigit()], figures


def command(_timing: Timing, who: Contender) -> Sample:
    """The geometric mean of the microseconds at all sizes, out of place and in place."""
    rows, figures = _run(who, "", ["sweep", *SWEEP_SIZES])
    columns = (1, 2) if who == OPEN_MPI else (5, 9)
    times = {int(row[0]): [float(row[column]) for column in columns] for row in rows}
    if list(times) != SWEEP_SIZES:
        raise JobError(f"it measured the sizes {list(times)}, and SWEEP_SIZES has {SWEEP_SIZES}: make them agree")

    def mean(least: int, most: int) -> float:
        return statistics.geometric_mean([us for size, both in times.items() if least <= size <= most for us in both])

    ranges = {"us_to_16_kib": (8, 16 * KIB), "us_to_2_mib": (32 * KIB, 2 * MIB), "us_to_32_mib": (4 * MIB, 32 * MIB)}
    return {"value": mean(8, 32 * MIB), **{name: mean(*ends) for name, ends in ranges.items()}, **figures}


@dataclass(frozen=True)
class FirstSeconds:
    """The microseconds of an allreduce over the first 2 s, and over `timing.seconds` from 3 s on."""

    java: str
    size_bytes: int

    def __call__(self, timing: Timing, who: Contender) -> Sample:
        intervals = 3 * INTERVALS_PER_S + max(1, round(timing.seconds * INTERVALS_PER_S))
        rows, figures = _run(who, self.java, ["intervals", self.size_bytes, intervals, 1000 // INTERVALS_PER_S])

        def mean_us(from_s: float, to_s: float) -> float:
            chosen = rows[round(from_s * INTERVALS_PER_S) : round(to_s * INTERVALS_PER_S)]
            return sum(int(ns) for _, ns in chosen) / sum(int(calls) for calls, _ in chosen) / 1e3

        stages = {f"us_to_{to_s}_s": mean_us(at, to_s) for at, to_s in ((0, 0.25), (0.25, 1), (1, 2), (2, 3))}
        return {"value": mean_us(0, 2), **stages, "us_after_3_s": mean_us(3, intervals / INTERVALS_PER_S), **figures}


@dataclass(frozen=True)
class FirstCalls:
    """The milliseconds of an allreduce over the first twenty."""

    java: str
    size_bytes: int

    def __call__(self, _timing: Timing, who: Contender) -> Sample:
        rows, figures = _run(who, self.java, ["intervals", self.size_bytes, 20, 0])
        ms = [int(ns) / 1e6 for _, ns in rows]
        return {"value": statistics.mean(ms), "first_ms": ms[0], "slowest_ms": max(ms), "last_ms": ms[-1], **figures}


def scenarios(java: str) -> list[Scenario]:
    first = Scenario(
        "cold-command",
        "braid allreduce, 8 B to 32 MiB, 2 cores",
        command,
        [faster_than(1, "Open MPI"), at_most("wall_seconds", 10, "done in {} s")],
        lambda peer: [peer],
        unit="µs",
        caption="geometric mean over the sizes, from a cold start",
    )
    programs = [
        replace(
            first,
            name=f"cold-{name}",
            title=f"A Java program's first 2 s, {size_text(size_bytes)}, 2 cores",
            workload=FirstSeconds(java, size_bytes),
            # How soon the JIT is done is not Braid's to choose.
            targets=[],
            caption="allreduce with no JVM flag",
        )
        for name, size_bytes in (("64K", 64 * KIB), ("128K", 128 * KIB), ("512K", 512 * KIB), ("2M", 2 * MIB))
    ]
    large = replace(
        programs[0],
        name="cold-64M",
        title="A Java program's first twenty allreduces of 64 MiB, 2 cores",
        workload=FirstCalls(java, 64 * MIB),
        targets=[faster_than(1.25, "Open MPI")],
        unit="ms",
    )
    return [first, *programs, large]
