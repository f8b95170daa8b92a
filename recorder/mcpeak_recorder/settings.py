"""What a user can change about recording and replay."""

from typing import NamedTuple


class Settings(NamedTuple):
    names: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    show_paths: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    background: tuple[str, ...] = ()
    ca_file: str | None = None
    client_certificate: str | None = None
    suite_text: str = ""
    """The suites that are run. A variable's value that they hold in clear is no secret."""
    real_clock: bool = False
    """A replay leaves the server's clock alone, to show what a live run would answer today."""
