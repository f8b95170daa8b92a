"""Readable paths for screens and reports.

The salt is in the file, so whoever has the file can test a guess against a label. Showing the
segments that are easy to guess gives nothing away.
"""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
lazy from urllib.parse import quote

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import STARTUP, Exchange
from mcpeak_recorder.redaction import placeholders
from mcpeak_recorder.redaction.escapes import unescaped
from mcpeak_recorder.redaction.route_words import SMALL_NUMBERS, plural_of, route_words
from mcpeak_recorder.redaction.text import to_bytes, to_text
from mcpeak_recorder.store.models import HttpCall
from mcpeak_recorder.store.reader import Recording

_READ_BYTES = 1 << 16
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+")
_QUOTED = re.compile(r'"([^"]{1,200})"')
_PIECE = re.compile(r"[\w.@:+~-]{1,200}")
_WORD = re.compile(r"[\w-]{1,200}")


class Routes:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._in_clear = lru_cache(maxsize=16)(self._read_interaction)

    def url(self, call: HttpCall | Exchange) -> str:
        """Such as `https://api.test/v1/users/41?full=1`. Other segments keep their label."""
        return self.reveal(_url_of(call), call.interaction)

    def route(self, call: HttpCall | Exchange) -> str:
        """Such as `/v1/users/*`: the same for each user, and under any salt."""
        segments = split_url(_url_of(call)).path.split("/")
        return "/".join(map(self._route_segment, segments)) or "/"

    def reveal(self, text: str, interaction: int = STARTUP) -> str:
        """Put back route words, small numbers, and what the interaction has in clear."""

        def segment(match: re.Match[str]) -> str:
            label = match[0]
            known = self._words.get(label) or self._numbers.get(label)
            return known or self._in_clear(interaction).get(label, label)

        return placeholders.LABEL.sub(segment, text)

    def _route_segment(self, segment: str) -> str:
        if segment.isdigit() or placeholders.in_text(segment):
            return self._words.get(segment, "*")
        return segment

    @cached_property
    def _words(self) -> dict[str, str]:
        """Tools tend to be named after the routes that they call."""
        names = " ".join(str(tool.get("name")) for tool in self._recording.server.tools)
        nouns = [word.lower() for word in _NAME_WORD.findall(names)]
        return self._by_label([*route_words(), *nouns, *map(plural_of, nouns)])

    @cached_property
    def _numbers(self) -> dict[str, str]:
        return self._by_label(map(str, range(SMALL_NUMBERS)))

    def _read_interaction(self, id: int) -> dict[str, str]:
        texts = []
        if id != STARTUP:
            operation = self._recording.interaction(id, results=False).operation
            texts += [to_bytes(operation.name), jsontext.encode(operation.params)]
            texts.append(self._recording.answer_start(id, _READ_BYTES)[0])
        for call in self._recording.http_calls(interaction=id, limit=20):
            exchange = self._recording.exchange(call.id, _READ_BYTES)
            texts += [to_bytes(call.url), exchange.request.body]
            if exchange.response:
                texts.append(exchange.response.body)
        text = to_text(unescaped(b"\n".join(texts)))
        return self._by_label({*_QUOTED.findall(text), *_PIECE.findall(text), *_WORD.findall(text)})

    def _by_label(self, segments: Iterable[str]) -> dict[str, str]:
        salt = self._recording.salt
        return {placeholders.label(salt, to_bytes(each)): _in_path(each) for each in segments}


def _url_of(call: HttpCall | Exchange) -> str:
    return call.request.url if isinstance(call, Exchange) else call.url


def _in_path(segment: str) -> str:
    return segment if segment.isalnum() else quote(to_bytes(segment), safe="@:+")
