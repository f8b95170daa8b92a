"""Finishing a step that must not be left half done."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_INTERRUPTS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[None]:
    """Hold Ctrl-C, and the signals that are handled like it, until the block ends."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = _INTERRUPTS if in_main_thread else ()
    held = [number for number in numbers if signal.getsignal(number) is signal.default_int_handler]
    arrived = []
    for number in held:
        signal.signal(number, lambda received, _: arrived.append(received))
    try:
        yield
    finally:
        for number in held:
            signal.signal(number, signal.default_int_handler)
    if arrived:
        raise KeyboardInterrupt
