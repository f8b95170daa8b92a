"""The model as rows of the tables, and back."""

import json
import sys
from dataclasses import asdict
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import (
    ClientExchange,
    Exchange,
    Facts,
    Headers,
    Interaction,
    Operation,
    RecordedCase,
    Request,
    Response,
    ServerDescription,
    header,
)
from mcpeak_recorder.redaction import Hidden
from mcpeak_recorder.store.totals import outcome

Row = tuple[Any, ...]

SERVER_KEYS = {
    "server_info": "info",
    "capabilities": "capabilities",
    "instructions": "instructions",
    "tools": "tools",
    "resources": "resources",
    "resource_templates": "resource_templates",
    "prompts": "prompts",
}
"""The keys of `meta` that hold the fields of a `ServerDescription`."""

PUT_INTERACTION = """REPLACE INTO tool_calls (id, suite, case_id, method, tool, arguments,
    started_at, duration, is_error, error, error_code, arguments_key, facts, hidden, exchanges,
    answer) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
PUT_HTTP_CALL = f"REPLACE INTO http_calls VALUES (?{', ?' * 21})"
PUT_MESSAGE = "REPLACE INTO messages VALUES (?, ?, ?)"

INTERACTION_COLUMNS = """t.id, t.suite, t.case_id, t.method, t.tool, t.arguments, t.started_at,
    t.duration, t.is_error, t.error, t.error_code, t.facts,
    (SELECT count(*) FROM http_calls WHERE tool_call = t.id)"""
# The casts read a body that SQL's text functions have turned into TEXT.
EXCHANGE_BODIES = "CAST(q.body AS BLOB), CAST(a.body AS BLOB)"
EXCHANGE_COLUMNS = """h.method, url, status, reason, q.headers, a.headers, state, failure,
    started_at, duration, address, request_not_kept, response_not_kept, http_version, tool_call,
    h.id, link_uncertain, facts"""
WITH_MESSAGES = """http_calls h LEFT JOIN messages q ON q.id = 2 * h.id
    LEFT JOIN messages a ON a.id = 2 * h.id + 1"""

_SURROGATES = {code: f"%{code & 0xFF:02X}" for code in range(0xD800, 0xE000)}


def server_meta(server: ServerDescription) -> dict[str, Any]:
    return {key: getattr(server, name) for key, name in SERVER_KEYS.items()}


def server_from(meta: dict[str, Any]) -> ServerDescription:
    fields = {name: meta[key] for key, name in SERVER_KEYS.items() if key in meta}
    return ServerDescription(**fields)


def case_row(case: RecordedCase) -> Row:
    names = map(storable, (case.suite, case.id, case.unique))
    return (*names, case.started_at, facts_json(case.facts))


def case_from(row: Row) -> RecordedCase:
    suite, id, unique, started_at, facts = row
    return RecordedCase(
        id=id, suite=suite, unique=unique, started_at=started_at, facts=facts_from(facts)
    )


def interaction_row(interaction: Interaction, notes: list[Hidden]) -> Row:
    operation = interaction.operation
    return (
        interaction.id,
        storable(interaction.suite),
        interaction.case and storable(interaction.case),
        storable(operation.method),
        storable(operation.name),
        to_json(operation.params),
        interaction.started_at,
        interaction.duration,
        interaction.is_error,
        interaction.error and storable(interaction.error),
        interaction.error_code,
        arguments_key(operation.params),
        facts_json(interaction.facts),
        _notes_json(notes),
        to_json([asdict(exchange) for exchange in interaction.exchanges]),
        to_json(interaction.result),
    )


def interaction_from(row: Row) -> Interaction:
    """From `INTERACTION_COLUMNS`, followed by `exchanges` and `answer`."""
    id, suite, case, method, name, params, started_at, duration, is_error = row[:9]
    error, error_code, facts, http_count, exchanges, result = row[9:]
    return Interaction(
        id=id,
        suite=suite,
        case=case,
        operation=Operation(method=method, name=name, params=from_json(params)),
        exchanges=tuple(ClientExchange(**each) for each in from_json(exchanges)),
        result=from_json(result),
        error=error,
        error_code=error_code,
        is_error=bool(is_error),
        http_count=http_count,
        started_at=started_at,
        duration=duration,
        facts=facts_from(facts),
    )


def http_call_row(exchange: Exchange, notes: list[Hidden]) -> Row:
    request, response = exchange.request, exchange.response or Response(0, "", [])
    return (
        exchange.id,
        exchange.interaction,
        storable(request.method),
        split_url(request.url).host,
        request.url,
        response.status if exchange.response else None,
        exchange.state,
        storable(exchange.failure),
        exchange.started_at,
        exchange.duration,
        storable(header(response.headers, "content-type")),
        len(request.body),
        len(response.body),
        outcome(exchange),
        storable(response.reason),
        exchange.address,
        exchange.request_not_kept,
        exchange.response_not_kept,
        exchange.http_version,
        _notes_json(notes),
        exchange.link_uncertain,
        facts_json(exchange.facts),
    )


def message_rows(exchange: Exchange) -> list[Row]:
    request, response = exchange.request, exchange.response or Response(0, "", [])
    return [
        (2 * exchange.id, json.dumps(request.headers), request.body),
        (2 * exchange.id + 1, json.dumps(response.headers), response.body),
    ]


def exchange_from(row: Row) -> Exchange:
    """From the two bodies, followed by `EXCHANGE_COLUMNS`."""
    sent, body, method, url, status, reason, sent_headers, headers, *rest, uncertain, facts = row
    request = Request(method, url, headers_from(sent_headers), sent)
    response = None if status is None else Response(status, reason, headers_from(headers), body)
    return Exchange._make((request, response, *rest, bool(uncertain), facts_from(facts)))


def headers_from(stored: str) -> Headers:
    return list(_parsed_headers(stored))


@lru_cache(maxsize=64)
def _parsed_headers(stored: str) -> Headers:
    return [(name, value) for name, value in json.loads(stored)]


def notes_from(stored: str) -> list[Hidden]:
    return [Hidden(*note) for note in json.loads(stored)]


def _notes_json(notes: list[Hidden]) -> str:
    return json.dumps(notes) if notes else "[]"


def facts_json(facts: Facts) -> str:
    return to_json(dict(facts)) if facts else "{}"


def facts_from(stored: str) -> Facts:
    return {} if stored == "{}" else from_json(stored)


def arguments_key(arguments: Any) -> bytes:
    return blake2b(canonical(arguments or {}).encode(), digest_size=12).digest()


def to_json(value: Any) -> str:
    try:
        return jsontext.encode(value).decode()
    except ValueError:
        return to_json(_finite(json.dumps(value)))


def from_json(stored: str) -> Any:
    try:
        return jsontext.parse(stored)
    except ValueError:
        return _finite(stored)


def _finite(text: str) -> Any:
    """Read Python's JSON, which version 1 holds: `Infinity` becomes the largest number."""
    largest = sys.float_info.max
    return json.loads(text, parse_constant=lambda name: -largest if name[0] == "-" else largest)


def storable(text: str) -> str:
    """SQLite takes no lone surrogates, which stand for the bytes of a URL that are not UTF-8."""
    return text if text.isascii() or text.isprintable() else text.translate(_SURROGATES)
