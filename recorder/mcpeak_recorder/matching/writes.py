"""Tells the calls that change something from reads and logins."""

import re
from functools import lru_cache

from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import Exchange, Request, header
from mcpeak_recorder.redaction import placeholders
from mcpeak_recorder.redaction.text import to_text

SAFE_METHODS = {"GET", "HEAD", "OPTIONS", "TRACE", "PROPFIND", "REPORT", "SEARCH", "QUERY"}

_SEARCH_ROUTES = ("search", "_search", "_msearch", "_count", "query", "query_range", "lookup")
_LOGIN_ROUTES = ("login", "signin", "auth", "authenticate", "token", "refresh", "access_tokens")
_CHANGING_STATEMENT = re.compile(
    r"(?i)\b(mutation|insert|upsert|update|delete|merge|create|alter|drop|truncate|replace)\b"
)
_GRAPHQL_QUERY = re.compile(r'"query"\s*:\s*"(?:\s|\\[nrt])*(?:\{|query\b|fragment\b)')
_PROCEDURE = re.compile(r"""(?x)
    <methodName> ([^<]+)             # XML-RPC
  | "method" \s*:\s* "([^"]+)"       # JSON-RPC
  | (?:^|&) Action= (\w+)            # AWS
""")
_READING_VERB = re.compile(
    r"(?i:(?:^|[._/]|batch)(?:get|list|describe|search|query|scan|read|find|assume))(?![a-z])"
    r"(?!.?(?i:or|and))"
)


def is_write(call: Exchange, salt: bytes = b"") -> bool:
    """Whether a call may have changed what the API answers. In doubt, it may have.

    With its recording's `salt`, a route such as `/search` is known in a hidden path too.
    """
    if call.request.method in SAFE_METHODS:
        return False
    if call.request.method != "POST":
        return True
    is_created = call.response is not None and call.response.status in (201, 202, 204)
    return not is_login(call, salt) and (is_created or not _only_asks(call.request, salt))


def is_login(call: Exchange, salt: bytes = b"") -> bool:
    """A redacted POST that trades one credential for another."""
    request, response = call.request, call.response
    if request.method != "POST" or response is None:
        return False
    if b"grant_type" in request.body or "grant_type=" in request.url:
        return True
    sent = placeholders.credentials(f"{request.headers} {to_text(request.body)}")
    answer = header(response.headers, "set-cookie") + to_text(response.body)
    if placeholders.credentials(answer) <= sent:
        return False
    if _ends_in(request, _LOGIN_ROUTES, salt):
        return True
    is_signed_in = header(request.headers, "authorization") or header(request.headers, "cookie")
    has_password = placeholders.holds_credential(to_text(request.body))
    return has_password and not is_signed_in and response.status != 201


def _only_asks(request: Request, salt: bytes) -> bool:
    body = to_text(request.body)
    if _GRAPHQL_QUERY.search(body):
        return "mutation" not in body
    if _ends_in(request, _SEARCH_ROUTES, salt):
        return not _CHANGING_STATEMENT.search(f"{request.url} {body}")
    procedures = ["".join(groups) for groups in _PROCEDURE.findall(body)]
    if body.lstrip().startswith(("{", "[")) and '"jsonrpc"' not in body:
        procedures = []
    if target := header(request.headers, "x-amz-target"):
        procedures = [target]
    return bool(procedures) and all(map(_READING_VERB.search, procedures))


def _ends_in(request: Request, words: tuple[str, ...], salt: bytes) -> bool:
    last = split_url(request.url).path.rstrip("/").rpartition("/")[2]
    return last in _spellings(words, salt)


@lru_cache(maxsize=16)
def _spellings(words: tuple[str, ...], salt: bytes) -> set[str]:
    return {*words, *(placeholders.label(salt, word.encode()) for word in words)}
