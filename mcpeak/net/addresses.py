"""The parts of an address that a request needs."""

import re
from base64 import b64encode
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

QUERY_SAFE = "!$%()*+,/:;?@[\\]^`{|}"
_PATH_SAFE = "!$%&'()*+,/:;=@[\\]^|"
_ROOT = re.compile(r"(?:[^/?#]*://)?[^/?#]*")
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Only an IPv6 address may hold `%`, before its zone.
_NOT_IN_HOSTS = re.compile(r"[\x00-\x20\x7f]|^[^:]*%")


class Login(NamedTuple):
    """As written in a URL."""

    user: str
    password: str

    @property
    def authorization(self) -> str:
        return basic_authorization(unquote(self.user), unquote(self.password))


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode(errors="replace")).decode()


def split_root(url: str) -> tuple[str, str]:
    """The scheme and host, and the rest."""
    match = _ROOT.match(url)
    assert match
    return match[0], url[match.end() :]


def split_login(url: str) -> tuple[str, Login | None]:
    """The URL without its `user:password@`, and those two."""
    root, rest = split_root(url)
    scheme, slashes, authority = root.rpartition("://")
    login, at, host = authority.rpartition("@")
    user, _, password = login.partition(":")
    return scheme + slashes + host + rest, Login(user, password) if at else None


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
