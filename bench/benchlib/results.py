"""Turns the outcomes of `compare` into Markdown and a chart."""

from __future__ import annotations

from collections.abc import Mapping

from .chart import Bar, Panel, chart
from .contenders import BASELINE, Contender
from .measures import Bandwidth
from .outcome import IPERF, Outcome, Sample
from .report import table
from .scenarios import SCENARIOS, Scenario
from .stats import figure, summarize

CHARTED = ("capped-2-512K", "uneven-2-512K", "uneven-1-512K", "alltoall", "loopback", "pingpong")
COLUMNS = {
    "cpu_seconds_per_gb": "CPU s/GB",
    "streams": "Streams a link",
    "redials": "Redials a link",
    "slowest_link_gb_per_s": "Slowest link, GB/s",
}
NAMES = {"Socket": "NCCL Socket", "FastSocket": "Fast Socket"}


def measured(outcomes: Mapping[str, Outcome]) -> list[tuple[Scenario, Outcome]]:
    return [(scenario, outcomes[scenario.name]) for scenario in SCENARIOS if scenario.name in outcomes]


def number(value: float) -> str:
    return f"{value:.0f}" if float(value).is_integer() else figure(value)


def sample_line(scenario: Scenario, sample: Sample) -> str:
    rest = (f"{key} {number(value)}" for key, value in sample.items() if key not in ("value", "round"))
    return ", ".join([f"{number(sample['value'])} {scenario.unit}", *rest])


def verdict(scenario: Scenario, outcome: Outcome, who: Contender) -> str:
    marks = {True: "", False: "MISSED: ", None: "not judged: "}
    parts = [marks[met] + words for words, met in (target(outcome, who) for target in scenario.targets)]
    for baseline in outcome.braids():
        if baseline.tuning == BASELINE != who.tuning and (ratio := outcome.speedup(who, baseline)):
            parts.append(f"{ratio} times as good as the baseline")
    return "; ".join(parts)


def overview(outcomes: Mapping[str, Outcome]) -> str:
    rows = []
    for scenario, outcome in measured(outcomes):
        best = next((f"{figure(outcome.median(peer))}, {peer}" for peer in outcome.finalists()), "")
        for who in outcome.braids():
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
        [who, len(samples), outcome.summary(who)]
        + [number(found.median) if (found := outcome.summary(who, key)) else "" for key in keys]
        for who, samples in outcome.samples.items()
    ]
    header = ["Network", "Runs", scenario.unit, *(COLUMNS.get(key, key.replace("_", " ").capitalize()) for key in keys)]
    failures = "".join(f"\n\nFailed: {' '.join(failure.split())[:300]}" for failure in outcome.failures)
    return f"## {scenario.name}: {scenario.title}\n\n{table(header, rows)}{failures}"


def markdown(outcomes: Mapping[str, Outcome], machine: str) -> str:
    preface = (
        f"{machine}. Medians, with the quartiles from five runs on and the extremes below that. A tuning like 2x16 is"
        " two threads a link with 16 sockets each; `fine` adds smaller pieces. Streams and redials are TCP connections"
        " as the kernel counts them."
    )
    sections = (details(scenario, outcome) for scenario, outcome in measured(outcomes))
    return "\n\n".join(["# Results", preface, overview(outcomes), *sections]) + "\n"


def panel(scenario: Scenario, outcome: Outcome) -> Panel:
    def bar(who: Contender, label: str) -> Bar:
        return Bar(label, summarize([sample["value"] for sample in outcome.samples[who]]), who in outcome.braids())

    bars = [bar(who, "Braid, default") for who in outcome.braids() if who.tuning == "default"]
    finalists = outcome.finalists()
    for who in finalists + [peer for peer in outcome.peers() if peer.tuning == "default" and peer not in finalists]:
        bars.append(
            bar(
                who, f"{NAMES.get(who.network, who.network)}, {'default' if who.tuning == 'default' else 'best tuning'}"
            )
        )
    shaped = isinstance(scenario.measure, Bandwidth) and scenario.measure.profile
    subtitle = f"{scenario.unit}, {'lower' if scenario.lower_is_better else 'higher'} is better"
    raw = outcome.summary(IPERF)
    return Panel(
        scenario.title, subtitle + ("; a 2 Gbit/s network" if shaped else ""), bars, raw.median if raw else None
    )


def svg(outcomes: Mapping[str, Outcome], machine: str) -> str | None:
    """None if no scenario of the chart was measured."""
    panels = [panel(scenario, outcome) for scenario, outcome in measured(outcomes) if scenario.name in CHARTED]
    notes = [
        "Through NCCL's plugin interface. Bars are medians of alternating runs, and black lines their spread.",
        machine,
    ]
    panels = [each for each in panels if each.bars]
    return chart(panels, notes) if panels else None
