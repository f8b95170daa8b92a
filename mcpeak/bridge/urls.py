"""URLs as Postman writes them: any part may be a variable, and the scheme may be missing."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from mcpeak.bridge.model import BASE_NAMES, Pairs

BASE_REFERENCE = re.compile(rf"\{{\{{({'|'.join(BASE_NAMES)})\}}\}}(?![:.])")
_ROOT = re.compile(r"((?:[^/?#]*://)?)([^/?#]*)")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# `:name` fills a segment up to its first dot; `{name}` may stand anywhere.
_PATH_PARAMETER = re.compile(r"(?<=/):([^/.{}]+)|(?<!\{)\{([^/{}]+)\}")
_PATH_SAFE = "!$%&'()*+,/:;=@[\\]^|"
_QUERY_SAFE = "!$%()*+,/:;?@[\\]^`{|}"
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


def split_root(url: str) -> tuple[str, str]:
    """The scheme and host, and the rest."""
    match = BASE_REFERENCE.match(url) or _ROOT.match(url)
    assert match
    return match[0], url[match.end() :]


def split_query(url: str) -> tuple[str, Pairs]:
    url, separator, query = url.partition("#")[0].partition("?")
    parts = (part.partition("=") for part in query.split("&") if separator)
    return url, tuple((name, value if equals else None) for name, equals, value in parts)


def split_login(url: str) -> tuple[str, Login | None]:
    """The URL without its `user:password@`, and those two."""
    match = _ROOT.match(url)
    assert match
    login, at, host = match[2].rpartition("@")
    user, _, password = login.partition(":")
    return match[1] + host + url[match.end() :], Login(user, password) if at else None


def colon_parameters(url: str) -> list[str]:
    return [name for name, _ in _PATH_PARAMETER.findall(split_root(url)[1]) if name]


def braced_parameters(url: str) -> list[str]:
    return [name for _, name in _PATH_PARAMETER.findall(split_root(url)[1]) if name]


def fill_path(url: str, values: Mapping[str, str]) -> str:
    root, path = split_root(url)
    return root + _PATH_PARAMETER.sub(
        lambda match: values.get(match[1] or match[2], match[0]), path
    )


def path_shape(path: str) -> str:
    """Equal for `/pots/:id` and `/pots/{pot}/`."""
    return _PATH_PARAMETER.sub("{}", path).strip("/")


def with_scheme(url: str) -> str:
    """In `https://{{baseUrl}}`, the scheme of a base that has one wins."""
    if not (scheme := _SCHEME.match(url)):
        return f"http://{url}"
    return url[scheme.end() :] if _SCHEME.match(url, scheme.end()) else url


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
    return quote(path or "/", _PATH_SAFE) + mark + quote(query, _QUERY_SAFE + "=&")


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode(errors="replace")).decode()


def written_parameter(name: str, value: str | None) -> str:
    """Encoded as by Postman, which leaves `+` and percent escapes as their author typed them."""
    if value is None:
        return quote(name, _QUERY_SAFE + "=&")
    return f"{quote(name, _QUERY_SAFE)}={quote(value, _QUERY_SAFE + '=')}"


def exact_parameter(name: str, value: str) -> str:
    return f"{quote(name, '[]')}={quote(value, ',')}"


def destinations(origin: str, hosts: Iterable[str]) -> frozenset[str]:
    """A Host header counts too, since a shared front end routes by it."""
    scheme = origin.partition(":")[0]
    return frozenset({origin, *(f"{scheme}://{host.lower()}" for host in hosts)})
