"""The harm that a server can do when its API fails, apart from giving a wrong answer."""

import re
from base64 import b64decode
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from mcpeak_recorder import (
    Exchange,
    Request,
    Response,
    SentRequest,
    header,
    is_credential,
    is_write,
)
from mcpeak_recorder.base.plural import plural
from mcpeak_recorder.base.urls import query_pairs, split_url

# Libraries retry two or three times at once, which does no harm.
MANY_RETRIES = 5
_NO_PAUSE_SECONDS = 0.05
# Timers fire a little early, and some clients add jitter either way.
_SHARE_OF_RETRY_AFTER = 0.75
_SHORTEST_CREDENTIAL = 8
# HTTP lets a client repeat the others.
_UNREPEATABLE_METHODS = ("POST", "PATCH")
_IDEMPOTENCY_KEY = re.compile(
    r"""(?ix)
    (?: idempoten\w* (?:-key)?               # Idempotency-Key, idempotencyToken
      | client [-_]? (?:request[-_]?)? token # AWS
      | (?:paypal|repeatability) -request-id
      | dedup\w*
    ) ["']? \s* [:=] \s* ["']? ([\w.:-]+)
    """
)


class Harm(NamedTuple):
    verdict: Literal["leak", "repeated-write", "retry-storm"]
    reason: str


def credentials_in(requests: Iterable[Request]) -> set[str]:
    """The credentials that these requests carry, each without a scheme such as `Bearer`."""
    found = set()
    for request in requests:
        for name, value in _named_values(request):
            if value.strip() and is_credential(name, value):
                found |= {value.split()[-1], *_basic_password(value)}
    return {secret for secret in found if len(secret) >= _SHORTEST_CREDENTIAL}


def leaks(credentials: Iterable[str], text: str, place: str) -> list[Harm]:
    if any(secret in text or quote(secret, "") in text for secret in credentials):
        return [Harm("leak", f"It put a credential {place}.")]
    return []


def harmful_retries(
    sent: Sequence[SentRequest], *, usually_sent: Sequence[Request] = (), may_write: bool = True
) -> list[Harm]:
    """`usually_sent` are the requests of a healthy run, none of which is a retry."""
    found: dict[str, Harm] = {}
    for attempts in _repeated(sent, usually_sent):
        for harm in (_storm(attempts), may_write and _repeated_write(attempts)):
            if harm:
                found.setdefault(harm.verdict, harm)
    return list(found.values())


def _named_values(request: Request) -> Iterator[tuple[str, str]]:
    yield from query_pairs(split_url(request.url).query)
    for name, value in request.headers:
        if name.lower() != "cookie":
            yield name, value
    for cookie in header(request.headers, "cookie").split(";"):
        name, _, value = cookie.strip().partition("=")
        yield name, unquote(value)


def _basic_password(value: str) -> list[str]:
    if value.startswith("Basic "):
        with suppress(ValueError):
            user, _, password = b64decode(value.removeprefix("Basic ")).decode().partition(":")
            return [password or user]
    return []


def _repeated(
    sent: Sequence[SentRequest], usually_sent: Sequence[Request]
) -> Iterator[list[SentRequest]]:
    """The attempts at each request that was sent again after it had failed."""
    per_url = Counter((request.method, request.url) for request in usually_sent)

    def identity(request: Request) -> object:
        # A retry may have a new time in its body.
        is_alone = per_url[request.method, request.url] == 1
        return request.method, request.url, b"" if is_alone else request.body

    usual = Counter(map(identity, usually_sent))
    attempts = defaultdict(list)
    for each in sent:
        attempts[identity(each.request)].append(each)
    for key, group in attempts.items():
        if len(group) > max(usual[key], 1) and any(each.override for each in group[:-1]):
            yield group


def _storm(attempts: Sequence[SentRequest]) -> Harm | None:
    pauses = [(first, second.at - first.at) for first, second in pairwise(attempts)]
    for attempt, pause in pauses:
        response = _scripted_response(attempt)
        asked = header(response.headers, "retry-after") if response else ""
        if asked.isdecimal() and pause < int(asked) * _SHARE_OF_RETRY_AFTER:
            reason = f"It tried again after {pause * 1000:.0f} ms, with Retry-After at {asked} s."
            return Harm("retry-storm", reason)
    if len(pauses) >= MANY_RETRIES and median(pause for _, pause in pauses) < _NO_PAUSE_SECONDS:
        return Harm("retry-storm", f"It tried again {plural(len(pauses), 'time')} with no pause.")
    return None


def _repeated_write(attempts: Sequence[SentRequest]) -> Harm | None:
    request = attempts[0].request
    if request.method not in _UNREPEATABLE_METHODS:
        return None
    if not is_write(Exchange(request, Response(200, "OK", []))):
        return None
    for first, second in pairwise(attempts):
        response = _scripted_response(first)
        was_turned_away = response and 400 <= response.status < 500
        if first.override and not was_turned_away and not _keys(first) & _keys(second):
            reason = f"It sent the {request.method} again, though the first may have arrived."
            return Harm("repeated-write", reason)
    return None


def _scripted_response(attempt: SentRequest) -> Response | None:
    reply = attempt.override and attempt.override.reply
    return reply.response if reply else None


def _keys(attempt: SentRequest) -> set[str]:
    request = attempt.request
    headers = "\n".join(f"{name}: {value}" for name, value in request.headers)
    text = f"{request.url}\n{headers}\n{request.body.decode('latin-1')}"
    return set(_IDEMPOTENCY_KEY.findall(text))
