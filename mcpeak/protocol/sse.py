"""Reading server-sent events as they arrive."""

from collections.abc import Iterable, Iterator

from mcpeak.protocol.transport import refuse_oversized


class EventReader:
    """Remembers, from one stream to the next, what a reconnection needs."""

    def __init__(self) -> None:
        self.last_id = b""
        self.retry_seconds = 1.0

    def messages(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The data of each whole `message` event."""
        data, kind, event_id = bytearray(), b"", self.last_id
        for number, line in enumerate(_lines(chunks)):
            line = line if number else line.removeprefix(b"\xef\xbb\xbf")
            field, _, value = line.partition(b":")
            value = value.removeprefix(b" ")
            if not line:
                self.last_id = event_id
                if data and kind in (b"", b"message"):
                    yield bytes(data[:-1])
                data, kind = bytearray(), b""
            elif field == b"data":
                data += value + b"\n"
                refuse_oversized(len(data))
            elif field == b"event":
                kind = value
            elif field == b"id" and b"\0" not in value:
                event_id = value
            elif field == b"retry" and value.isdigit():
                self.retry_seconds = float(value) / 1000


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    partial, after_return = bytearray(), False
    for chunk in filter(None, chunks):
        start = 1 if after_return and chunk.startswith(b"\n") else 0
        after_return = chunk.endswith(b"\r")
        for piece in chunk[start:].splitlines(keepends=True):
            partial += piece.rstrip(b"\r\n")
            refuse_oversized(len(partial))
            if piece.endswith((b"\r", b"\n")):
                yield bytes(partial)
                partial.clear()
