"""The parts of an address that a request needs."""

import re
from contextlib import suppress
from urllib.parse import quote, urljoin, urlsplit

from mcpeak_recorder.base.urls import Login, Url

QUERY_SAFE = "!$%()*+,/:;?@[\\]^`{|}"
_PATH_SAFE = "!$%&'()*+,/:;=@[\\]^|"
_ROOT = re.compile(r"(?:[^/?#]*://)?[^/?#]*")
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Only an IPv6 address may hold `%`, before its zone.
_NOT_IN_HOSTS = re.compile(r"[\x00-\x20\x7f]|^[^:]*%")


def split_root(url: str) -> tuple[str, str]:
    """The scheme and host, and the rest. Unlike `split_url`, it takes a host without a scheme."""
    match = _ROOT.match(url)
    assert match
    return match[0], url[match.end() :]


def split_login(url: str) -> tuple[str, Login | None]:
    """The URL without its `user:password@`, and those two."""
    root, rest = split_root(url)
    parts = Url(root, rest, "")
    return str(parts.without_login), parts.login


def origin_of(url: str) -> str:
    """Empty for anything but an HTTP or HTTPS address."""
    with suppress(ValueError):
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        if host and parts.scheme in _DEFAULT_PORTS and not _NOT_IN_HOSTS.search(host):
            port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
            return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"
    return ""


def request_target(url: str) -> str:
    """The path and query, with whatever a URL cannot hold encoded."""
    path, mark, query = split_root(url)[1].partition("#")[0].partition("?")
    return quote(path or "/", _PATH_SAFE) + mark + quote(query, QUERY_SAFE + "=&")


def resolve(url: str, location: str) -> str:
    """Where a Location header leads. Empty if it is no address."""
    with suppress(ValueError):
        return urljoin(url, quote(location, "!#$%&'()*+,/:;=?@[]", "latin-1"))
    return ""
