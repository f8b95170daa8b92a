"""Reusable daemon threads. The standard executor would wait for its threads at exit."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

Job = Callable[[], object]
_idle: list[SimpleQueue[Job]] = []


def run_in_background(job: Job) -> None:
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), daemon=True).start()
    inbox.put(job)


def _work(inbox: SimpleQueue[Job]) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)
