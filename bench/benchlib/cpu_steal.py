"""Time that a hypervisor takes from this machine. A core frozen for 0.1 s would decide a run of one second."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

STOLEN = "stolen_percent"
MAX_PERCENT = 2
MAX_ATTEMPTS = 5


def ticks() -> tuple[int, int]:
    """Stolen and in all, of all cores since the start."""
    columns = [int(word) for word in Path("/proc/stat").read_text().split(maxsplit=9)[1:9]]
    return columns[-1], sum(columns)


def percent_since(before: tuple[int, int]) -> float:
    stolen, total = ticks()
    return 100 * (stolen - before[0]) / max(1, total - before[1])


def undisturbed(run: Callable[[], dict[str, float]]) -> dict[str, float]:
    """Repeats a run that lost too much time. The least disturbed counts, whatever its result."""
    samples = [run()]
    while samples[-1].get(STOLEN, 0) > MAX_PERCENT and len(samples) < MAX_ATTEMPTS:
        samples.append(run())
    return min(samples, key=lambda sample: sample.get(STOLEN, 0))
