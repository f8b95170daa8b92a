"""The JSON files of the text form: their layout, and errors that give the file and the line."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, NamedTuple

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.store import quick_json

Keys = Mapping[str, type | tuple[type, ...]]
NUMBER = (int, float)

# A result may be as deep as any message, and lies a few levels down in its file.
_MAX_DEPTH = jsontext.MAX_DEPTH + 8
_TOKEN = r'(?P<text>"(?:[^"\\]|\\.)*")(?P<colon>\s*:)?|[^\s,\[\]{}"]+|[\[\]{}]'
_TYPE_NAMES = {
    str: "a string",
    int: "a whole number",
    NUMBER: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


class OneLine(NamedTuple):
    """A value that no reviewer reads closely, and that should cost one line of a diff."""

    value: Any


class Spread(NamedTuple):
    """A value from a server, laid out a field a line."""

    value: Any


class Slip(Exception):
    """Something wrong at a place in a file that is valid JSON."""

    def __init__(self, at: JsonPath, problem: str) -> None:
        super().__init__(problem)
        self.at = at


def file_bytes(document: dict[str, Any]) -> bytes:
    return jsontext.to_bytes(_laid_out(document, "\n") + "\n")


def _laid_out(value: Any, newline: str) -> str:
    inner = newline + "  "
    if isinstance(value, OneLine):
        return jsontext.laid_out(value.value, None, " ")
    if isinstance(value, Spread):
        return jsontext.pretty(value.value).replace("\n", newline)
    if value and isinstance(value, dict):
        fields = (f"{jsontext.compact(k)}: {_laid_out(v, inner)}" for k, v in value.items())
        return "{" + inner + f",{inner}".join(fields) + newline + "}"
    if value and isinstance(value, list):
        items = (_laid_out(item, inner) for item in value)
        return "[" + inner + f",{inner}".join(items) + newline + "]"
    return jsontext.compact(value)


def checked(value: Any, at: JsonPath, keys: Keys, required: Collection[str] = ()) -> dict[str, Any]:
    """An object with no other keys than these, each of its type."""
    if not isinstance(value, dict):
        raise Slip(at, "an object belongs here")
    for key, member in value.items():
        if key not in keys:
            close = get_close_matches(key, keys, 1)
            advice = f'did you mean "{close[0]}"' if close else f"known are {', '.join(keys)}"
            raise Slip((*at, key), f"the key {jsontext.compact(key):.80} is unknown ({advice})")
        if not isinstance(member, keys[key]):
            raise Slip(
                (*at, key), f'"{key}" must be {_TYPE_NAMES.get(keys[key], "of another type")}'
            )
    for key in required:
        if key not in value:
            raise Slip(at, f'the key "{key}" is missing')
    return value


def list_of(kind: type, values: list[Any], at: JsonPath) -> list[Any]:
    for index, value in enumerate(values):
        if not isinstance(value, kind):
            raise Slip((*at, index), f"{_TYPE_NAMES[kind]} belongs here")
    return values


class JsonFile:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        try:
            self._text = jsontext.decode(data)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise self._error(line, "this is not Unicode text", "Save it as UTF-8.") from None
        try:
            self.value = quick_json.parse(self._text, _MAX_DEPTH)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except ValueError as error:
            raise self._error(self._line_of(None), str(error)) from None

    @contextmanager
    def locating_slips(self) -> Iterator[None]:
        try:
            yield
        except Slip as slip:
            raise self._error(self._line_of(slip.at), str(slip)) from None

    def _syntax_error(self, error: json.JSONDecodeError) -> UserError:
        if marker := re.search(r"(?m)^<{7} ", self._text):
            line = self._text.count("\n", 0, marker.start()) + 1
            hint = "Take one side's whole file, or delete the file and record the case again."
            return self._error(line, "a merge conflict is not resolved", hint)
        return self._error(
            error.lineno, f"this is not valid JSON ({error.msg.removesuffix(' at')})"
        )

    def _line_of(self, wanted: JsonPath | None) -> int:
        """Of a value, or else of the first thing that is JSON to Python but not to us."""
        seen = set()
        for path, token in _values(self._text):
            is_refused = path in seen or len(path) >= _MAX_DEPTH
            if path == wanted or is_refused or token[0] in ("NaN", "Infinity", "-Infinity"):
                return self._text.count("\n", 0, token.start()) + 1
            seen.add(path)
        return 1

    def _error(self, line: int, problem: str, hint: str = "") -> UserError:
        hint = hint or "Correct the file, or restore it from version control."
        return UserError(f"{self.path}, line {line}: {problem}.", hint)


def _values(text: str) -> Iterator[tuple[JsonPath, re.Match[str]]]:
    """The path and first token of each value."""
    steps: list[str | int] = []
    for token in re.finditer(_TOKEN, text):
        if token["colon"]:
            steps[-1] = json.loads(token["text"])
        elif token[0] in ("]", "}"):
            steps.pop()
        else:
            if steps and isinstance(steps[-1], int):
                steps[-1] += 1
            yield tuple(steps), token
            if token[0] in ("[", "{"):
                steps.append(-1 if token[0] == "[" else "")
