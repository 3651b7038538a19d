"""Targets. Each looks at an outcome for one Braid, and says what it found and whether that is enough."""

from __future__ import annotations

from collections.abc import Callable
from typing import Optional

from .contenders import Contender
from .scenario_outcome import Outcome

# The verdict is None when the run lacks what the target needs, such as a peer.
Finding = tuple[str, Optional[bool]]
Target = Callable[[Outcome, Contender], Finding]


def share_of(limit_gb_per_s: float, wanted: float, what: str = "the link") -> Target:
    def judge(outcome: Outcome, who: Contender) -> Finding:
        share = outcome.median(who) / limit_gb_per_s
        return f"{share:.1%} of {what} (at least {wanted:.0%})", share >= wanted

    return judge


def worst_share_of(limit_gb_per_s: float, wanted: float) -> Target:
    def judge(outcome: Outcome, who: Contender) -> Finding:
        worst, median = outcome.worst(who) / limit_gb_per_s, outcome.median(who) / limit_gb_per_s
        words = f"the worst start has {worst:.1%} of the link (at least {wanted:.0%}), the median {median:.1%}"
        return words, worst >= wanted

    return judge


def worst_start_against(wanted: float, tuning: str, key: str = "value") -> Target:
    """Against the median start of whoever has that tuning."""

    def judge(outcome: Outcome, who: Contender) -> Finding:
        other = next((each for each in outcome.samples if each.tuning == tuning), None)
        if not other:
            return f"no run with {tuning}", None
        ratio = outcome.worst(who, key) / max(outcome.median(other, key), 1e-9)
        return f"the worst start has {ratio:.2f} times the median of {other} (at least {wanted:g})", ratio >= wanted

    return judge


def against_variant(wanted: float, tuning: str) -> Target:
    """Against Braid with other settings, round by round."""

    def judge(outcome: Outcome, who: Contender) -> Finding:
        other = next((each for each in outcome.braids() if each.tuning == tuning), None)
        ratio = outcome.speedup(who, other, "value") if other else None
        if not ratio:
            return f"no run with {tuning}", None
        return f"{ratio} times {other} (at least {wanted:g}), at worst {ratio.least:.3f}", ratio.median >= wanted

    return judge


def at_most(key: str, limit: float, words: str, worst_run: bool = False) -> Target:
    """`words` has a place for the figure."""

    def judge(outcome: Outcome, who: Contender) -> Finding:
        if not all(key in sample for sample in outcome.samples[who]):
            return words.format("unknown"), None
        value = outcome.most(who, key) if worst_run else outcome.median(who, key)
        return f"{words.format(f'{value:.3g}')} (at most {limit:g})", value <= limit

    return judge


def faster_than(
    wanted: float, what: str, admits: Callable[[Contender], bool] | None = None, key: str = "value"
) -> Target:
    """Against the best of the peers that `admits` lets in; with none given, against the best tuning of any."""

    def judge(outcome: Outcome, who: Contender) -> Finding:
        peers = filter(admits, outcome.peers()) if admits else outcome.best_tunings()
        ratios = [ratio for peer in peers if (ratio := outcome.speedup(who, peer, key))]
        if not ratios:
            return f"no run of {what}", None
        ratio = min(ratios, key=lambda each: each.median)
        return f"{ratio} times {what} (at least {wanted:g}), at worst {ratio.least:.3f}", ratio.median >= wanted

    return judge


def no_more_cpu_than(what: str) -> Target:
    """Against the peer that takes the least CPU for a GB."""

    def judge(outcome: Outcome, who: Contender) -> Finding:
        ratios = [ratio for peer in outcome.peers() if (ratio := outcome.ratio(who, peer, "cpu_seconds_per_gb"))]
        if not ratios:
            return f"no run of {what}", None
        ratio = max(ratios, key=lambda each: each.median)
        return f"{ratio} times the CPU of {what} (at most 1)", ratio.median <= 1

    return judge
