"""Turns the outcomes of scenarios into lines for a terminal and into Markdown."""

from __future__ import annotations

from collections.abc import Sequence

from .contenders import BASELINE, Contender
from .formatting import table
from .scenario import Scenario
from .scenario_outcome import IPERF, Outcome, Sample
from .stats import figure

Measured = Sequence[tuple[Scenario, Outcome]]
COLUMNS = {
    "cpu_seconds_per_gb": "CPU s/GB",
    "background_cpu_seconds_per_gb": "Of that, in the plugin's threads",
    "streams": "Streams a link",
    "redials": "Redials a link",
    "slowest_link_gb_per_s": "Slowest link, GB/s",
}


def number(value: float) -> str:
    return f"{value:.0f}" if float(value).is_integer() else figure(value)


def sample_line(scenario: Scenario, sample: Sample) -> str:
    rest = (f"{key} {number(value)}" for key, value in sample.items() if key not in ("value", "round"))
    return ", ".join([f"{number(sample['value'])} {scenario.unit}", *rest])


def judged(scenario: Scenario, outcome: Outcome) -> list[Contender]:
    """A scenario's own variants are only there to be compared with."""
    return [who for who in outcome.braids() if who.tuning not in dict(scenario.variants)]


def verdict(scenario: Scenario, outcome: Outcome, who: Contender) -> str:
    marks = {True: "", False: "MISSED: ", None: "not judged: "}
    parts = [marks[met] + words for words, met in (target(outcome, who) for target in scenario.targets)]
    for baseline in outcome.braids():
        if baseline.tuning == BASELINE != who.tuning and (ratio := outcome.speedup(who, baseline)):
            parts.append(f"{ratio} times as good as the baseline")
    return "; ".join(parts)


def overview(measured: Measured) -> str:
    rows = []
    for scenario, outcome in measured:
        best = next((f"{figure(outcome.median(peer))}, {peer}" for peer in outcome.best_tunings()), "")
        for who in judged(scenario, outcome):
            name = scenario.name if who.tuning == "default" else f"{scenario.name}, {who.tuning}"
            raw = outcome.summary(IPERF) or ""
            rows.append([name, scenario.unit, outcome.summary(who), best, raw, verdict(scenario, outcome, who)])
        if not outcome.braids():
            rows.append([scenario.name, scenario.unit, "failed", best, "", "MISSED"])
    return table(["Scenario", "Unit", "Braid", "Best peer", "iperf3", "Against the target"], rows)


def details(scenario: Scenario, outcome: Outcome) -> str:
    everything = [sample for samples in outcome.samples.values() for sample in samples]
    keys = list({key: None for sample in everything for key in sample if key not in ("value", "round")})
    rows = [
        [who, len(samples), outcome.summary(who), figure(outcome.worst(who))]
        + [number(found.median) if (found := outcome.summary(who, key)) else "" for key in keys]
        for who, samples in outcome.samples.items()
    ]
    header = ["Network", "Runs", scenario.unit, "Worst"]
    header += [COLUMNS.get(key, key.replace("_", " ").capitalize()) for key in keys]
    failures = "".join(f"\n\nFailed: {' '.join(failure.split())[:300]}" for failure in outcome.failures)
    return f"## {scenario.name}: {scenario.title}\n\n{table(header, rows)}{failures}"


def markdown(measured: Measured, machine: str) -> str:
    preface = (
        f"{machine}. Medians, with the quartiles from five runs on and the extremes below that. A tuning like 2x16 is"
        " two threads a link with 16 sockets each; `fine` adds smaller pieces. Streams and redials are TCP connections"
        " as the kernel counts them."
    )
    sections = (details(scenario, outcome) for scenario, outcome in measured)
    return "\n\n".join(["# Results", preface, overview(measured), *sections]) + "\n"
