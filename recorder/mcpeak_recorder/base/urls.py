"""Splitting URLs without changing a byte, and finding them in text."""

import re
from binascii import b2a_base64
from typing import NamedTuple
lazy from urllib.parse import unquote

DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_URL = rb"""https?:(?:\\*/){2}(?>[^\s"'<>`\\]++|\\++(?:/|u0026))++"""


class Login(NamedTuple):
    """As written in a URL."""

    user: str
    password: str

    @property
    def authorization(self) -> str:
        return basic_authorization(_unquote(self.user), _unquote(self.password))


def basic_authorization(user: str, password: str) -> str:
    login = f"{user}:{password}".encode(errors="surrogateescape")
    return "Basic " + b2a_base64(login, newline=False).decode()


class Url(NamedTuple):
    origin: str
    """Up to the path, as written; empty in a relative URL."""
    path: str
    rest: str
    """The query and fragment, with their `?` and `#`."""

    def __str__(self) -> str:
        return "".join(self)

    @property
    def scheme(self) -> str:
        return self.origin.partition(":")[0].lower()

    @property
    def host(self) -> str:
        """In lower case, with the port unless it is the scheme's own."""
        host = self.origin.rpartition("/")[2].rpartition("@")[2].lower()
        return host.removesuffix(DEFAULT_PORTS.get(self.scheme, ""))

    @property
    def base(self) -> str:
        """The origin in one spelling, without a user or password."""
        return f"{self.scheme}://{self.host}"

    @property
    def hostname(self) -> str:
        name, colon, port = self.host.rpartition(":")
        return (name if colon and port.isdigit() else self.host).strip("[]")

    @property
    def port(self) -> int:
        """The scheme's own when none is written."""
        _, colon, port = self.host.rpartition(":")
        if colon and port.isdecimal():
            return int(port)
        return 443 if self.scheme == "https" else 80

    @property
    def login(self) -> Login | None:
        login, at, _ = self.origin.rpartition("/")[2].rpartition("@")
        user, _, password = login.partition(":")
        return Login(user, password) if at else None

    @property
    def without_login(self) -> Url:
        scheme, slash, authority = self.origin.rpartition("/")
        return self._replace(origin=scheme + slash + authority.rpartition("@")[2])

    @property
    def query(self) -> str:
        return self.rest.partition("#")[0].removeprefix("?")


def split_url(url: str) -> Url:
    """Unlike `urlsplit`, this never refuses or cleans anything, and costs no import."""
    front = url.partition("?")[0].partition("#")[0]
    scheme, slashes, after = front.partition("//")
    has_origin = slashes and "/" not in scheme and scheme[-1:] in ":"
    origin = scheme + slashes + after.partition("/")[0] if has_origin else ""
    return Url(origin, front[len(origin) :], url[len(front) :])


def is_web_url(text: str) -> bool:
    return text.startswith(("http://", "https://"))


def query_pairs(query: str) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in query.replace("+", " ").split("&") if pair)
    return [(_unquote(name), _unquote(value)) for name, _, value in pairs]


def find_urls(text: str | bytes) -> list[str]:
    """The distinct http and https URLs in a text, in sentences and JSON strings too."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    matches = dict.fromkeys(re.findall(_URL, data)) if b"http" in data else ()
    found = (_trimmed(match.decode(errors="replace")) for match in matches)
    return list(dict.fromkeys(url for url in found if not url.endswith("//")))


def _trimmed(url: str) -> str:
    """Drop the punctuation of the sentence around a URL, but not the `)` of `/wiki/A_(b)`."""
    url = url.replace("\\", "").replace("u0026", "&") if "\\" in url else url
    bare = url.rstrip(".,;:!?)]}*。、")
    closers = url[len(bare) : len(bare) + max(0, bare.count("(") - bare.count(")"))]
    return bare + closers.rstrip(".,;:!?]}*")


def _unquote(text: str) -> str:
    if "%" not in text:
        return text
    return unquote(text, errors="surrogateescape")
