"""Opening verified connections to the real API, through the user's own proxy when there is one."""

import asyncio
import base64
import functools
import ipaddress
from collections.abc import Mapping
from typing import NamedTuple, cast
from urllib.parse import unquote, urlsplit

from mcpeak_recorder.proxy.messages import Address
from mcpeak_recorder.proxy.trust import Trust


class ProxyError(OSError):
    pass


class Proxy(NamedTuple):
    scheme: str
    address: Address
    authorization: str


class Destination(NamedTuple):
    """`name` is what the certificate must hold; `address` may be one that the server resolved."""

    address: Address
    name: str
    tls: bool = False
    http2: bool = False


class Upstream:
    def __init__(self, environ: Mapping[str, str], trust: Trust) -> None:
        self._context = functools.cache(trust.client_context)
        self._proxies = {
            kind: value
            for kind in ("http", "https", "all", "no")
            if (value := environ.get(f"{kind}_proxy") or environ.get(f"{kind.upper()}_PROXY"))
        }

    def proxy_for(self, to: Destination) -> Proxy | None:
        url = self._proxies.get("https" if to.tls else "http") or self._proxies.get("all")
        if not url or _is_loopback(to.name):
            return None
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        bypassed = proxy_bypass_environment(f"{to.name}:{to.address.port}", self._proxies)
        return None if bypassed else _parse_proxy(url)

    async def connect(self, to: Destination, protocol: asyncio.Protocol) -> asyncio.Transport:
        proxy = self.proxy_for(to)
        if not proxy:
            return await self._dial(protocol, to.address, to.name if to.tls else None, to.http2)
        if proxy.scheme not in ("http", "https"):
            raise ProxyError(f"{proxy.scheme} proxies are not supported")
        name = proxy.address.host if proxy.scheme == "https" else None
        if not to.tls and not to.http2:
            return await self._dial(protocol, proxy.address, name, http2=False)
        replies = asyncio.StreamReader()
        tunnel = await self._dial(asyncio.StreamReaderProtocol(replies), proxy.address, name, False)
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
        transport, _ = await asyncio.get_running_loop().create_connection(
            lambda: protocol,
            *address,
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


def _parse_proxy(url: str) -> Proxy:
    parts = urlsplit(url if "://" in url else f"http://{url}")
    address = Address(parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80))
    login = unquote(f"{parts.username}:{parts.password or ''}").encode()
    authorization = f"Basic {base64.b64encode(login).decode()}" if parts.username else ""
    return Proxy(parts.scheme, address, authorization)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
