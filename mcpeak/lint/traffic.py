"""Rules about the HTTP calls in a recording."""

from collections.abc import Iterator, Mapping
from typing import Any

from mcpeak.generate.cases import hints_of
from mcpeak.lint.findings import Finding
from mcpeak_recorder import Recording, Request, holds_credential, may_name_credential
from mcpeak_recorder.base.proxies import is_loopback
from mcpeak_recorder.base.urls import split_url

# Not POST, which many APIs take for a search.
_CHANGING_METHODS = ("PUT", "PATCH", "DELETE")


def traffic_findings(recording: Recording, tools: Mapping[str, Any]) -> Iterator[Finding]:
    for call, exchange in recording.all_exchanges():
        tool = call.tool if call.tool and not call.link_uncertain else ""
        is_read_only = hints_of(tools.get(tool, {})).get("readOnlyHint") is True
        if is_read_only and call.method in _CHANGING_METHODS:
            reason = f"Clients may run it unasked, but it sent {call.method} to {call.host}."
            yield Finding("read-only-writes", tool, reason)
        url = split_url(call.url)
        is_exposed = url.scheme == "http" and not is_loopback(url.hostname)
        if is_exposed and _carries_credential(exchange.request):
            reason = f"It sent a credential to {call.host} without TLS."
            yield Finding("plain-http-credential", tool, reason)


def _carries_credential(request: Request) -> bool:
    # Format version 1 hides every unknown header as if it were one.
    headers = [value for name, value in request.headers if may_name_credential(name)]
    return any(map(holds_credential, [request.url, request.body.decode("latin-1"), *headers]))
