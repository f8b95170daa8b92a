"""The files through which MCPeak and the preloads in a server tell each other things."""

import io
import os

_CLOCK_BYTES = 128


class PreloadLink:
    """A server in a language without a preload ignores all of it."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._is_clock_followed = False
        self._draws_read = 0
        self._clock: io.FileIO | None = None

    def set_clock(self, at: float, zone: str) -> None:
        """The server's next reading of its clock gives this time, and the clock runs on."""
        line = f"{at:.6f} {zone}".encode().ljust(_CLOCK_BYTES)
        # The preloads keep the file open, so it is never cut short or replaced.
        if not self._clock:
            self._clock = open(self._path("clock"), "wb", buffering=0)  # noqa: SIM115
        self._clock.seek(0)
        self._clock.write(line[:_CLOCK_BYTES])

    def close(self) -> None:
        if self._clock:
            self._clock.close()

    @property
    def is_clock_followed(self) -> bool:
        """Whether a process that has the recorded clock opened a connection."""
        if not self._is_clock_followed:
            self._is_clock_followed = os.path.exists(self._path("clock-followed"))
        return self._is_clock_followed

    def watch_draws(self) -> None:
        """Have servers that start from now on note the random values that they draw."""
        open(self._path("draws"), "ab").close()

    def new_draws(self) -> list[str]:
        """The first 8 characters of each spelling of the values drawn since the last call."""
        if os.path.getsize(self._path("draws")) == self._draws_read:
            return []
        with open(self._path("draws"), "rb") as file:
            file.seek(self._draws_read)
            lines, newline, _ = file.read().rpartition(b"\n")
        self._draws_read += len(lines + newline)
        return lines.decode().split()

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)
