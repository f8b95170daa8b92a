"""OAuth's `code`, which only its surroundings tell from an error code or a country code."""

from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.patterns import lazy

NAMES = ("code", "device_code")

_REACH = 4096
_GRANT = lazy(rb"grant_type\W{1,12}(?:authorization_code|urn\W)")
_CLIENT_SECRET = lazy(rb"""client_secret(?:=|["']\s*+:)""")
_STATE = lazy(rb"[?&#;](?:session_)?state=")
_GENERATED = lazy(rb"(?=.*[a-z])(?=.*[0-9])(?!.* ).*|(?=.*[A-Z])(?=.*[a-z])[\w.~-]{16,}")


def is_mentioned(data: bytes) -> bool:
    """A quick test for a text that may be a token request."""
    return b"grant_type" in data or b"client_secret" in data


def is_in_token_request(data: bytes, start: int, value: bytes) -> bool:
    around = max(0, start - _REACH), start + len(value) + _REACH
    if _GRANT.search(data, *around):
        return True
    # GitHub and Slack take no grant type.
    return _could_be_code(value) and bool(_CLIENT_SECRET.search(data, *around))


def is_in_redirect(data: bytes, start: int, value: bytes, *, is_location: bool) -> bool:
    """For a value in a URL."""
    if not _could_be_code(value):
        return False
    around = max(0, start - _REACH), start + len(value) + _REACH
    return is_location or len(value) >= 16 or bool(_STATE.search(data, *around))


def _could_be_code(value: bytes) -> bool:
    return values.could_be_credential(value) and bool(_GENERATED.fullmatch(value))
