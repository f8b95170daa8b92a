"""URLs as Postman writes them: any part may be a variable, and the scheme may be missing."""

import re
from collections.abc import Iterable, Mapping
from string import punctuation
from urllib.parse import quote

from mcpeak.bridge.model import BASE_NAMES, Pairs
from mcpeak.net import addresses
from mcpeak.net.addresses import QUERY_SAFE

BASE_REFERENCE = re.compile(rf"\{{\{{({'|'.join(BASE_NAMES)})\}}\}}(?![:.])")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# `:name` fills a segment up to its first dot; `{name}` may stand anywhere.
_PATH_PARAMETER = re.compile(r"(?<=/):([^/.{}]+)|(?<!\{)\{([^/{}]+)\}")


def split_root(url: str) -> tuple[str, str]:
    """The base variable, or the scheme and host, and the rest."""
    base = BASE_REFERENCE.match(url)
    return (base[0], url[base.end() :]) if base else addresses.split_root(url)


def split_query(url: str) -> tuple[str, Pairs]:
    url, separator, query = url.partition("#")[0].partition("?")
    parts = (part.partition("=") for part in query.split("&") if separator)
    return url, tuple((name, value if equals else None) for name, equals, value in parts)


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


def written_parameter(name: str, value: str | None, *, encodes: bool) -> str:
    """Encoded as by Postman, which leaves `+` and percent escapes as their author typed them."""
    safe = QUERY_SAFE if encodes else QUERY_SAFE + "\"'<>"
    if value is None:
        return quote(name, safe + "=&")
    return f"{quote(name, safe)}={quote(value, safe + '=')}"


def written_path(url: str, *, encodes: bool) -> str:
    """Even where Postman's encoding is off, HTTP cannot carry spaces or what is not ASCII."""
    if encodes:
        return addresses.request_target(url)
    return quote(addresses.split_root(url)[1] or "/", punctuation)


def exact_parameter(name: str, value: str) -> str:
    return f"{quote(name, '[]')}={quote(value, ',')}"


def destinations(origin: str, hosts: Iterable[str]) -> frozenset[str]:
    """A Host header counts too, since a shared front end routes by it."""
    scheme = origin.partition(":")[0]
    return frozenset({origin, *(f"{scheme}://{host.lower()}" for host in hosts)})
