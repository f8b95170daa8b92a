"""Running streams of events at once, and passing them on as if they had run in turn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue


def in_order[T](
    streams: Sequence[Iterable[T]], workers: int, interrupt: Callable[[], None]
) -> Iterator[T]:
    """The first stream's items come as they happen; the others' wait for their turn.

    On Ctrl-C, `interrupt` must make the streams end soon. Their last items are still passed on.
    """
    queues = [SimpleQueue[list[T]]() for _ in streams]
    with ThreadPoolExecutor(workers, thread_name_prefix="suite") as pool:
        jobs = [pool.submit(_drain, stream, queues[index]) for index, stream in enumerate(streams)]
        try:
            for job, queue in zip(jobs, queues, strict=True):
                while items := _take(queue, interrupt):
                    yield from items
                job.result()
        except BaseException:
            interrupt()
            raise


def _drain[T](stream: Iterable[T], queue: SimpleQueue[list[T]]) -> None:
    """An empty list marks the end."""
    try:
        for item in stream:
            queue.put([item])
    finally:
        queue.put([])


def _take[T](queue: SimpleQueue[list[T]], interrupt: Callable[[], None]) -> list[T]:
    while True:
        try:
            return queue.get()
        except KeyboardInterrupt:
            interrupt()
