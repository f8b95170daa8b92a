"""What a replayed server's clock may have shown, and whether a time follows from it."""

import time
from collections import deque
from collections.abc import Iterator

from mcpeak_recorder.matching.times import Period, Time, is_date, keeps_distance, lies_in
from mcpeak_recorder.preload_link import PreloadLink

_REMEMBERED_PERIODS = 32
_SMALL_STEP_SECONDS = 2


class ServerClock:
    """With a `link`, a server that has a preload is given the recorded time.

    Any other server has the real time. Both are tried, since a server may run other programs.
    A second run is a little ahead, so that what follows from the clock changes in it.
    """

    def __init__(
        self, link: PreloadLink | None = None, zone: str = "", *, is_second_run: bool = False
    ) -> None:
        self.zone = zone
        self._link, self._lead = link, _SMALL_STEP_SECONDS if is_second_run else 0
        self._real_start = time.time()
        self._given = Period(self._real_start, self._real_start, zone)
        self._recorded_start = self._real_start
        self._startup: list[tuple[Period, list[Period]]] = []
        self._earlier = deque[tuple[Period, list[Period]]](maxlen=_REMEMBERED_PERIODS)

    @property
    def is_recorded_time(self) -> bool:
        return self._link is not None and self._link.is_clock_followed

    def start_server(self, recorded_at: float) -> None:
        self._startup.clear()
        self._give(recorded_at, recorded_at + self._lead, self.zone)

    def start_operation(self, recorded_at: float | None, zone: str = "") -> None:
        """Without a recorded time, the clock runs on."""
        periods = self.periods()
        running_on = periods[0].end
        if recorded_at is None:
            self._give(running_on, running_on, self._given.zone)
            return
        recorded = Period(self._recorded_start, recorded_at, self._given.zone)
        (self._earlier if self._startup else self._startup).append((recorded, periods))
        at = recorded_at + self._lead
        # Servers do not expect their clock to step back, as it would after a slow operation.
        if 0 < running_on - at < _SMALL_STEP_SECONDS:
            at = running_on
        self._give(recorded_at, at, zone or self.zone)

    def periods(self) -> list[Period]:
        """Since the operation began: by the clock that was given, if any, and by the real one."""
        real = Period(self._real_start, time.time(), self.zone)
        if not self._link:
            return [real]
        return [self._given._replace(end=self._given.start + real.end - real.start), real]

    def explains(self, recorded: Time, then: Period, live: Time) -> bool:
        """Whether a live time is to this run what a recorded one was to its own."""
        periods = self.periods()
        if is_date(live) and self.is_recorded_time:
            # A fixed date could have changed by just the days that really passed.
            periods = periods[:1]
        if any(keeps_distance(recorded, then, live, now) for now in periods):
            return True
        kept = self._periods_like(recorded)
        return recorded.form == live.form and any(lies_in(live, period) for period in kept)

    def _periods_like(self, recorded: Time) -> Iterator[Period]:
        """A server may keep the time of its start, or of an earlier operation."""
        for then, periods in (*self._startup, *self._earlier):
            if lies_in(recorded, then):
                yield from periods

    def _give(self, recorded_at: float, at: float, zone: str) -> None:
        self._recorded_start, self._real_start = recorded_at, time.time()
        self._given = Period(at, at, zone)
        if self._link:
            self._link.set_clock(at, zone)
