"""A scenario: what runs, against which tunings of the peers, for how long, and what Braid has to reach."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .contenders import Contender, tuned
from .scenario_outcome import Sample
from .targets import Target


@dataclass(frozen=True)
class Timing:
    tree: Path
    warm_up_s: float
    seconds: float

    def arguments(self) -> list[str]:
        return ["--warmup", f"{self.warm_up_s:g}", "--seconds", f"{self.seconds:g}"]

    def timeout_s(self, ranks: int = 2) -> float:
        return self.warm_up_s + self.seconds + 8 + 1.5 * ranks


# Whatever adapts is judged by the worst of so many starts.
STARTS = 20

Workload = Callable[[Timing, Contender], Sample]
Tunings = Callable[[Contender], list[Contender]]


def no_peers(_peer: Contender) -> list[Contender]:
    return []


def socket_on_its_defaults(peer: Contender) -> list[Contender]:
    return [peer] if peer.network == "Socket" else []


def socket_as_in_clouds(peer: Contender) -> list[Contender]:
    """Also with the defaults that it takes on AWS and on Google Cloud, where it knows the network card."""
    return tuned(peer, [(2, 8), (4, 1)]) if peer.network == "Socket" else []


@dataclass(frozen=True)
class Scenario:
    """All tunings run in the first `search_rounds` of the `rounds`; after that, only each peer's best."""

    name: str
    title: str
    workload: Workload
    targets: Sequence[Target]
    tunings: Tunings = no_peers
    # Peers that the workload itself provides.
    references: Sequence[Contender] = ()
    # Braid with other settings, by name.
    variants: Sequence[tuple[str, Mapping[str, str]]] = ()
    unit: str = "GB/s"
    rounds: int = 3
    search_rounds: int = 1
    warm_up_s: float = 0.8
    seconds: float = 1
    repeats_peers: bool = True
    iperf_rounds: int = 0
    # For the chart, after the unit.
    caption: str = ""

    @property
    def lower_is_better(self) -> bool:
        return self.unit not in ("GB/s", "% of the link")


def select(scenarios: Sequence[Scenario], wanted: Sequence[str]) -> list[Scenario]:
    """Each of `wanted` is a scenario's name, or else the beginning of some."""
    names = [scenario.name for scenario in scenarios]
    chosen = set()
    for text in wanted:
        matches = [text] if text in names else [name for name in names if name.startswith(text)]
        if not matches:
            raise ValueError(f"no scenario begins with '{text}': there are {', '.join(names)}")
        chosen.update(matches)
    return [scenario for scenario in scenarios if scenario.name in chosen]
