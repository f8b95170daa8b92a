"""What every format is read into. Any text here may hold `{{variables}}`."""

from collections.abc import Container, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from mcpeak_recorder.base import jsontext

Headers = list[tuple[str, str]]
Cookie = tuple[str, str]
Pairs = tuple[tuple[str, str | None], ...]
BODY_MODES = ("raw", "urlencoded", "formdata", "graphql", "file")
FORM_TYPES = {"application/x-www-form-urlencoded": "urlencoded", "multipart/form-data": "formdata"}
BASE_NAMES = ("base_url", "baseUrl", "BASE_URL")
BASE = "{{baseUrl}}"
TOKEN = "{{token}}"


class Field(NamedTuple):
    """A form field, or a member of a GraphQL request. A file's value is its path."""

    name: str
    value: str
    is_file: bool = False
    content_type: str = ""


class Body(NamedTuple):
    """`text` is a raw body, or the path of a file body."""

    mode: str = "raw"
    text: str = ""
    fields: tuple[Field, ...] = ()
    content_type: str = ""


class Auth(NamedTuple):
    """`name` is the header, the query parameter, the cookie, the user, or the type that we lack."""

    place: Literal["header", "query", "cookie", "basic", "unsupported"]
    name: str
    secret: str = ""
    prefix: str = ""

    @property
    def target(self) -> str:
        """The header, query parameter or cookie that it sets."""
        return "Authorization" if self.place in ("basic", "unsupported") else self.name


class Style(NamedTuple):
    """How OpenAPI says that a value is written. A `media_type` stands in place of the rest."""

    name: str = "form"
    explode: bool = True
    allow_reserved: bool = False
    media_type: str | None = None
    """Empty where none is declared: an object is then JSON, and anything else its text."""
    needs_header: str = ""


class Parameter(NamedTuple):
    """A declared parameter. It is `required` of the call, so not where it has a default."""

    place: str
    name: str
    required: bool = False
    style: Style = Style()


class Request(NamedTuple):
    """`auth` lists alternatives, each to be applied whole. It is None where nothing is said."""

    name: str
    folder: tuple[str, ...]
    method: str
    url: str
    query: Pairs = ()
    path_params: Pairs = ()
    headers: Pairs = ()
    body: Body = Body()
    auth: tuple[tuple[Auth, ...], ...] | None = None
    auth_is_optional: bool = False
    parameters: tuple[Parameter, ...] = ()
    field_styles: Mapping[str, Mapping[str, Style]] = {}
    """By body mode, then by field."""
    is_beside_base: bool = False
    """Its path starts at the host of the base, and not at the base's own path."""
    encodes_url: bool = True
    refusal: str = ""
    """Why it cannot be sent rightly, if it cannot."""
    description: str = ""
    has_script: bool = False
    follows_redirects: bool = True
    documentation: Mapping[str, Any] = {}

    @property
    def auths(self) -> list[Auth]:
        return [auth for alternative in self.auth or () for auth in alternative]


class Overrides(NamedTuple):
    """What one call lays over a request. None takes a header, parameter or field out."""

    headers: Mapping[str, Any] = {}
    query_params: Mapping[str, Any] = {}
    path_params: Mapping[str, Any] = {}
    cookies: Mapping[str, Any] = {}
    body: Any = None
    body_mode: str | None = None

    def has_header(self, name: str) -> bool:
        """`name` is in lower case."""
        return any(key.lower() == name for key in self.headers)


class Values(NamedTuple):
    """Variables, and the names of those that hold credentials."""

    variables: Mapping[str, str] = {}
    secret: frozenset[str] = frozenset()


class Collection(NamedTuple):
    """`folders` are those that the source declares, with requests in them or not."""

    name: str
    format: Literal["postman", "openapi"]
    requests: tuple[Request, ...]
    values: Values
    folders: tuple[tuple[str, ...], ...] = ()
    schemas: Mapping[str, Any] = {}
    referenced: Mapping[str, Any] = {}
    """What each `$ref` to another file stands for."""
    unread: tuple[str, ...] = ()
    """The paths that were left out, each with the reason."""


def bearer(secret: str) -> Auth:
    return Auth("header", "Authorization", secret, "Bearer ")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else jsontext.compact(value)


def header_values(headers: Iterable[tuple[str, str | None]], name: str) -> list[str]:
    """`name` is in lower case."""
    return [value or "" for key, value in headers if key.lower() == name]


def without_headers(headers: Headers, *names: str) -> Headers:
    unwanted = {name.lower() for name in names}
    return [header for header in headers if header[0].lower() not in unwanted]


def cookies_in(headers: Headers) -> list[Cookie]:
    parts = ";".join(header_values(headers, "cookie")).split(";")
    pairs = (part.strip().partition("=") for part in parts)
    return [(name, value) for name, _, value in pairs if name]


def with_cookies(
    headers: Headers, cookies: Iterable[Cookie], replaced: Container[str] = ()
) -> Headers:
    """A request may have only one Cookie header."""
    kept = [cookie for cookie in cookies_in(headers) if cookie[0] not in replaced]
    line = "; ".join(f"{name}={value}" for name, value in (*kept, *cookies))
    others = without_headers(headers, "cookie")
    return [*others, ("Cookie", line)] if line else others
