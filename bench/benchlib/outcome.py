"""What one scenario measured, and the questions that targets, tables and the chart ask of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .contenders import BRAID, Contender
from .stats import Summary, summarize

# The figures of one run by name. "value" is the scenario's main one, and "round" pairs runs with each other.
Sample = dict[str, float]

IPERF = Contender("iperf3", None)


@dataclass
class Outcome:
    lower_is_better: bool
    samples: dict[Contender, list[Sample]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def summary(self, who: Contender, key: str = "value") -> Summary | None:
        values = [sample[key] for sample in self.samples.get(who, ()) if key in sample]
        return summarize(values) if values else None

    def median(self, who: Contender, key: str = "value") -> float:
        return summarize([sample[key] for sample in self.samples[who]]).median

    def most(self, who: Contender, key: str) -> float:
        return max(sample[key] for sample in self.samples[who])

    def braids(self) -> list[Contender]:
        return [who for who in self.samples if who.network == BRAID]

    def peers(self) -> list[Contender]:
        return [who for who in self.samples if who.network not in (BRAID, IPERF.network)]

    def finalists(self) -> list[Contender]:
        """Each peer's best tuning, the best peer first. Tunings that were dropped early do not come back."""
        sign = 1 if self.lower_is_better else -1
        best: dict[str, Contender] = {}
        for who in sorted(self.peers(), key=lambda who: (-len(self.samples[who]), sign * self.median(who))):
            best.setdefault(who.network, who)
        return sorted(best.values(), key=lambda who: sign * self.median(who))

    def speedup(self, who: Contender, over: Contender) -> Summary | None:
        """Ratios within rounds; above 1 means that `who` is faster."""
        theirs = {sample["round"]: sample["value"] for sample in self.samples[over]}
        pairs = [
            (sample["value"], theirs[sample["round"]]) for sample in self.samples[who] if sample["round"] in theirs
        ]
        ratios = [b / a if self.lower_is_better else a / b for a, b in pairs if a and b]
        return summarize(ratios) if ratios else None

    def to_json(self) -> dict[str, Any]:
        runs = [
            {"network": who.network, "tuning": who.tuning, "variables": dict(who.variables), "runs": samples}
            for who, samples in self.samples.items()
        ]
        return {"lower_is_better": self.lower_is_better, "contenders": runs, "failures": self.failures}

    @staticmethod
    def from_json(data: dict[str, Any]) -> Outcome:
        samples = {
            Contender(each["network"], None, each["tuning"], each["variables"]): each["runs"]
            for each in data["contenders"]
        }
        return Outcome(data["lower_is_better"], samples, data["failures"])
