"""Which data of a healthy answer another answer lacks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mcpeak.model.suite import Json
from mcpeak.runner.body import texts_of
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath, leaves

type Datum = tuple[JsonPath, str]
"""A value of JSON with its keys, or a word of prose."""

# A failure changes these of itself, and two healthy runs may agree on them by chance.
_ABOUT_THE_CALL = re.compile(
    r"(?i:elapsed|took|duration|latency|attempt|retr(?:y|ies)|cached|(?:fetched|generated)_?at)"
    r"|(?:_ms|Ms|^ms)$"
)
_TIMING_IN_PROSE = re.compile(r"(?i)[\d.]+ ?(?:ms|s|sec|seconds?|attempts?|retries)\b|attempt \d+")
_CLOCK = re.compile(r"\d\d:\d\d:\d\d(?:\.\d+)?")
_WORD = re.compile(r"\w+(?:[.,]\d+)*")


def lost_data(healthy: Sequence[Json], answer: Json, afterwards: Json | None = None) -> list[Datum]:
    """What every healthy answer holds and this one lacks.

    `afterwards` came once the API had recovered. A value that is new in it, too, varies anyway.
    """
    first, *others = (dict.fromkeys(_data_in(each)) for each in healthy)
    given = set(_data_in(answer))
    lost = [d for d in first if d not in given and all(d in other for other in others)]
    if afterwards is None:
        return lost
    later = set(_data_in(afterwards))
    varying = {path for path, _ in later - given - first.keys() if path}
    return [datum for datum in lost if datum[0] not in varying or datum in later]


def _data_in(answer: Json) -> Iterator[Datum]:
    yield from _data_in_json(answer.get("structuredContent"))
    for text in texts_of(answer):
        yield from _data_in_text(text)
    for block in answer.get("content", ()):
        if "data" in block or "uri" in block:
            yield (block["type"],), block.get("data") or block["uri"]


def _data_in_text(text: str) -> Iterator[Datum]:
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return _data_in_json(jsontext.parse(text))
    prose = _CLOCK.sub(" ", _TIMING_IN_PROSE.sub(" ", text))
    return (((), word) for word in _WORD.findall(prose))


def _data_in_json(value: object) -> Iterator[Datum]:
    for path, leaf in leaves(value):
        # Parallel requests may fill a list in any order.
        keys = tuple(step for step in path if isinstance(step, str))
        if leaf is None or any(map(_ABOUT_THE_CALL.search, keys[-1:])):
            continue
        if not isinstance(leaf, str):
            yield keys, jsontext.compact(leaf)
        elif " " in leaf or leaf.startswith(("{", "[")):
            yield from (((*keys, *inner), word) for inner, word in _data_in_text(leaf))
        else:
            yield keys, _CLOCK.sub("", leaf)
