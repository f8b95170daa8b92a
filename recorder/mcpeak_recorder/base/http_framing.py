"""Finding where the body of an HTTP/1 request ends (RFC 9112, section 6)."""

from collections.abc import Callable, Iterator
from io import BufferedIOBase

_LONGEST_LINE = 2**16
_MOST_TRAILERS = 100
_PIECE = 2**20


class FramingError(ValueError):
    """The body is not as its request says, so nothing more can be read from the connection."""


def read_body(
    incoming: BufferedIOBase,
    transfer_encoding: str,
    content_length: str,
    check_size: Callable[[int], object] | None = None,
) -> Iterator[bytes]:
    """The body in pieces. `check_size` gets each total that is announced, before it is read."""
    is_chunked = "chunked" in transfer_encoding.lower()
    sizes = _chunk_sizes(incoming) if is_chunked else [_size(content_length or "0", base=10)]
    total = 0
    for remaining in sizes:
        total += remaining
        if check_size:
            check_size(total)
        while remaining:
            if not (piece := incoming.read(min(remaining, _PIECE))):
                raise FramingError("The body is shorter than its request says.")
            remaining -= len(piece)
            yield piece


def _chunk_sizes(incoming: BufferedIOBase) -> Iterator[int]:
    """The caller reads each chunk before it asks for the next size."""
    while size := _size(_line(incoming).partition(";")[0], base=16):
        yield size
        _line(incoming)
    for _ in range(_MOST_TRAILERS):
        if not _line(incoming):
            return
    raise FramingError("The body has too many trailers.")


def _line(incoming: BufferedIOBase) -> str:
    line = incoming.readline(_LONGEST_LINE)
    if not line.endswith(b"\n"):
        raise FramingError("A line between the body's chunks does not end.")
    return line.decode("latin-1").strip()


def _size(text: str, base: int) -> int:
    try:
        size = int(text, base)
    except ValueError:
        size = -1
    if size < 0:
        raise FramingError("The length of the body is not a number.")
    return size
