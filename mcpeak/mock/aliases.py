"""Knowing a live value for the one that an exported definition holds in its place."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mcpeak_recorder.base.canonical import canonical
from mcpeak_recorder.base.jsonpath import leaves
lazy from mcpeak_recorder import LABEL, label

UNIQUE_TEXT = "u[0-9a-f]{9}"
"""What `{{unique}}` stands for in a live run."""

type Pairs = Mapping[str, str]
"""The live text for each recorded one."""


class Aliases:
    """`unique` holds what `{{unique}}` stood for, and names that a suite adds it to."""

    def __init__(self, unique: Sequence[str], salts: Sequence[str], responses: Any) -> None:
        self._drawn = dict.fromkeys(text for text in unique if re.fullmatch(UNIQUE_TEXT, text))
        self._names = [text for text in unique if text not in self._drawn]
        self._salts = [bytes.fromhex(salt) for salt in salts]
        self._labels = set(LABEL.findall(canonical(responses))) if salts else set()

    def readings(self, request: Any, known: Pairs) -> Iterator[Pairs]:
        """Each way to pair the request's values with recorded ones, the likeliest first."""
        texts = [str(leaf) for _, leaf in leaves(request)]
        pairs = {**known, **self._labelled(texts)}
        joined = "\n".join(texts)
        drawn = re.findall(UNIQUE_TEXT, joined)
        for name in self._names if drawn else ():
            if name in joined and (live := re.search(re.escape(name) + UNIQUE_TEXT, joined)):
                pairs[name] = live[0]
        yield pairs
        for live in dict.fromkeys(drawn).keys() - pairs.values():
            # A suite runs its cases in order, and may be run again.
            for is_paired in (False, True):
                free = (text for text in self._drawn if (text in pairs) == is_paired)
                yield from (pairs | {text: live} for text in free)

    def _labelled(self, texts: list[str]) -> Pairs:
        if not self._labels:
            return {}
        pieces = {piece for text in texts for piece in (text, *re.split(r"[\s/?&=#]", text))}
        labelled = {
            label(salt, piece.encode(errors="replace")): piece
            for salt in self._salts
            for piece in pieces
        }
        return {text: piece for text, piece in labelled.items() if text in self._labels}


def as_recorded(value: Any, pairs: Pairs) -> Any:
    return whole_words(value, {live: recorded for recorded, live in pairs.items()})


def whole_words(value: Any, replacements: Mapping[str, str]) -> Any:
    """Replace these texts in every string, but not inside a longer word."""
    spelled = canonical(value)
    present = [text for text in replacements if canonical(text).strip('"') in spelled]
    if not present:
        return value
    pattern = re.compile("|".join(map(_as_pattern, sorted(present, key=len, reverse=True))))

    def replaced(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: item if key == "type" else replaced(item) for key, item in part.items()}
        if isinstance(part, list):
            return [replaced(item) for item in part]
        if isinstance(part, str):
            return pattern.sub(lambda match: replacements[match[0]], part)
        return part

    return replaced(value)


def _as_pattern(text: str) -> str:
    if re.fullmatch(UNIQUE_TEXT, text):
        return text
    # A text may be JSON, where a word can follow the `n` of an escaped line break.
    return rf"(?:(?<![\w-])|(?<=\\n)){re.escape(text)}(?![\w-])"
