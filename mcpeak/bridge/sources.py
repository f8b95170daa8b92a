"""Fetching a source's text from a URL or the Postman API."""

import re

from mcpeak.adapter import Failure
from mcpeak.bridge.sending.caller import Caller, Outgoing
from mcpeak.bridge.settings import Settings
from mcpeak.net.addresses import origin_of, request_target, split_login
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

TIMEOUT = 50

_POSTMAN_API = "https://api.getpostman.com"
_POSTMAN_ORIGINS = frozenset({_POSTMAN_API, "https://api.postman.com"})
_POSTMAN_ID = re.compile(r"postman:([\w-]+)")


def fetch(source: str, kind: str, settings: Settings, caller: Caller) -> str:
    """`kind` is "collection" or "environment"."""
    answer = caller.send(_request(source, kind, settings), TIMEOUT)
    if answer.status != 200:
        raise Failure(
            "SOURCE_UNAVAILABLE",
            f"Fetching the {kind} gave HTTP {answer.status}.",
            "Check its address or id. The Postman API needs `mcpeak-bridge setup` for its key.",
            retryable=answer.status in (408, 429) or answer.status >= 500,
        )
    try:
        return jsontext.decode(answer.body)
    except UnicodeDecodeError:
        raise UserError(f"The {kind} is not Unicode text.", "Check its address.") from None


def _request(source: str, kind: str, settings: Settings) -> Outgoing:
    api = (settings.postman_api_url or _POSTMAN_API).rstrip("/")
    if match := _POSTMAN_ID.fullmatch(source):
        source = f"{api}/{kind}s/{match[1]}"
    url, login = split_login(source)
    if not (origin := origin_of(url)):
        raise UserError(f"The {kind} is neither a path, an HTTP URL nor postman:ID.")
    headers = [("Authorization", login.authorization)] if login else []
    api_origins = _POSTMAN_ORIGINS if api == _POSTMAN_API else {origin_of(api)}
    if settings.api_key and origin in api_origins:
        headers.append(("X-Api-Key", settings.api_key))
    return Outgoing("GET", origin, request_target(url), headers)
