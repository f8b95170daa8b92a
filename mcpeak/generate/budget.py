"""A cap on the work for one tool, since a short schema can demand any amount."""

from time import thread_time
from typing import Any

MAX_STEPS = 2_000_000
MAX_SECONDS = 5
# A suite adds four levels to an input, and must still be readable.
_MAX_LEVELS = 120
_CHARACTERS_A_STEP = 10


class TooComplex(Exception):
    """The budget is used up."""


class Budget:
    """Counts steps, so that a schema gives the same cases on every machine.

    The clock is for patterns that backtrack, whose steps only the validator sees.
    """

    def __init__(self) -> None:
        self._steps = 0
        self._deadline = thread_time() + MAX_SECONDS

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise TooComplex

    def spend_on_checking(self, value: Any) -> None:
        """Pays level by level, as a value whose parts are shared may be vast."""
        if thread_time() > self._deadline:
            raise TooComplex
        level = [value]
        for _ in range(_MAX_LEVELS):
            below: list[Any] = []
            for part in level:
                if isinstance(part, str):
                    self._steps += len(part) // _CHARACTERS_A_STEP
                elif isinstance(part, (dict, list)):
                    self.spend(len(part))
                    below += [*part, *part.values()] if isinstance(part, dict) else part
            self.spend(1)
            if not (level := below):
                return
        raise TooComplex
