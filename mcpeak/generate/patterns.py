"""Strings that are likely to match a regular expression. The validator has the last word."""

import re
import string
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib import import_module
from random import Random
from typing import Any, TypeVar

from mcpeak.generate.budget import Budget

T = TypeVar("T")
ATTEMPTS = 30
_MAX_REPEATED = 100_000

_parser: Any = import_module("re._parser")
_ALPHABET = string.ascii_lowercase + "1234567890" + string.ascii_uppercase + "-_.!@#$%&*+/:= "
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s"}
_PROPERTIES = {"Lu": "A-Z", "N": "0-9", "Nd": "0-9", "P": "!", "S": "+", "Hangul": "가-힣"}
_ECMA_ONLY = re.compile(r"\\p\{(?:\w+=)?(\w+)\}|\\u\{(\w+)\}|\(\?<(?![=!])|\\k<(\w+)>|\\.|\[|\]")


def matches(pattern: str, length: int, budget: Budget) -> Iterator[str]:
    """Plain ones first, then varied; each as near to `length` as the pattern allows."""
    tree = _parse(pattern)
    for attempt in range(ATTEMPTS if tree else 0):
        shortest = _Writer(attempt, 0, budget).write(tree)
        spare = length - len(shortest)
        yield _Writer(attempt, spare, budget).write(tree) if spare > 0 else shortest


@lru_cache(maxsize=1024)
def _parse(pattern: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(_in_python_syntax(pattern))
    except re.error, OverflowError:
        return None


def _in_python_syntax(pattern: str) -> str:
    in_class = False

    def translate(token: re.Match[str]) -> str:
        nonlocal in_class
        in_class = {"[": True, "]": False}.get(token[0], in_class)
        if token[1]:
            characters = _PROPERTIES.get(token[1], "a-z")
            return characters if in_class else f"[{characters}]"
        if token[2]:
            return f"\\U{token[2]:0>8}"
        return f"(?P={token[3]})" if token[3] else token[0].replace("(?<", "(?P<")

    return _ECMA_ONLY.sub(translate, pattern)


class _Writer:
    """Attempt 0 takes the first of every choice. `spare` characters go to the first repeats."""

    def __init__(self, attempt: int, spare: int, budget: Budget) -> None:
        self._random = Random(attempt) if attempt else None
        self._spare, self._budget = spare, budget
        self._groups: dict[int, str] = {}

    def write(self, tree: Any) -> str:
        self._budget.spend(1 + len(tree))
        return "".join([self._piece(operation.name, argument) for operation, argument in tree.data])

    def _piece(self, operation: str, argument: Any) -> str:
        match operation:
            case "LITERAL":
                return chr(argument)
            case "ANY" | "NOT_LITERAL":
                return self._choose(_ALPHABET.replace(chr(argument or 0), ""))
            case "IN":
                return self._choose(_members(tuple(argument)) or [""])
            case "BRANCH":
                return self.write(self._choose(argument[1]))
            case "SUBPATTERN":
                self._groups[argument[0]] = self.write(argument[-1])
                return self._groups[argument[0]]
            case "GROUPREF":
                self._budget.spend(len(text := self._groups.get(argument, "")))
                return text
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(*argument)
        return ""

    def _repeat(self, least: int, most: int, tree: Any) -> str:
        width = max(tree.getwidth()[0], 1)
        if least * width > _MAX_REPEATED:
            return ""
        pieces = [self.write(tree) for _ in range(least)]
        while len(pieces) < most and self._spare >= width:
            self._spare -= width
            pieces.append(self.write(tree))
        return "".join(pieces)

    def _choose(self, options: Sequence[T]) -> T:
        # Only `random()` is promised to give the same sequence on every Python version.
        return options[int(self._random.random() * len(options)) if self._random else 0]


@lru_cache(maxsize=1024)
def _members(items: tuple[Any, ...]) -> list[str]:
    """The familiar characters of a class, then the first of each of its other ranges."""
    named = [(str(operation), argument) for operation, argument in items]
    spans = [a if o == "RANGE" else (a, a) for o, a in named if o in ("RANGE", "LITERAL")]
    categories = [str(argument).split("_") for o, argument in named if o == "CATEGORY"]

    def holds(character: str) -> bool:
        return any(low <= ord(character) <= high for low, high in spans) or any(
            bool(re.match(_CATEGORIES[words[-1]], character)) != ("NOT" in words)
            for words in categories
        )

    options = dict.fromkeys(_ALPHABET + "".join(chr(low) for low, _ in spans))
    return [character for character in options if holds(character) != (named[0][0] == "NEGATE")]
