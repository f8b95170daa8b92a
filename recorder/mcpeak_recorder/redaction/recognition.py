"""The rules, one at a time, for code that handles credentials but keeps no recording."""

from collections.abc import Callable
from functools import cache
from threading import Lock

from mcpeak_recorder.redaction.escapes import layers
from mcpeak_recorder.redaction.findings import Finding, cookies, credential, is_credential_cookie
from mcpeak_recorder.redaction.rules import Rules
from mcpeak_recorder.redaction.secrets import Secrets
from mcpeak_recorder.redaction.text import to_bytes, to_text
from mcpeak_recorder.redaction.vocabulary import BUILT_IN


class KnownSecrets:
    """Hides the values that it is given, in every spelling, and nothing else."""

    def __init__(self) -> None:
        self._secrets = Secrets()
        self._lock = Lock()

    def add(self, value: str) -> str:
        """Gives the value's placeholder."""
        data = to_bytes(value)
        with self._lock:
            placeholder = self._secrets.placeholder(data)
            self._secrets.follow(data, placeholder)
        return placeholder.decode()

    def hide(self, data: bytes) -> bytes:
        with self._lock:
            return self._secrets.scrub(data) if self._secrets.generation else data


def credentials_in(text: str, *, is_credential: bool = False) -> list[str]:
    """Those that a name or a shape gives away, and their parts, such as Basic's password."""
    data = to_bytes(text)
    findings = [*_find(data), *(credential(data, 0, len(data), "") if is_credential else ())]
    return [to_text(part) for finding in findings for part in finding.followed]


def replace_credentials(text: str, replacement: Callable[[str], str]) -> str:
    data, position = to_bytes(text), 0
    pieces: list[str] = []
    for finding in sorted(_find(data), key=lambda finding: (finding.start, -finding.end)):
        if finding.end > position:
            start = max(position, finding.start)
            pieces += to_text(data[position:start]), replacement(to_text(data[start : finding.end]))
            position = finding.end
    return "".join([*pieces, to_text(data[position:])]) if pieces else text


def credential_in_cookie(set_cookie: str) -> str | None:
    for cookie in cookies("set-cookie", to_bytes(set_cookie)):
        if is_credential_cookie(BUILT_IN, cookie):
            return to_text(cookie.value).strip()
    return None


def _find(data: bytes) -> list[Finding]:
    return _rules().find(layers(data)) if len(data) > 8 else []


@cache
def _rules() -> Rules:
    return Rules(BUILT_IN)
