"""References in the steps of a flow: `{{name}}`, `{{unique}}` and `{{env.NAME}}`."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath, members

UNIQUE = "unique"
ENVIRONMENT = "env."
NAME = r"[^\W\d][\w-]*"

# With two more braces in front, as in `{{{{name}}`, it is the plain text `{{name}}`.
_REFERENCE = re.compile(r"(?P<escape>\{\{)?\{\{(?P<name>(?:env\.)?" + NAME + r")\}\}")

Lookup = Callable[[str], Any]


def references_in(value: Any, at: JsonPath = ()) -> Iterator[tuple[JsonPath, str]]:
    """Each name that the strings and keys of a value refer to, with its place."""
    if isinstance(value, str):
        if "{{" in value:
            yield from ((at, m["name"]) for m in _REFERENCE.finditer(value) if not m["escape"])
        return
    for step, member in members(value):
        yield from references_in(step, (*at, step))
        yield from references_in(member, (*at, step))


def fill(value: Any, lookup: Lookup) -> Any:
    """A string that is one reference takes the value's type."""
    if isinstance(value, dict):
        return {fill_text(key, lookup): fill(member, lookup) for key, member in value.items()}
    if isinstance(value, list):
        return [fill(item, lookup) for item in value]
    if not isinstance(value, str) or "{{" not in value:
        return value
    whole = _REFERENCE.fullmatch(value)
    return lookup(whole["name"]) if whole and not whole["escape"] else fill_text(value, lookup)


def fill_text(text: str, lookup: Lookup) -> str:
    def replacement(match: re.Match[str]) -> str:
        return reference(match["name"]) if match["escape"] else as_text(lookup(match["name"]))

    return _REFERENCE.sub(replacement, text) if "{{" in text else text


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else jsontext.compact(value)


def reference(name: str) -> str:
    return "{{" + name + "}}"


def escaped(value: Any) -> Any:
    """The value as it must be written in a step, for `fill` to give it back unchanged."""
    if isinstance(value, dict):
        return {escaped(key): escaped(member) for key, member in value.items()}
    if isinstance(value, list):
        return [escaped(item) for item in value]
    return _REFERENCE.sub(r"{{\g<0>", value) if isinstance(value, str) else value


def replace_text(value: Any, old: str, new: str) -> Any:
    """In every string and key."""
    if isinstance(value, dict):
        return {k.replace(old, new): replace_text(member, old, new) for k, member in value.items()}
    if isinstance(value, list):
        return [replace_text(item, old, new) for item in value]
    return value.replace(old, new) if isinstance(value, str) else value
