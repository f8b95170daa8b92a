"""Recognising output that was meant as a reply, and that no client would take for one."""

import re

from mcpeak.protocol.revisions import INVALID_REQUEST, PARSE_ERROR, Json
from mcpeak_recorder.base import jsontext


def is_garbled_reply(data: bytes, messages: list[Json], request_id: object) -> bool:
    """`messages` are those in the data, of which none answered the request."""
    if messages:
        return any(_is_misaddressed(message, request_id) for message in messages)
    spelling = re.escape(jsontext.encode(request_id))
    has_id = b"id" in data and re.search(rb"""id["']\s*:\s*%b(?!\d)""" % spelling, data)
    return bool(has_id and re.search(rb"""["'](result|error)["']""", data))


def describe_garbled(data: bytes, request_id: object) -> str:
    said = data.decode(errors="replace").strip()
    try:
        jsontext.parse(data)
    except ValueError as error:
        return f"it is not strict JSON ({error}): {said}"
    return f'it lacks "jsonrpc": "2.0" or "id": {request_id}: {said}'


def _is_misaddressed(message: Json, request_id: object) -> bool:
    reply_id, error = message.get("id"), message.get("error")
    is_late = type(reply_id) is int and type(request_id) is int and 0 < reply_id < request_id
    if "method" in message or is_late:
        return False
    if reply_id is None and isinstance(error, dict):
        return error.get("code") in (PARSE_ERROR, INVALID_REQUEST)
    return True
