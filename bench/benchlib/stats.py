"""Medians, spreads and the order of paired runs."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Summary:
    """A median and its spread: the quartiles from five runs on, and the extremes below that."""

    median: float
    low: float
    high: float
    runs: int
    least: float

    def __str__(self) -> str:
        spread = f" ({figure(self.low)} to {figure(self.high)})" if self.runs > 1 else ""
        return figure(self.median) + spread


def summarize(values: Sequence[float]) -> Summary:
    low, high = min(values), max(values)
    if len(values) >= 5:
        low, _, high = statistics.quantiles(values, n=4, method="inclusive")
    return Summary(statistics.median(values), low, high, len(values), min(values))


def figure(value: float) -> str:
    """Three significant digits, and never an exponent for a large number."""
    return f"{value:.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def alternate(contenders: Sequence[T], rounds: int, first: int = 0) -> Iterator[tuple[int, T]]:
    """Each contender once a round. The order turns, so that none always follows the same other."""
    for index in range(first, rounds):
        for contender in reversed(contenders) if index % 2 else contenders:
            yield index, contender
