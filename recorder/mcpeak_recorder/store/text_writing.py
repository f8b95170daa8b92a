"""A part of a recording as the document of its file. Usual values are left out."""

import re
from hashlib import blake2b
from typing import Any

from mcpeak_recorder.model import (
    Exchange,
    Interaction,
    Request,
    Response,
    header,
)
from mcpeak_recorder.redaction import Hidden
from mcpeak_recorder.store.parts import Part
from mcpeak_recorder.store.text_bodies import readable, text_document
from mcpeak_recorder.store.text_json import OneLine, Spread

Document = dict[str, Any]

_MAX_BODY_BYTES = 2 << 20
_MAX_BODIES_BYTES = 16 << 20
"""Past these, for one body and for all of a part's, text goes into a file of its own too."""
_VIEWABLE = r"(?:image|application)/(png|jpeg|gif|webp|pdf)\b"


class PartWriter:
    """Makes the document of one part, and gathers the files that go beside it."""

    def __init__(self, part: Part, stem: str) -> None:
        self.files: dict[str, bytes] = {}
        self._part, self._stem = part, stem
        self._room = _MAX_BODIES_BYTES

    def document(self, position: float | None) -> Document:
        part, case = self._part, self._part.case
        outside: list[Document] = []
        caused: dict[int, list[Document]] = {each.id: [] for each, _ in part.interactions}
        places = {id: place for place, id in enumerate(caused)}
        causes = [places.get(each.interaction, len(places)) for each, _ in part.http_calls]
        is_in_order = causes == sorted(causes)
        for order, (exchange, notes) in enumerate(part.http_calls, 1):
            call = self._http_call(exchange, notes, None if is_in_order else order)
            caused.get(exchange.interaction, outside).append(call)
        document: Document = {"case": case.id, **_present(suite=case.suite)} if case else {}
        if position is not None:
            document["position"] = position
        if case:
            document |= _present(
                unique=case.unique, started_at=case.started_at, facts=_facts(case.facts)
            )
        interactions = [
            _interaction(each, notes, caused[each.id]) for each, notes in part.interactions
        ]
        return document | _present(interactions=interactions, http=outside)

    def _http_call(self, exchange: Exchange, notes: list[Hidden], order: int | None) -> Document:
        request, response = exchange.request, exchange.response
        sent = {"method": request.method, "url": request.url} | self._message(request)
        answer = {}
        if response:
            answer = {"status": response.status} | _present(reason=response.reason)
            answer |= self._message(response)
        return _present(
            request=sent | _present(not_kept=exchange.request_not_kept),
            response=answer | _present(not_kept=exchange.response_not_kept),
            state=None if exchange.state == "answered" and response else exchange.state,
            failure=exchange.failure,
            link_uncertain=exchange.link_uncertain,
            order=order,
            address=exchange.address,
            time=OneLine([exchange.started_at, exchange.duration]),
            hidden=notes and OneLine(notes),
            facts=_facts(exchange.facts),
        ) | ({} if exchange.http_version == "HTTP/1.1" else {"http_version": exchange.http_version})

    def _message(self, message: Request | Response) -> Document:
        headers = [_header_line(name, value) for name, value in message.headers]
        body = message.body
        text = readable(body) if len(body) <= min(_MAX_BODY_BYTES, self._room) else None
        if text is not None:
            self._room -= len(body)
            return _present(headers=headers, body=text and text_document(text))
        viewable = re.match(_VIEWABLE, header(message.headers, "content-type"))
        digest = blake2b(body, digest_size=8).hexdigest()
        name = f"{self._stem}.{digest}.{viewable[1] if viewable else 'body'}"
        self.files[name] = body
        return _present(headers=headers, body_file=name)


def _interaction(each: Interaction, notes: list[Hidden], http: list[Document]) -> Document:
    operation = each.operation
    client = [
        {"method": sent.method, "params": Spread(sent.params)}
        | ({} if sent.result is None else {"result": Spread(sent.result)})
        for sent in each.exchanges
    ]
    document = {"method": operation.method} | _present(name=operation.name)
    document |= _present(params=Spread(operation.params), http=http, client=client)
    ending = {"result": _result(each.result), "error": each.error, "error_code": each.error_code}
    document |= {key: value for key, value in ending.items() if value is not None}
    time = [each.started_at] if each.duration is None else [each.started_at, each.duration]
    return document | _present(
        time=OneLine(time), hidden=notes and OneLine(notes), facts=_facts(each.facts)
    )


def _result(result: Any) -> Any:
    """The text of a block is laid out as a body is, unless it is a plain line."""

    def block_document(block: Any) -> Any:
        if not (isinstance(block, dict) and "text" in block):
            return Spread(block)
        text = block["text"]
        if isinstance(text, dict):
            text = {"value": Spread(text)}
        elif isinstance(text, str) and ("\n" in text or text.startswith(("{", "["))):
            text = text_document(text)
        return {key: text if key == "text" else Spread(value) for key, value in block.items()}

    if not isinstance(result, dict):
        return None if result is None else Spread(result)
    blocks = block_lists(result)
    return {
        key: list(map(block_document, value)) if key in blocks else Spread(value)
        for key, value in result.items()
    }


def block_lists(result: dict[str, Any]) -> list[str]:
    return [key for key in ("content", "contents") if isinstance(result.get(key), list)]


def _facts(facts: Any) -> Document:
    return {key: OneLine(value) for key, value in facts.items()}


def _present(**fields: Any) -> Document:
    return {key: value for key, value in fields.items() if value}


def _header_line(name: str, value: str) -> str | OneLine:
    is_plain = name and ":" not in name and "\n" not in name + value
    return f"{name}: {value}" if is_plain else OneLine([name, value])
