"""What one scenario measured, and the questions that targets, tables and the chart ask of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .contenders import BRAID, Contender
from .stats import Summary, summarize

# The figures of one run by name. "value" is the scenario's main one, and "round" pairs runs with each other.
Sample = dict[str, float]

IPERF = Contender("iperf3", None)


def operation_times(seconds: Sequence[float]) -> Sample:
    """The figures of a run that timed each of its operations."""
    return {
        "first_ms": 1e3 * seconds[0],
        "median_ms": 1e3 * summarize(seconds).median,
        "slowest_ms": 1e3 * max(seconds),
    }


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

    def worst(self, who: Contender, key: str = "value") -> float:
        """`key` names a figure in the scenario's unit."""
        return (max if self.lower_is_better else min)(sample[key] for sample in self.samples[who])

    def most(self, who: Contender, key: str) -> float:
        return max(sample[key] for sample in self.samples[who])

    def braids(self) -> list[Contender]:
        return [who for who in self.samples if who.network == BRAID]

    def peers(self) -> list[Contender]:
        return [who for who in self.samples if who.network not in (BRAID, IPERF.network)]

    def best_tunings(self) -> list[Contender]:
        """Each peer's best tuning, the best peer first. Tunings that were dropped early do not come back."""
        sign = 1 if self.lower_is_better else -1
        best: dict[str, Contender] = {}
        for who in sorted(self.peers(), key=lambda who: (-len(self.samples[who]), sign * self.median(who))):
            best.setdefault(who.network, who)
        return sorted(best.values(), key=lambda who: sign * self.median(who))

    def ratio(self, above: Contender, below: Contender, key: str = "value") -> Summary | None:
        """Ratios within rounds."""
        divisors = {sample["round"]: sample.get(key) for sample in self.samples[below]}
        pairs = [(sample.get(key), divisors.get(sample["round"])) for sample in self.samples[above]]
        ratios = [a / b for a, b in pairs if a and b]
        return summarize(ratios) if ratios else None

    def speedup(self, who: Contender, over: Contender, key: str = "value") -> Summary | None:
        """Above 1 means that `who` is faster. `key` names a figure in the scenario's unit."""
        return self.ratio(over, who, key) if self.lower_is_better else self.ratio(who, over, key)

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
