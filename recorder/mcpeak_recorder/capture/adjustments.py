"""How mitmproxy's HTTP engine is set up, and where it departs from its defaults."""

import re
import types
from typing import Any

import h11
from h11._readers import ChunkedReader
from mitmproxy import http
from mitmproxy.proxy import layers
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import GetHttpConnection, HTTPMode, _http1

from mcpeak_recorder.proxy.bodies import BODY_LIMIT
from mcpeak_recorder.proxy.messages import Address

OPTIONS: Any = types.SimpleNamespace(
    body_size_limit=None,
    connection_strategy="lazy",
    http2_ping_keepalive=0,
    normalize_outbound_headers=True,
    rawtcp=True,
    store_streamed_bodies=False,
    stream_large_bodies=str(BODY_LIMIT),
    validate_inbound_headers=False,
    websocket=False,
)
_INTERIM_RESPONSES = re.compile(rb"(?:HTTP/1\.1 10[023]\b.*?\r\n\r\n)+", re.DOTALL)
_BEFORE_BARE_QUERY = re.compile(rb"[A-Z]+ https?://[^/? ]+(?=\?)")


def mend_start(message: bytes) -> bytes:
    """The engine takes 103 Early Hints for the answer, and refuses `http://host?query`."""
    if interim := _INTERIM_RESPONSES.match(message):
        return message[interim.end() :]
    if origin := _BEFORE_BARE_QUERY.match(message):
        return origin[0] + b"/" + message[origin.end() :]
    return message


class HttpWithoutTls(layers.HttpLayer):
    """Upstream does TLS, with the standard library, so the engine must not add its own."""

    def __init__(self, context: Context, mode: HTTPMode, secure: set[Address]) -> None:
        super().__init__(context, mode)
        self._secure = secure

    def get_connection(
        self, event: GetHttpConnection, *, reuse: bool = True
    ) -> CommandGenerator[None]:
        if event.tls:
            self._secure.add(Address(*event.address))
        event.tls = False
        return super().get_connection(event, reuse=reuse)


class _WithoutTrailers(ChunkedReader):
    """On HTTP/1 trailers the engine would raise, and the server lose an answer that is whole."""

    def __call__(self, buffer: Any) -> h11.Data | h11.EndOfMessage | None:
        event = super().__call__(buffer)
        return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


vars(_http1)["ChunkedReader"] = _WithoutTrailers
# A debugging aid that checks each field's type, at an eighth of the engine's time.
http.MessageData.__post_init__ = lambda self: None  # type: ignore[method-assign]
