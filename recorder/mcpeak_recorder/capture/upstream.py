"""Opening verified connections to the real API, through the user's own proxy when there is one."""

import asyncio
import functools
import socket
import ssl
from collections.abc import Mapping
from typing import NamedTuple, cast

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.proxies import Proxy, proxy_for
from mcpeak_recorder.proxy.messages import Address
from mcpeak_recorder.proxy.trust import Trust
from mcpeak_recorder.summary import Notes


class ProxyError(OSError):
    """The user's own proxy gave no connection."""


_KINDS = {
    ProxyError: "proxy refused",
    ssl.SSLCertVerificationError: "certificate not trusted",
    ssl.SSLError: "TLS failed",
    socket.gaierror: "name not found",
    TimeoutError: "timed out",
    ConnectionResetError: "connection reset",
}


class Destination(NamedTuple):
    """`name` is what the certificate must hold; `address` may be one that the server resolved."""

    address: Address
    name: str
    tls: bool = False
    http2: bool = False


class Upstream:
    def __init__(self, environ: Mapping[str, str], trust: Trust) -> None:
        self._context = functools.cache(trust.client_context)
        self._environ = environ

    def proxy_for(self, to: Destination) -> Proxy | None:
        return proxy_for("https" if to.tls else "http", to.name, to.address.port, self._environ)

    async def connect(self, to: Destination, protocol: asyncio.Protocol) -> asyncio.Transport:
        proxy = self.proxy_for(to)
        if not proxy:
            return await self._dial(protocol, to.address, to.name if to.tls else None, to.http2)
        if proxy.scheme not in ("http", "https"):
            raise ProxyError(f"{proxy.scheme} proxies are not supported")
        address = Address(proxy.host, proxy.port)
        name = proxy.host if proxy.scheme == "https" else None
        if not to.tls and not to.http2:
            return await self._dial(protocol, address, name, http2=False)
        replies = asyncio.StreamReader()
        tunnel = await self._dial(asyncio.StreamReaderProtocol(replies), address, name, False)
        try:
            await _ask_for_tunnel(tunnel, replies, proxy, to.address)
        except BaseException:
            tunnel.abort()
            raise
        if not to.tls:
            tunnel.set_protocol(protocol)
            return tunnel
        secured = await asyncio.get_running_loop().start_tls(
            tunnel, protocol, self._context(to.http2), server_hostname=to.name
        )
        return cast(asyncio.Transport, secured)

    async def _dial(
        self, protocol: asyncio.Protocol, address: Address, tls_name: str | None, http2: bool
    ) -> asyncio.Transport:
        # Not every system's resolver knows the names under localhost.
        host = "localhost" if address.host.endswith(".localhost") else address.host
        transport, _ = await asyncio.get_running_loop().create_connection(
            lambda: protocol,
            host,
            address.port,
            ssl=self._context(http2) if tls_name else None,
            server_hostname=tls_name,
            happy_eyeballs_delay=0.25,
        )
        return transport


async def _ask_for_tunnel(
    tunnel: asyncio.Transport, replies: asyncio.StreamReader, proxy: Proxy, to: Address
) -> None:
    login = proxy.authorization and f"Proxy-Authorization: {proxy.authorization}\r\n"
    tunnel.write(f"CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{login}\r\n".encode())
    status = (await replies.readuntil(b"\r\n\r\n")).partition(b" ")[2][:3].decode("latin-1")
    if not status.startswith("2"):
        raise ProxyError(f"it answered {status}")


def explain_failure(error: Exception, address: Address, notes: Notes) -> str:
    """The kind of failure, which is all that a recording keeps of it."""
    if isinstance(error, ssl.SSLCertVerificationError):
        notes.problems.add(
            f"The certificate of {address} is not trusted: {error.verify_message}. If it comes "
            "from a private authority, name that as ca_file under [upstream] in mcpeak.toml."
        )
    elif isinstance(error, ssl.SSLError) and "ALERT" in str(error):
        notes.problems.add(
            f"{address} ended the TLS handshake ({error.reason}). If it wants a client "
            "certificate, name one as client_certificate under [upstream] in mcpeak.toml."
        )
    elif isinstance(error, UserError):
        notes.problems.add(str(error))
    elif isinstance(error, ProxyError):
        notes.problems.add(f"Your proxy gave no connection to {address}: {error}.")
    kinds = (kind for cause, kind in _KINDS.items() if isinstance(error, cause))
    return next(kinds, "could not connect")
