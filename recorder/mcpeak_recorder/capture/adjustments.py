"""How mitmproxy's HTTP engine is set up, and where it departs from its defaults."""

import types
from typing import Any

from mitmproxy import http
from mitmproxy.proxy import layers
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import GetHttpConnection, HTTPMode

from mcpeak_recorder.capture import http1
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


http1.install()
# A debugging aid that checks each field's type, at an eighth of the engine's time.
http.MessageData.__post_init__ = lambda self: None  # type: ignore[method-assign]
