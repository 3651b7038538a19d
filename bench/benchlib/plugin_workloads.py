"""The kinds of run of the plugin driver that scenarios are made of. Each takes a contender and returns one sample."""

from __future__ import annotations

import itertools
import math
import os
import pwd
import statistics
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from . import gradients
from .contenders import Contender
from .cpu_steal import STOLEN
from .iperf import iperf
from .netlab import Lab, link_gb_per_s
from .plugin_driver import DriverRun, Event, run_driver
from .processes import JobError
from .scenario import Timing
from .scenario_outcome import IPERF, Sample, operation_times

INTERVAL_S = 0.1
# Scenarios on the same shaped network share one run of iperf3.
_raw_limits: dict[tuple[str, str, bool], Sample] = {}


@dataclass(frozen=True)
class Bandwidth:
    """`links` join each pair of ranks that `pattern` connects. With no `profile`, on loopback."""

    profile: str | None
    size: str = "512K"
    links: int = 1
    lab_variables: Mapping[str, str] = field(default_factory=dict)
    in_flight: int = 8
    pattern: str = "oneway"
    hosts: Sequence[int] = (0, 1)

    def arguments(self) -> list[str]:
        options = {"pattern": self.pattern, "links": self.links, "size": self.size, "inflight": self.in_flight}
        return ["bandwidth", *(word for name, value in options.items() for word in (f"--{name}", str(value)))]

    def link_count(self) -> int:
        ranks = len(self.hosts)
        return self.links * {"oneway": ranks // 2, "across": ranks * ranks // 2}.get(self.pattern, ranks)

    def __call__(self, timing: Timing, who: Contender) -> Sample:
        if not self.profile:
            return iperf(None, both_ways=False) if who == IPERF else self._run(timing, who, None, [])
        # Every run gets a new lab, which draws its slow flows anew.
        with Lab(self.profile, self.lab_variables) as lab:
            if who == IPERF:
                network = (self.profile, str(self.lab_variables), self.pattern != "oneway")
                if network not in _raw_limits:
                    _raw_limits[network] = iperf(lab, both_ways=network[2])
                return dict(_raw_limits[network])
            counts: list[int] = []
            sample = self._run(timing, who, lab, [(timing.seconds * 0.8, lambda _: counts.append(lab.connections()))])
            if counts:
                sample["streams"] = counts[0] / self.link_count()
                sample["redials"] = (lab.dials() - counts[0]) / self.link_count()
            return sample

    def _run(self, timing: Timing, who: Contender, lab: Lab | None, events: Sequence[Event]) -> Sample:
        run = DriverRun(
            self.arguments() + timing.arguments(), timing.timeout_s(len(self.hosts)), lab, self.hosts, events
        )
        result = run_driver(timing.tree, who, run)
        sample = {"value": result["gb_per_s"], STOLEN: result[STOLEN]}
        # The total hides a starved link, and a collective runs at that link's pace.
        if self.link_count() > 1 and "slowest_link_gb_per_s" in result:
            sample["slowest_link_gb_per_s"] = result["slowest_link_gb_per_s"]
        if result["bytes"]:
            sample["cpu_seconds_per_gb"] = result["cpu_seconds_per_gb"]
        return sample


def changing_rates(timing: Timing, who: Contender) -> Sample:
    """The lowest share of the link, in per cent, over the stretches from a second after one change to the next."""
    changes = [{"LAB_PHASE": "0"}, {"LAB_LINK": "1gbit", "LAB_PHASE": "1"}, {"LAB_PHASE": "3"}]
    stretch_s = 1 + timing.seconds

    def change(variables: Mapping[str, str], _process_ids: Sequence[int]) -> None:
        lab.netlab("shape", "uneven", **variables)

    with Lab("uneven") as lab:
        events = [(index * stretch_s, partial(change, variables)) for index, variables in enumerate(changes)]
        whole = Timing(timing.tree, timing.warm_up_s, len(changes) * stretch_s)
        arguments = [*Bandwidth("uneven").arguments(), *whole.arguments(), "--interval", str(INTERVAL_S)]
        result = run_driver(timing.tree, who, DriverRun(arguments, whole.timeout_s(), lab, events=events))
        dials = float(lab.dials())
    series, sample = result["series_gb_per_s"], {}
    for index, variables in enumerate(changes):
        limit = link_gb_per_s((lab.variables | variables)["LAB_LINK"])
        first, end = (round((index * stretch_s + offset_s) / INTERVAL_S) for offset_s in (1, stretch_s))
        sample[f"percent_after_change_{index + 1}"] = 100 * statistics.mean(series[first:end] or [0]) / limit
    return {"value": min(sample.values()), **sample, "dials": dials, STOLEN: result[STOLEN]}


def tightening_caps(timing: Timing, who: Contender) -> Sample:
    """The share of the link, in per cent, from 3 s after flows are capped so low that 16 carry two fifths of it."""
    change_at_s, grace_s, window = 1.0, 3.0, round(0.5 / INTERVAL_S)
    whole = Timing(timing.tree, timing.warm_up_s, change_at_s + grace_s + timing.seconds)
    counts: list[int] = []
    with Lab("capped") as lab:
        events: list[Event] = [
            (change_at_s, lambda _: lab.netlab("shape", "capped", LAB_FLOW="50mbit")),
            (change_at_s + grace_s, lambda _: counts.append(lab.connections())),
        ]
        arguments = [*Bandwidth("capped").arguments(), *whole.arguments(), "--interval", str(INTERVAL_S)]
        result = run_driver(timing.tree, who, DriverRun(arguments, whole.timeout_s(), lab, events=events))
    percents = [100 * rate / link_gb_per_s() for rate in result["series_gb_per_s"]]
    change = round(change_at_s / INTERVAL_S)
    before, after = percents[:change], percents[change:]
    sample = {"value": statistics.mean(after[round(grace_s / INTERVAL_S) :] or [0])}
    sample["percent_before"] = statistics.mean(before)
    # The end of the last half second that fell short, unless the run ended with one.
    ends = range(window, len(after) + 1)
    last_short = max((end for end in ends if statistics.mean(after[end - window : end]) < 90), default=0)
    if last_short < len(after):
        sample["seconds_below_90_percent"] = last_short * INTERVAL_S
    if counts:
        sample["streams"] = counts[0]
    return {**sample, STOLEN: result[STOLEN]}


@dataclass(frozen=True)
class Lockstep:
    """The driver's `ring` or `fanin` on a switch, a rank on each host. The value is what one rank sends."""

    mode: str
    hosts: int
    rate: str
    profile: str = "switch"
    lab_variables: Mapping[str, str] = field(default_factory=dict)
    buffer_bytes: int = 25 << 20
    # A kind of gradients, instead of noise.
    data: str | None = None

    def __call__(self, timing: Timing, who: Contender) -> Sample:
        # NCCL's ring over a network has two channels, each with four slices of 1 MiB in flight.
        shape = ["--links", "2", "--size", "1M", "--inflight", "4"] if self.mode == "ring" else []
        buffers_sent = 2 * (self.hosts - 1) / self.hosts if self.mode == "ring" else 1
        least_s = self.buffer_bytes * buffers_sent / 1e9 / link_gb_per_s(self.rate)
        operations = max(2, round(timing.seconds / least_s))
        arguments = [self.mode, *shape, "--buffer", str(self.buffer_bytes), "--operations", str(operations)]
        arguments += ["--payload", str(gradients.file(self.data))] if self.data else []
        with Lab(self.profile, {"LAB_HOSTS": str(self.hosts), "LAB_LINK": self.rate, **self.lab_variables}) as lab:
            # One slow flow carries an eightieth of the link.
            timeout_s = timing.timeout_s(self.hosts) + (100 if self.profile == "uneven" else 20) * operations * least_s
            result = run_driver(timing.tree, who, DriverRun(arguments, timeout_s, lab, lab.hosts()))
            dials, retransmissions = lab.dials(), lab.retransmissions()
        return {
            "value": result["busiest_rank_gb_per_s"],
            "percent_of_link": 100 * result["busiest_rank_gb_per_s"] / link_gb_per_s(self.rate),
            **operation_times(result["operation_seconds"]),
            "cpu_seconds_per_gb": result["cpu_seconds_per_gb"],
            "background_cpu_seconds_per_gb": result["background_cpu_seconds_per_gb"],
            "dials": dials,
            "retransmissions": retransmissions,
            STOLEN: result[STOLEN],
        }


def bursts(timing: Timing, who: Contender) -> Sample:
    """Two links send 25 MiB and pause for as long. The value is their rate while they send, after 1 s."""
    buffer_bytes = 25 << 20
    pause_s = buffer_bytes / 1e9 / link_gb_per_s()
    operations = math.ceil(timing.seconds / (2 * pause_s))
    arguments = ["bursts", "--links", "2", "--buffer", str(buffer_bytes), "--operations", str(operations)]
    with Lab("uneven") as lab:
        run = DriverRun([*arguments, "--pause", f"{pause_s:f}"], 50 * timing.seconds, lab)
        result = run_driver(timing.tree, who, run)
        dials = lab.dials()
    seconds = result["operation_seconds"]
    ends_s = itertools.accumulate(each + pause_s for each in seconds)
    later = [each for each, end_s in zip(seconds, ends_s) if end_s - pause_s > 1] or seconds
    rate = len(later) * buffer_bytes / 1e9 / sum(later)
    return {"value": rate, **operation_times(seconds), "dials": dials, STOLEN: result[STOLEN]}


def ping_pong(timing: Timing, who: Contender) -> Sample:
    result = run_driver(
        timing.tree, who, DriverRun(["pingpong", "--size", "8", *timing.arguments()], timing.timeout_s())
    )
    return {"value": result["median_us"], "p99_us": result["p99_us"], STOLEN: result[STOLEN]}


def start(timing: Timing, who: Contender) -> Sample:
    result = run_driver(timing.tree, who, DriverRun(["start"], timing.timeout_s()))
    return {"value": result["first_message_seconds"], "resident_mb": result["rss_bytes"] / 1e6}


def idle(timing: Timing, who: Contender) -> Sample:
    few, many = (
        run_driver(
            timing.tree, who, DriverRun(["idle", "--links", str(links), "--seconds", str(seconds)], seconds + 30)
        )
        for links, seconds in ((2, 1.0), (256, timing.seconds))
    )
    return {
        "value": many["cpu_percent"],
        "extra_threads": many["threads"] - few["threads"],
        "descriptors_per_link": (many["descriptors"] - few["descriptors"]) / (256 - 2),
    }


def steady(timing: Timing, who: Contender) -> Sample:
    """Heap growth in both ranks, from the JVM's own counters. Without thread-local buffers they show every byte."""
    folder = Path(f"/tmp/hsperfdata_{pwd.getpwuid(os.getuid()).pw_name}")
    readings: list[tuple[int, int]] = []
    files: list[Path] = []

    def read(process_ids: Sequence[int]) -> None:
        files[:] = [folder / str(process_id) for process_id in process_ids]
        used = sum(_jvm_counter(file, "sun.gc.generation.0.space.0.used") for file in files)
        collections = sum(
            _jvm_counter(file, f"sun.gc.collector.{kind}.invocations") for file in files for kind in (0, 1)
        )
        readings.append((used, collections))

    options = f"{who.variables.get('BRAID_JAVA_OPTS', '')} -XX:+UsePerfData -XX:-UseTLAB".strip()
    longer = Timing(timing.tree, timing.warm_up_s, timing.seconds + 0.5)
    run = DriverRun(
        Bandwidth(None).arguments() + longer.arguments(),
        longer.timeout_s(),
        events=[(0, read), (timing.seconds, read)],
        variables={"BRAID_JAVA_OPTS": options},
    )
    try:
        result = run_driver(timing.tree, who, run)
    finally:
        for file in files:
            file.unlink(missing_ok=True)
    (used_before, collections_before), (used, collections) = readings
    messages = result["gb_per_s"] * 1e9 * timing.seconds / result["size_bytes"]
    sample = {"value": float(collections - collections_before), "messages": messages}
    if not sample["value"]:
        sample["allocated_bytes"] = used - used_before
        sample["bytes_per_message"] = (used - used_before) / messages
    return sample


def _jvm_counter(file: Path, name: str) -> int:
    """An entry is a 20-byte header that ends with the offset of its value, and then its name."""
    try:
        data = file.read_bytes()
        entry = data.index(name.encode() + b"\0") - 20
    except (OSError, ValueError) as error:
        raise JobError(f"cannot read the JVM's counter {name} from {file}: {error}") from error
    return int(struct.unpack_from("=q", data, entry + struct.unpack_from("=i", data, entry + 16)[0])[0])
