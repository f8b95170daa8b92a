"""Which header values are hidden."""

from mcpeak_recorder.redaction import values
from mcpeak_recorder.redaction.findings import Finding, cookies, credential
from mcpeak_recorder.redaction.names import Names, Sense

_HARMLESS = {
    *("cache-control", "connection", "content-disposition", "content-encoding", "content-language"),
    *("content-length", "content-range", "content-type", "date", "depth", "expect", "host"),
    *("keep-alive", "origin", "pragma", "prefer", "priority", "range", "soapaction", "te"),
    *("transfer-encoding", "upgrade", "user-agent", "x-amz-target", "x-http-method-override"),
}


def is_harmless(name: str) -> bool:
    """Request headers about content, negotiation, ranges, versions and routing."""
    name = name.lower()
    return (
        name in _HARMLESS
        or name.startswith(("accept", "if-", "sec-fetch-"))
        or name.endswith(("version", "-beta"))
    )


def is_credential(sense: Sense, value: bytes) -> bool:
    """For a header, variable or command-line option."""
    if sense in (Sense.NEVER, Sense.KEPT):
        return False
    return sense in (Sense.ALWAYS, Sense.TOKEN) or values.could_be_credential(value)


def header_findings(names: Names, name: str, value: bytes, *, in_request: bool) -> list[Finding]:
    sense = names.sense(name)
    if sense is Sense.KEPT:
        return []
    if name.lower() in ("cookie", "set-cookie"):
        return _cookie_findings(names, value if in_request else value.partition(b";")[0])
    if is_credential(sense, value):
        return list(credential(value, 0, len(value), name))
    if in_request and not is_harmless(name) and not values.is_data(value):
        return [Finding(0, len(value), "header", name, value, chase=())]
    return []


def _cookie_findings(names: Names, pairs: bytes) -> list[Finding]:
    return [
        cookie._replace(chase=(cookie.value,)) if is_credential(sense, cookie.value) else cookie
        for cookie in cookies(pairs)
        if (sense := names.sense(cookie.name)) is not Sense.KEPT
    ]
