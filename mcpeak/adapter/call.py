"""What a tool's function is handed."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from mcpeak.adapter.failure import Failure, Refusal

MAX_STEPS = 200


class Call:
    def __init__(
        self,
        tool: str,
        arguments: dict[str, Any],
        credentials: Collection[str],
        authorize: Callable[[Call], None],
    ) -> None:
        self.id = os.urandom(6).hex()
        self.tool = tool
        self.arguments = arguments
        self.task_id: str | None = None
        self.attempts = 0
        self.steps: list[dict[str, Any]] = []
        self.writes = False
        self.keep_result = True
        self.started = datetime.now(UTC)
        self.timeout = 0.0
        self._start = time.monotonic()
        self._credentials = credentials
        self._authorize = authorize
        self._is_authorized = False

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def remaining(self) -> float:
        """Seconds left, to pass on as a timeout. With none left, this ends the action."""
        if (seconds := self.timeout - self.elapsed) <= 0:
            raise self.timed_out()
        return seconds

    def _check_time(self) -> None:
        if self.elapsed >= self.timeout:
            raise self.timed_out()

    def timed_out(self) -> Failure:
        return Failure(
            "TIMEOUT",
            f"{self.tool} did not finish within {self.timeout:g} s.",
            "Its change may have been made: check before you repeat it." if self.writes else "",
            retryable=not self.writes,
        )

    def credential(self, name: str) -> str:
        if name not in self._credentials:
            raise LookupError(f"{name} is not among the adapter's credentials")
        if not (value := os.environ.get(name)):
            raise Refusal(
                "NOT_CONFIGURED", f"The server lacks {name}.", "Its operator must set it."
            )
        return value

    def begin_write(self) -> None:
        """For a tool that only sometimes writes: refuses unless the operator allows it."""
        self._check_time()
        if not self._is_authorized:
            self.writes = True
            self._authorize(self)
            self._is_authorized = True
            self._check_time()

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Name a part of the action in its trace. No step starts after the time is up."""
        self._check_time()
        start = self.elapsed
        entry = {"name": name, "attempt": self.attempts, "ok": False, "duration_ms": None}
        if len(self.steps) < MAX_STEPS:
            self.steps.append(entry)
        try:
            yield
            entry["ok"] = True
        finally:
            entry["duration_ms"] = round((self.elapsed - start) * 1000, 1)
