"""Building something slow when it is first needed, from whichever thread needs it."""

import functools
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def once[T](build: Callable[[], T]) -> Callable[[], T]:
    """A failure is not kept, so the next caller meets it too."""
    lock, cached = threading.Lock(), functools.cache(build)

    def get() -> T:
        with lock:
            return cached()

    return get
