"""Reading server-sent events."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from mcpeak.protocol.revisions import MAX_MESSAGE_BYTES


class OversizedEvent(Exception):
    pass


class EventReader:
    """Reads events as they arrive, and remembers what a reconnection needs."""

    def __init__(self) -> None:
        self.last_id = b""
        self.retry_seconds = 1.0

    def messages(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The data of each whole `message` event."""
        data, kind, event_id = bytearray(), b"", self.last_id
        for line in _lines(chunks):
            name, value = _field(line)
            if not line:
                self.last_id = event_id
                if data and kind in (b"", b"message"):
                    yield bytes(data[:-1])
                data, kind = bytearray(), b""
            elif name == b"data":
                data += value + b"\n"
                _check_size(len(data))
            elif name == b"event":
                kind = value
            elif name == b"id" and b"\0" not in value:
                event_id = value
            elif name == b"retry" and value.isdigit():
                self.retry_seconds = float(value) / 1000


def events_in(text: str) -> Iterator[dict[str, str]]:
    """Every field of each event of a stored stream, with comments and an unfinished end."""
    for has_fields, lines in groupby(_lines([text.encode(errors="replace"), b"\n"]), bool):
        if has_fields:
            fields: dict[bytes, list[bytes]] = {}
            for name, value in map(_field, lines):
                fields.setdefault(name or b"comment", []).append(value)
            yield {name.decode(): b"\n".join(values).decode() for name, values in fields.items()}


def _check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise OversizedEvent


def _field(line: bytes) -> tuple[bytes, bytes]:
    name, _, value = line.partition(b":")
    return name, value.removeprefix(b" ")


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    partial, after_return, bom = bytearray(), False, b"\xef\xbb\xbf"
    for chunk in filter(None, chunks):
        start = 1 if after_return and chunk.startswith(b"\n") else 0
        after_return = chunk.endswith(b"\r")
        for piece in chunk[start:].splitlines(keepends=True):
            partial += piece.rstrip(b"\r\n")
            _check_size(len(partial))
            if piece.endswith((b"\r", b"\n")):
                yield bytes(partial).removeprefix(bom)
                partial, bom = bytearray(), b""
