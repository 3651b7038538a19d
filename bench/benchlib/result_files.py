"""A folder of results: NAME.json and NAME.md from each command, and one chart of them all."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from . import report
from .contenders import Contender
from .formatting import machine
from .scenario_outcome import IPERF, Outcome
from .stats import summarize
from .svg_chart import Bar, Panel, chart

PLUGIN, NCCL, COLD_START = "results", "nccl", "cold-start"
# In the order of the chart's panels.
CHARTED = (
    (PLUGIN, "capped-2-512K"),
    (PLUGIN, "uneven-2-512K"),
    (PLUGIN, "uneven-1-512K"),
    (PLUGIN, "alltoall"),
    (PLUGIN, "switch-ring-1G-4"),
    (PLUGIN, "switch-fanin-1G"),
    (NCCL, "switch-3G-4-25M"),
    (NCCL, "switch-10G-2-128M"),
    (PLUGIN, "loopback"),
    (PLUGIN, "pingpong"),
    (COLD_START, "cold-command"),
    (COLD_START, "cold-128K"),
)
SOURCES = {PLUGIN: "Through NCCL's plugin interface", NCCL: "Real NCCL", COLD_START: "Cold start"}
LABELS = {"Socket": "NCCL Socket", "FastSocket": "Fast Socket"}


def save(folder: Path, name: str, measured: report.Measured) -> None:
    scenarios = {
        scenario.name: {"title": scenario.title, "unit": scenario.unit, "caption": scenario.caption} | outcome.to_json()
        for scenario, outcome in measured
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps({"machine": machine(), "scenarios": scenarios}, indent=1) + "\n")
    (folder / f"{name}.md").write_text(report.markdown(measured, machine()), encoding="utf-8")
    draw_chart(folder)


def load(folder: Path, name: str) -> dict[str, Outcome]:
    try:
        earlier = json.loads((folder / f"{name}.json").read_text())
        return {scenario: Outcome.from_json(data) for scenario, data in earlier["scenarios"].items()}
    except (OSError, ValueError, KeyError) as error:
        raise SystemExit(f"cannot update the results in {folder} ({error}): run without --update") from error


def draw_chart(folder: Path) -> bool:
    """Writes chart.svg. If the folder has none of the chart's scenarios, removes it and returns false."""
    panels, notes = [], {}
    for name, scenario in CHARTED:
        file = folder / f"{name}.json"
        try:
            saved = json.loads(file.read_text()) if file.exists() else {"scenarios": {}}
            if scenario in saved["scenarios"] and (panel := _panel(saved["scenarios"][scenario])).bars:
                panels.append(panel)
                notes[name] = f"{SOURCES[name]}: {saved['machine']}"
        except (ValueError, KeyError) as error:
            # Another command's file must not end a measurement.
            print(f"the chart leaves out {scenario}: {file} has another format ({error!r})", file=sys.stderr)
    if panels:
        legend = "Bars are medians of alternating runs, and black lines their spread."
        (folder / "chart.svg").write_text(chart(panels, [legend, *notes.values()]), encoding="utf-8")
    else:
        (folder / "chart.svg").unlink(missing_ok=True)
    return bool(panels)


def _panel(saved: dict[str, Any]) -> Panel:
    outcome = Outcome.from_json(saved)

    def bar(who: Contender) -> Bar:
        label = f"{LABELS.get(who.network, who.network)}, {'default' if who.tuning == 'default' else 'best tuning'}"
        return Bar(label, summarize([sample["value"] for sample in outcome.samples[who]]), who in outcome.braids())

    best = outcome.best_tunings()
    shown = [who for who in outcome.braids() if who.tuning == "default"] + best
    shown += [peer for peer in outcome.peers() if peer.tuning == "default" and peer not in best]
    direction = f"{saved['unit']}, {'lower' if outcome.lower_is_better else 'higher'} is better"
    raw = outcome.summary(IPERF)
    subtitle = "; ".join(filter(None, [direction, saved["caption"]]))
    return Panel(saved["title"], subtitle, [bar(who) for who in shown], raw.median if raw else None)
