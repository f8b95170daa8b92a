"""What every format is read into. Any text here may hold `{{variables}}`."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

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
    name: str
    format: Literal["postman", "openapi"]
    requests: tuple[Request, ...]
    values: Values
    schemas: Mapping[str, Any] = {}


def bearer(secret: str) -> Auth:
    return Auth("header", "Authorization", secret, "Bearer ")
