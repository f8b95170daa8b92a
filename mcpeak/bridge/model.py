"""What every format is read into. Any text here may hold `{{variables}}`."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from mcpeak_recorder.base import jsontext

Headers = list[tuple[str, str]]
Pairs = tuple[tuple[str, str | None], ...]
BODY_MODES = ("raw", "urlencoded", "formdata", "graphql", "file")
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
    """`name` is the header, the query parameter, the user, or the type that we lack."""

    place: Literal["header", "query", "basic", "unsupported"]
    name: str
    secret: str = ""
    prefix: str = ""

    @property
    def target(self) -> str:
        """The header or query parameter that it sets."""
        return self.name if self.place in ("header", "query") else "Authorization"


class Parameter(NamedTuple):
    """A declared parameter. A list is joined by `separator`, or else repeats the name."""

    place: str
    name: str
    required: bool = False
    separator: str = ""
    bracketed: bool = False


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
    body: Any = None
    body_mode: str | None = None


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
