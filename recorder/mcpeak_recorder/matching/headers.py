"""Which request headers could change an answer. All do, apart from known noise."""

import re
from functools import lru_cache

from mcpeak_recorder.matching.bodies import Fields
from mcpeak_recorder.model import Headers

VALIDATORS = (("header", "if-none-match"), ("header", "if-modified-since"))
COUNTED_IN_FORMAT_1 = {"accept", "accept-language", "range", "x-amz-target", "soapaction"}

_NOISE = re.compile(r"""(?x)
    # The connection, and the encoding and checksums of bodies that are compared decoded
    host | connection | keep-alive | te | trailer | upgrade | http2-settings | expect | priority
  | proxy-.* | (accept|content|transfer)-encoding | content-length
  | content-md5 | (content-|repr-)?digest | x-amz-(content-sha256|checksum-.*|sdk-checksum-.*)
  | x-amz-(trailer|decoded-content-length)
    # The client and its version
  | .*user-agent | sec-(fetch|ch)-.* | x-stainless-.* | x-goog-api-client | x-elastic-client-meta
  | x-client-(info|sku|ver|os|cpu) | .*-telemetry | amz-sdk-request | x-fern-.*
    # Tracing
  | trace(parent|state) | baggage | b3 | x-b3-.* | x-datadog-.* | newrelic
  | .*[-_]trace([-_]?id|-context)?
    # The moment of a signature
  | date | x-(amz|ms)-date
""")
_REQUEST_ID = re.compile(r".*(request|correlation|invocation)[-_]?id")
_LIKE_ABSENT = {("accept", "*/*"), ("accept-language", "*"), ("cookie", "")}
_LISTS = {"accept", "accept-language", "cache-control", "content-type", "prefer", "range"}
_TYPE_DETAIL = re.compile(r'(?i);(boundary=("[^"]*"|[^;]*)|charset="?utf-?8"?)')
_LOOPBACK_ORIGIN = re.compile(r"//(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")


def header_fields(headers: Headers) -> Fields:
    """Each cookie is a field of its own. Do not change what is given: it is shared."""
    return _header_fields(tuple(headers))


def is_request_id(name: str) -> bool:
    """Such a header does not count, but an answer that quotes it quotes the live one."""
    return bool(_REQUEST_ID.fullmatch(name.lower()))


@lru_cache(maxsize=128)
def _header_fields(headers: tuple[tuple[str, str], ...]) -> Fields:
    fields: Fields = {}
    for spelt, sent in headers:
        name = spelt.lower()
        if _is_noise(name) or (name, sent) in _LIKE_ABSENT:
            continue
        if name == "cookie":
            cookies = (pair.strip().partition("=") for pair in sent.split(";") if pair.strip())
            fields |= {("header", name, cookie): value for cookie, _, value in cookies}
        elif ("header", name) in fields:
            fields["header", name] += "," + _normal(name, sent)
        else:
            fields["header", name] = _normal(name, sent)
    return fields


@lru_cache(maxsize=1024)
def _is_noise(name: str) -> bool:
    return bool(_NOISE.fullmatch(name)) or is_request_id(name)


def _normal(name: str, value: str) -> str:
    if name in ("origin", "referer"):
        return _LOOPBACK_ORIGIN.sub("//localhost", value)
    if name in _LISTS:
        value = value.replace(" ", "")
    return _TYPE_DETAIL.sub("", value).lower() if name == "content-type" else value
