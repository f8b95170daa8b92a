"""What the client needs of a transport, and the ways in which a conversation fails."""

from collections.abc import Generator
from typing import Any

from mcpeak import jsontext
from mcpeak.protocol.revisions import MAX_MESSAGE_BYTES, Json
from mcpeak_recorder.errors import UserError

Messages = Generator[Json, None, None]

KEPT_NOISE_LINES = 20
_KEPT_NOISE_BYTES = 8192


class ClientError(UserError):
    """The server gave no usable answer. The message may quote it, unredacted."""


class ConnectionLost(ClientError):
    pass


class RequestTimeout(ClientError):
    pass


class MalformedReply(ClientError):
    def __init__(self, fault: str) -> None:
        super().__init__(
            f"The server's reply breaks the protocol: {fault}",
            "Real clients refuse such a reply or wait forever. Fix what the server sends.",
        )


class Transport:
    def __init__(self) -> None:
        self.noise: list[str] = []
        self.noise_count = 0
        self.version: str | None = None

    def exchange(self, request: Json, deadline: float, schema: Any = None) -> Messages:
        """Send a request and give what comes back, until the deadline raises TimeoutError.

        `schema` is the input schema of the tool that it calls.
        """
        raise NotImplementedError

    def send(self, message: Json) -> None:
        """Send a notification or a response."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def stderr(self, forget: bool = False) -> str:
        return ""

    def messages_in(self, data: bytes) -> list[Json]:
        """The JSON-RPC messages of one line or event. Anything else is noted as noise."""
        if not (messages := rpc_messages(data)):
            self.note_noise(data)
        return messages

    def note_noise(self, data: bytes) -> None:
        if data.strip():
            self.noise_count += 1
            if len(self.noise) < KEPT_NOISE_LINES:
                self.noise.append(data[:_KEPT_NOISE_BYTES].decode(errors="replace").strip())


def rpc_messages(data: bytes) -> list[Json]:
    """One message or a batch, and none if this is not JSON-RPC."""
    try:
        value = jsontext.parse(data)
    except ValueError:
        return []
    messages = value if isinstance(value, list) else [value]
    return messages if all(isinstance(one, dict) and "jsonrpc" in one for one in messages) else []


def refuse_oversized(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise ConnectionLost(
            f"The server sent a message of more than {MAX_MESSAGE_BYTES >> 20} MB.",
            "Make it return less, or a link to the data.",
        )
