"""Timing two things side by side."""

import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Ratio(NamedTuple):
    """`ours / baseline` should be at most `limit`; without a limit it is only reported."""

    name: str
    ours: float
    baseline: float
    limit: float | None = None
    unit: str = "ms"

    def __str__(self) -> str:
        ratio = self.ours / self.baseline
        figures = (
            f"{self.ours:10.1f} {self.unit} / {self.baseline:10.1f} {self.unit} = {ratio:6.2f}"
        )
        if self.limit is None:
            return f"{self.name:<64}{figures}"
        verdict = "met" if ratio <= self.limit else "NOT MET"
        return f"{self.name:<64}{figures}  goal {self.limit:.2f} {verdict}"


def compare(
    name: str,
    ours: Callable[[], object],
    baseline: Callable[[], object],
    limit: float | None = None,
    rounds: int = 9,
) -> Ratio:
    """Take turns, after one warm-up each, so that a busy machine slows both alike."""
    pairs = [(milliseconds(ours), milliseconds(baseline)) for _ in range(rounds + 1)][1:]
    ours_ms, baseline_ms = (statistics.median(times) for times in zip(*pairs, strict=True))
    return Ratio(name, ours_ms, baseline_ms, limit)


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def passing(command: list[Any], **options: Any) -> Callable[[], object]:
    """Run a command, which must succeed."""
    return lambda: subprocess.run(command, check=True, capture_output=True, **options)
