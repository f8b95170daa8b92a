"""Which of the user's own proxies, if any, a request goes through."""

import ipaddress
from collections.abc import Mapping
from typing import NamedTuple
lazy from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from mcpeak_recorder.base.urls import split_url


class Proxy(NamedTuple):
    scheme: str
    host: str
    port: int
    authorization: str
    """The value of Proxy-Authorization; empty when the proxy's URL has no user."""
    variable: str
    """The variable that named it, for messages."""


def proxy_for(
    scheme: str, host: str, port: int, environ: Mapping[str, str], *, also_loopback: bool = False
) -> Proxy | None:
    """By HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY, in either case."""
    settings = {
        kind: value
        for kind in (scheme, "all", "no")
        if (value := environ.get(f"{kind}_proxy") or environ.get(f"{kind.upper()}_PROXY"))
    }
    kind = scheme if scheme in settings else "all"
    if kind not in settings or (is_loopback(host) and not also_loopback):
        return None
    if proxy_bypass_environment(f"{host}:{port}", settings):
        return None
    url = split_url(settings[kind] if "://" in settings[kind] else f"http://{settings[kind]}")
    authorization = url.login.authorization if url.login else ""
    return Proxy(url.scheme, url.hostname, url.port, authorization, f"{kind.upper()}_PROXY")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        # RFC 6761 gives every name under localhost to the loopback address.
        return f".{host.lower()}".removesuffix(".").endswith(".localhost")
