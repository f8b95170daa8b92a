"""What the name of a tool or of a field says about it."""

import re
from functools import lru_cache
from typing import Any

from mcpeak_recorder.base.jsonpath import JsonPath

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_]+")


def _set_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


READING = _set_of(
    "get list read search find fetch query show view describe check count lookup poll"
    " inspect browse peek"
)
CREATING = _set_of("create add new post insert append upload register fork copy book submit send")
REMOVING = _set_of("delete remove destroy drop purge erase rm")
_CHANGING = _set_of("set update edit put patch write save close mark move reset clear start")
IDENTIFYING = _set_of("id uuid guid uid gid sid iid pk number num no index sha hash handle cursor")
NUMBERING = _set_of("number num no index iid")
NAMING = _set_of("name slug username login email key branch tag")
COUNTING = _set_of("total count size length remaining more next")


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """`listIssues` and `list_issue` both give `list` and `issue`."""
    words = [word.lower() for word in _WORD.findall(name)]
    return tuple(word if word.endswith(("ss", "us")) else word.removesuffix("s") for word in words)


@lru_cache(maxsize=4096)
def verb_of(tool: str) -> str:
    verbs = READING | CREATING | REMOVING | _CHANGING
    words = words_of(tool)
    found = [word for word in words if word in verbs]
    # `get_or_create_user` may write.
    if found[1:] and not {"or", "and"}.isdisjoint(words):
        return found[-1]
    return found[0] if found else ""


@lru_cache(maxsize=4096)
def nouns_of(tool: str) -> frozenset[str]:
    return frozenset(words_of(tool)) - {verb_of(tool)}


def is_own_field(body: Any, path: JsonPath) -> bool:
    """Whether it is a field of the answer itself, or of the one thing that a small answer wraps."""
    has_own = isinstance(body, dict) and any(ends_with((key,), IDENTIFYING) for key in body)
    return len(path) == 1 or (len(path) == 2 and len(body) <= 3 and not has_own)


def key_of(path: JsonPath) -> str:
    """The field that holds a value, or holds the list that does."""
    for step in reversed(path):
        if isinstance(step, str):
            return step
    return ""


def ends_with(path: JsonPath, words: frozenset[str]) -> bool:
    return not words.isdisjoint(words_of(key_of(path))[-1:])
