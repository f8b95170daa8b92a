"""What the client needs of a transport, and the ways in which a conversation fails."""

import threading
from collections.abc import Callable, Generator, Iterator
from typing import Any

from mcpeak.protocol.client.garbled import describe_garbled, is_garbled_reply
from mcpeak.protocol.revisions import MAX_MESSAGE_BYTES, Json
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

type Messages = Generator[Json]
type Attend = Callable[[Json], None]

CRASH_HINT = "Find the crash. A tool reports a failure with isError, and the server lives on."
START_HINT = "Run its command by hand. If it needs a variable, pass that with --env NAME."

# More than is ever shown, so that a secret of many lines is recognised.
_KEPT_NOISE_LINES = 200
_KEPT_NOISE_BYTES = 8192
_KEPT_OUTPUT_BYTES = 256 * 1024


class ClientError(UserError):
    """The server gave no usable answer. The message may quote it, unredacted."""


class ConnectionLost(ClientError):
    pass


class RequestTimeout(ClientError):
    pass


class Unauthorized(ClientError):
    pass


class MalformedReply(ClientError):
    def __init__(self, fault: str) -> None:
        super().__init__(
            f"The server's reply breaks the protocol: {fault}",
            "Real clients refuse such a reply or wait forever. Fix what the server sends.",
        )


class OutputTail:
    """The end of what a server has logged."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._lock = threading.Lock()

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._kept += chunk
            if (excess := len(self._kept) - _KEPT_OUTPUT_BYTES) > 0:
                # A line keeps its start or goes: the tail of a secret would not be recognised.
                start = self._kept.find(b"\n", excess) + 1
                self._kept = self._kept[start : start + _KEPT_OUTPUT_BYTES]

    def text(self, forget: bool) -> str:
        with self._lock:
            text = self._kept.decode(errors="replace")
            if forget:
                self._kept.clear()
        return text


class Transport:
    def __init__(self) -> None:
        self.noise: list[bytes] = []
        self.noise_count = 0
        self.output = OutputTail()
        self.bytes_received = 0
        self.version: str | None = None

    def exchange(self, request: Json, deadline: float, schema: Any = None) -> Messages:
        """Send a request and give what comes back, until the deadline raises TimeoutError.

        `schema` is the input schema of the tool that it calls.
        """
        raise NotImplementedError

    def send(self, message: Json) -> None:
        """Send a notification or a response."""
        raise NotImplementedError

    def listen(self, attend: Attend, subscription: Json | None) -> None:
        """Open the way for what the server sends outside any response.

        A modern server needs the request `subscription`. `attend` may be called in another thread.
        """
        raise NotImplementedError

    def has_ended(self) -> bool:
        """Whether the server is known to be gone, without asking it."""
        return False

    def explain_refusal(self) -> ClientError | None:
        """A better reason, if there is one, why both openings were refused."""
        return None

    def close(self) -> None:
        raise NotImplementedError

    def stderr(self, forget: bool = False) -> str:
        return self.output.text(forget)

    def note_noise(self, data: bytes) -> None:
        if data.strip():
            self.noise_count += 1
            if len(self.noise) < _KEPT_NOISE_LINES:
                self.noise.append(data[:_KEPT_NOISE_BYTES])


class Inbox:
    """Sorts what arrives for one request into messages, noise, and a reply that is garbled."""

    def __init__(self, transport: Transport, request: Json) -> None:
        self._transport, self._request_id = transport, request["id"]
        self.garbled: bytes | None = None

    def __enter__(self) -> Inbox:
        return self

    def __exit__(self, *_: object) -> None:
        # Nobody refused it, so it was a log line after all.
        if self.garbled and not rpc_messages(self.garbled):
            self._transport.note_noise(self.garbled)

    def messages_in(self, data: bytes) -> Iterator[Json]:
        """The caller stops reading at the answer, so what gets past them all held none."""
        self._transport.bytes_received += len(data)
        messages = rpc_messages(data)
        yield from messages
        if not self.garbled and is_garbled_reply(data, messages, self._request_id):
            self.garbled = data
        elif not messages:
            self._transport.note_noise(data)

    def refuse_garbled(self) -> None:
        garbled, self.garbled = self.garbled, None
        if garbled:
            raise MalformedReply(describe_garbled(garbled, self._request_id))


def rpc_messages(data: bytes) -> list[Json]:
    """One message or a batch, and none if this is not JSON-RPC."""
    try:
        value: Any = jsontext.parse(data) if b"jsonrpc" in data else None
    except ValueError:
        return []
    messages = value if isinstance(value, list) else [value]
    return messages if all(isinstance(one, dict) and "jsonrpc" in one for one in messages) else []


def refuse_oversized(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise oversized()


def oversized() -> ConnectionLost:
    return ConnectionLost(
        f"The server sent a message of more than {MAX_MESSAGE_BYTES >> 20} MB.",
        "Make it return less, or a link to the data.",
    )
