"""For a server that has the real time, what a recorded answer issued must not have expired."""

import re

from mcpeak_recorder.matching.times import shifted
from mcpeak_recorder.model import Response
from mcpeak_recorder.redaction.text import to_bytes, to_text

_COOKIE_EXPIRY = re.compile(r"(?i)(?<=;)\s*expires=[^;]+")
_EXPIRY_FIELD = re.compile(r"""(?xi)
    (?: expir\w* | \bexp | valid_?(?:until|to) | not_?after )
    (?: "\s*:\s* | [>=] ) [^,}<&]+        # "expires_at": …   <Expiration>…   expires=…
""")
_UNNOTICED_SECONDS = 2


def with_later_expiry(response: Response, age: int, *, is_login: bool) -> Response:
    """Cookies, and a login's token, last as long as they did. `age` is in seconds."""
    if age < _UNNOTICED_SECONDS:
        return response

    def later(match: re.Match[str]) -> str:
        return shifted(match[0], age)

    headers = [
        (name, _COOKIE_EXPIRY.sub(later, value) if name.lower() == "set-cookie" else value)
        for name, value in response.headers
    ]
    body = to_bytes(_EXPIRY_FIELD.sub(later, to_text(response.body))) if is_login else response.body
    return response._replace(headers=headers, body=body)
