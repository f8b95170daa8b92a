"""The document of a file, which a person may have edited, as a part of a recording."""

from collections.abc import Callable
from typing import Any, get_args

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.model import (
    STARTUP,
    ClientExchange,
    Exchange,
    Headers,
    Interaction,
    Operation,
    RecordedCase,
    Request,
    Response,
    State,
)
from mcpeak_recorder.redaction import Hidden
from mcpeak_recorder.store.parts import Kind, Part
from mcpeak_recorder.store.text_bodies import text_from
from mcpeak_recorder.store.text_json import NUMBER, Keys, Slip, checked, list_of
from mcpeak_recorder.store.text_writing import Document, block_lists

_MAX_TIME = 253_402_300_799  # The end of the year 9999.
_PART_KEYS: Keys = {
    "case": str,
    "suite": str,
    "position": NUMBER,
    "unique": str,
    "started_at": NUMBER,
    "facts": dict,
    "interactions": list,
    "http": list,
}
_INTERACTION_KEYS: Keys = {
    "method": str,
    "name": str,
    "params": object,
    "http": list,
    "client": list,
    "result": object,
    "error": str,
    "error_code": int,
    "time": list,
    "hidden": list,
    "facts": dict,
}
_CLIENT_KEYS: Keys = {"method": str, "params": object, "result": object}
_CALL_KEYS: Keys = {
    "request": dict,
    "response": dict,
    "state": str,
    "failure": str,
    "link_uncertain": bool,
    "order": NUMBER,
    "http_version": str,
    "address": str,
    "time": list,
    "hidden": list,
    "facts": dict,
}
_MESSAGE_KEYS: Keys = {"headers": list, "body": dict, "body_file": str, "not_kept": str}
_REQUEST_KEYS: Keys = {"method": str, "url": str, **_MESSAGE_KEYS}
_RESPONSE_KEYS: Keys = {"status": int, "reason": str, **_MESSAGE_KEYS}


def position_in(document: Any) -> float:
    """A file that has none, as one written by hand, goes last."""
    return float(checked(document, (), _PART_KEYS).get("position", "inf"))


class PartReader:
    """Reads the document of one part. Raises `Slip`."""

    def __init__(self, read_beside: Callable[[str], bytes | None]) -> None:
        self.files: set[str] = set()
        """Those that the part has beside it."""
        self._read_beside = read_beside
        self._http_calls = 0

    def part(self, document: Document, kind: Kind) -> Part:
        """Takes a document that `position_in` has checked."""
        case = _case_from(document) if kind == "case" else None
        interactions = []
        calls: list[tuple[Any, JsonPath, int]] = []
        for index, each in enumerate(document.get("interactions", ())):
            at = ("interactions", index)
            interactions.append(_interaction_from(each, at, index + 1, case))
            for number, call in enumerate(each.get("http", ())):
                calls.append((call, (*at, "http", number), index + 1))
        calls += [(call, ("http", n), STARTUP) for n, call in enumerate(document.get("http", ()))]
        for call, place, _ in calls:
            checked(call, place, _CALL_KEYS, ("request",))
        calls.sort(key=lambda entry: entry[0].get("order", float("inf")))
        http_calls = [self._http_call(*entry) for entry in calls]
        return Part(kind=kind, case=case, interactions=interactions, http_calls=http_calls)

    def _http_call(self, call: Document, at: JsonPath, cause: int) -> tuple[Exchange, list[Hidden]]:
        sent = checked(call["request"], (*at, "request"), _REQUEST_KEYS, ("method", "url"))
        answer = checked(call.get("response", {}), (*at, "response"), _RESPONSE_KEYS)
        state = call.get("state", "answered")
        if "://" not in sent["url"]:
            raise Slip((*at, "request", "url"), "the URL must begin with http:// or https://")
        if state != "answered" and state not in get_args(State):
            raise Slip((*at, "state"), f"the state must be one of {', '.join(get_args(State))}")
        request = Request(sent["method"], sent["url"], *self._message(sent, (*at, "request")))
        response = None
        if "state" not in call or answer.keys() - {"not_kept"}:
            response = self._response(answer, (*at, "response") if "response" in call else at)
        started_at, duration = _time_from(call, at)
        self._http_calls += 1
        exchange = Exchange(
            request=request,
            response=response,
            state=state,
            failure=call.get("failure", ""),
            started_at=started_at,
            duration=duration or 0.0,
            address=call.get("address", ""),
            request_not_kept=sent.get("not_kept", ""),
            response_not_kept=answer.get("not_kept", ""),
            http_version=call.get("http_version", "HTTP/1.1"),
            interaction=cause,
            id=self._http_calls,
            link_uncertain=call.get("link_uncertain", False),
            facts=call.get("facts", {}),
        )
        return exchange, _notes_from(call, at)

    def _response(self, answer: Document, at: JsonPath) -> Response:
        if not 100 <= answer.get("status", 0) <= 999:
            place = (*at, "status") if "status" in answer else at
            raise Slip(place, 'a "response" with a "status" from 100 to 999 belongs here')
        return Response(answer["status"], answer.get("reason", ""), *self._message(answer, at))

    def _message(self, message: Document, at: JsonPath) -> tuple[Headers, bytes]:
        headers = _headers_from(message.get("headers", ()), at)
        if "body_file" not in message:
            text = text_from(message["body"], (*at, "body")) if "body" in message else ""
            return headers, jsontext.to_bytes(text)
        name = message["body_file"]
        if "body" in message:
            raise Slip((*at, "body_file"), 'one of "body" and "body_file" belongs here')
        if (body := self._read_beside(name)) is None:
            raise Slip((*at, "body_file"), f"there is no file {jsontext.compact(name)} beside it")
        self.files.add(name)
        return headers, body


def _case_from(document: Document) -> RecordedCase:
    started_at = document.get("started_at", 0.0)
    if not 0 <= started_at <= _MAX_TIME:
        raise Slip(("started_at",), "the time must be in seconds since 1970")
    return RecordedCase(
        id=document["case"],
        suite=document.get("suite", ""),
        unique=document.get("unique", ""),
        started_at=float(started_at),
        facts=document.get("facts", {}),
    )


def _interaction_from(
    document: Any, at: JsonPath, id: int, case: RecordedCase | None
) -> tuple[Interaction, list[Hidden]]:
    checked(document, at, _INTERACTION_KEYS, ("method",))
    exchanges = []
    for index, sent in enumerate(document.get("client", ())):
        checked(sent, (*at, "client", index), _CLIENT_KEYS, ("method", "params"))
        exchanges.append(ClientExchange(**sent))
    result = document.get("result")
    if isinstance(result, dict):
        _restore_texts(result, (*at, "result"))
    if abs(document.get("error_code", 0)) >= 2**63:
        raise Slip((*at, "error_code"), "the number is too large")
    started_at, duration = _time_from(document, at)
    name, params = document.get("name", ""), document.get("params", {})
    interaction = Interaction(
        id=id,
        case=case.id if case else None,
        suite=case.suite if case else "",
        operation=Operation(method=document["method"], name=name, params=params),
        exchanges=tuple(exchanges),
        result=result,
        error=document.get("error"),
        error_code=document.get("error_code"),
        is_error=isinstance(result, dict) and result.get("isError") is True,
        http_count=len(document.get("http", ())),
        started_at=started_at,
        duration=duration,
        facts=document.get("facts", {}),
    )
    return interaction, _notes_from(document, at)


def _restore_texts(result: dict[str, Any], at: JsonPath) -> None:
    for key in block_lists(result):
        for index, block in enumerate(result[key]):
            if isinstance(block, dict) and isinstance(text := block.get("text"), dict):
                is_value = text.keys() == {"value"}
                place = (*at, key, index, "text")
                block["text"] = text["value"] if is_value else text_from(text, place)


def _headers_from(lines: list[Any], at: JsonPath) -> Headers:
    headers = []
    for index, line in enumerate(lines):
        if isinstance(line, str):
            name, colon, value = line.partition(":")
            if name and colon and "\n" not in line:
                headers.append((name, value.removeprefix(" ")))
                continue
        elif isinstance(line, list) and len(line) == 2:
            name, value = list_of(str, line, (*at, "headers", index))
            headers.append((name, value))
            continue
        raise Slip((*at, "headers", index), 'a header must be one line such as "Name: value"')
    return headers


def _time_from(document: Document, at: JsonPath) -> tuple[float, float | None]:
    time = document.get("time", [0.0, 0.0])
    is_valid = all(isinstance(part, NUMBER) and 0 <= part <= _MAX_TIME for part in time)
    if not (is_valid and 1 <= len(time) <= 2):
        raise Slip((*at, "time"), '"time" must hold a start and a duration, in seconds')
    return float(time[0]), float(time[1]) if len(time) == 2 else None


def _notes_from(document: Document, at: JsonPath) -> list[Hidden]:
    notes = []
    for index, note in enumerate(document.get("hidden", ())):
        if not (isinstance(note, list) and len(note) == len(Hidden._fields)):
            raise Slip((*at, "hidden"), f"each note must hold {', '.join(Hidden._fields)}")
        notes.append(Hidden(*list_of(str, note, (*at, "hidden", index))))
    return notes
