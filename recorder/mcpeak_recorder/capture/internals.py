"""All that leans on the private parts of mitmproxy and h11. Importing it checks for them.

It sets up the HTTP engine, and adds what its HTTP/1 layers lack: a limit on heads, interim
responses, and trailers.
"""

import re
import types
from typing import Any
lazy from importlib import metadata

import h11
from mitmproxy import http
from mitmproxy.http import Headers
from mitmproxy.proxy import commands, events, layers
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as layer
from mitmproxy.proxy.layers.http import GetHttpConnection, HTTPMode

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.proxy.bodies import BODY_LIMIT
from mcpeak_recorder.proxy.messages import Address, limit_head

try:
    from h11._readers import ChunkedReader
    from h11._receivebuffer import ReceiveBuffer
    from mitmproxy.proxy.layers.http import _base, _events, _http1

    # What is replaced, overridden or read below. One that had gone would otherwise go unnoticed.
    _NEEDED = (
        ReceiveBuffer()._data,
        ReceiveBuffer.maybe_extract_lines,
        http.MessageData.__post_init__,
        layer.Http1Client,  # type: ignore[attr-defined]
        layer.Http1Server,  # type: ignore[attr-defined]
        layer.HttpLayer.get_connection,
        _base.ReceiveHttp,
        _events.RequestTrailers,
        _events.ResponseTrailers,
        _http1.ChunkedReader,  # type: ignore[attr-defined]
        _http1.ReceiveBuffer,  # type: ignore[attr-defined]
        _http1.Http1Connection.read_body,
        _http1.Http1Connection.read_headers,
    )
except (ImportError, AttributeError) as error:
    found = " and ".join(f"{name} {metadata.version(name)}" for name in ("mitmproxy", "h11"))
    raise UserError(
        f"MCPeak cannot record with {found}: {error}.",
        'Install what it is tested with: pip install "mitmproxy==12.3.*" "h11==0.16.*"',
    ) from None

Commands = CommandGenerator[None]

_INTERIM_RESPONSE = re.compile(rb"HTTP/1\.1 1(?!01)\d\d")
_BEFORE_BARE_QUERY = re.compile(rb"\S+ https?://[^/? ]+(?=\?)")
_LAST_CHUNK = b"0\r\n\r\n"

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
        self._forget_ended_connections()
        return super().get_connection(event, reuse=reuse)

    def _forget_ended_connections(self) -> None:
        """The engine would search them all, and HTTP/2 to an HTTP/1 API ends one with each call."""
        in_use = [self.context.client, *(stream.context.server for stream in self.streams.values())]
        for ended in [each for each in self.connections if each.timestamp_end]:
            if ended not in in_use and ended not in self.waiting_for_establishment:
                del self.connections[ended]


class _LimitedBuffer(ReceiveBuffer):
    def __iadd__(self, data: bytes | bytearray) -> ReceiveBuffer:
        """Bodies are taken out as they come, so what remains is a head that has not ended."""
        limit_head(len(self))
        return super().__iadd__(data)


class _ReaderWithTrailers(ChunkedReader):
    """Sets trailers aside, since the engine raises when it meets them."""

    trailers: Headers | None = None

    def __call__(self, buffer: ReceiveBuffer) -> h11.Data | h11.EndOfMessage | None:
        event = super().__call__(buffer)
        if isinstance(event, h11.EndOfMessage) and event.headers:
            self.trailers = Headers(event.headers.raw_items())
            return h11.EndOfMessage()
        return event


class _WithTrailers(_http1.Http1Connection):
    ReceiveTrailers: type[_events.RequestTrailers | _events.ResponseTrailers]
    _trailers_to_send: Headers | None = None

    def read_body(self, event: events.Event) -> Commands:
        reader = self.body_reader
        for command in super().read_body(event):
            if isinstance(reader, _ReaderWithTrailers) and reader.trailers and self.stream_id:
                yield _base.ReceiveHttp(self.ReceiveTrailers(self.stream_id, reader.trailers))
                reader.trailers = None
            yield command

    def send(self, event: _base.HttpEvent) -> Commands:
        if isinstance(event, _events.RequestTrailers | _events.ResponseTrailers):
            self._trailers_to_send = event.trailers
            return
        trailers, self._trailers_to_send = self._trailers_to_send, None
        for command in super().send(event):
            if trailers and isinstance(command, commands.SendData) and command.data == _LAST_CHUNK:
                command.data = b"0\r\n%s\r\n" % bytes(trailers)
            yield command


class _TowardsServer(_WithTrailers, _http1.Http1Server):
    ReceiveTrailers = _events.RequestTrailers

    def read_headers(self, event: events.ConnectionEvent) -> Commands:
        """The engine refuses `http://host?query`."""
        if origin := _BEFORE_BARE_QUERY.match(self.buf._data):
            self.buf._data.insert(origin.end(), ord("/"))
        return super().read_headers(event)


class _TowardsApi(_WithTrailers, _http1.Http1Client):
    ReceiveTrailers = _events.ResponseTrailers

    def send(self, event: _base.HttpEvent) -> Commands:
        """HTTP/2 needs no length for a body. The engine would send it so, and the API see none."""
        if isinstance(event, _events.RequestHeaders) and not event.end_stream:
            headers = event.request.headers
            if event.request.is_http2 and "content-length" not in headers:
                headers["Transfer-Encoding"] = "chunked"
        return super().send(event)

    def read_headers(self, event: events.ConnectionEvent) -> Commands:
        """The engine would take 103 Early Hints for the answer."""
        while _INTERIM_RESPONSE.match(self.buf._data) and (lines := self.buf.maybe_extract_lines()):
            if self.request and not self.request.is_http2:
                yield commands.SendData(self.context.client, b"\r\n".join([*lines, b"", b""]))
        yield from super().read_headers(event)


def _header_values(headers: Headers, name: str | bytes) -> list[str]:
    """As `Headers.get_all`, without a call for each field. The engine asks 29 times a request."""
    wanted = (name.encode(errors="surrogateescape") if isinstance(name, str) else name).lower()
    found = [value for key, value in headers.fields if key.lower() == wanted]
    return [value.decode(errors="surrogateescape") for value in found]


Headers.get_all = _header_values  # type: ignore[assignment]
vars(_http1).update(ReceiveBuffer=_LimitedBuffer, ChunkedReader=_ReaderWithTrailers)
vars(layer).update(Http1Client=_TowardsApi, Http1Server=_TowardsServer)
# A debugging aid that checks each field's type, at an eighth of the engine's time.
http.MessageData.__post_init__ = lambda self: None  # type: ignore[method-assign]
