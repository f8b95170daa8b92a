"""Getting a source's text from a file, a URL or the Postman API."""

import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from mcpeak import jsontext
from mcpeak.adapter import Failure
from mcpeak.bridge import urls
from mcpeak.bridge.caller import Caller, Outgoing
from mcpeak.bridge.settings import Settings, is_file
from mcpeak.files import read_text
from mcpeak_recorder.errors import UserError
from mcpeak_recorder.proxy.bodies import BODY_LIMIT

TIMEOUT = 50

_POSTMAN_API = "https://api.getpostman.com"
_POSTMAN_ORIGINS = frozenset({_POSTMAN_API, "https://api.postman.com"})
_POSTMAN_ID = re.compile(r"postman:([\w-]+)")


class Sources:
    def __init__(self, settings: Settings, caller: Caller) -> None:
        self._api = (settings.postman_api_url or _POSTMAN_API).rstrip("/")
        self._api_key = settings.api_key
        self._caller = caller

    def read(self, source: str, kind: str, locate: Callable[[str], Path]) -> str:
        """`kind` is "collection" or "environment", and `locate` decides which files may be read."""
        if is_file(source):
            return read_text(locate(source), kind, BODY_LIMIT)
        if match := _POSTMAN_ID.fullmatch(source):
            source = f"{self._api}/{kind}s/{match[1]}"
        answer = self._caller.send(self._request(source, kind), TIMEOUT)
        if answer.status != 200:
            raise Failure(
                "SOURCE_UNAVAILABLE",
                f"Fetching the {kind} gave HTTP {answer.status}.",
                "Check its address or id. The Postman API needs `mcpeak-bridge setup` for its key.",
                retryable=answer.status >= 500,
            )
        try:
            return jsontext.decode(answer.body)
        except UnicodeDecodeError:
            raise UserError(f"The {kind} is not Unicode text.", "Check its address.") from None

    def _request(self, source: str, kind: str) -> Outgoing:
        url, login = urls.split_login(source)
        if not (origin := urls.origin_of(url)):
            raise UserError(f"The {kind} is neither a path, an HTTP URL nor postman:ID.")
        headers = (
            [("Authorization", urls.basic_authorization(*map(unquote, login)))] if login else []
        )
        own = _POSTMAN_ORIGINS if self._api == _POSTMAN_API else {urls.origin_of(self._api)}
        if self._api_key and origin in own:
            headers.append(("X-Api-Key", self._api_key))
        return Outgoing("GET", origin, urls.request_target(url), headers)
