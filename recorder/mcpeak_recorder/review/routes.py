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
from mcpeak_recorder.redaction.text import to_bytes, to_text
from mcpeak_recorder.store.models import HttpCall
from mcpeak_recorder.store.reader import Recording

_SMALL_NUMBERS = 10_000
_READ_BYTES = 1 << 16
_NOUNS = """
    access account action activity address admin agent alert alias analytic annotation answer api
    app application approval archive article asset assignee attachment audio audit auth author
    authorization balance base batch billing blob block board book booking bot branch bucket build
    calendar call campaign card cart catalog category certificate change channel charge chat check
    checkout child city client cluster code collaborator collection column comment commit company
    completion component config configuration connection contact container content conversation
    country coupon credential customer dashboard database dataset datasource deal deployment
    detail device diff directory doc document domain download draft drive email embedding emoji
    endpoint entity entry environment error event export feature feed field file filter folder
    follower forecast fork form function gist graph group history hook host image import incident
    index installation instance integration inventory invitation invite invoice issue item job key
    label language lead library link list location log mail map media meeting member membership
    merchant message metric milestone model module monitor movie name namespace network node note
    notification object operation option order org organization owner package page password payment
    payout people permission pet photo pipeline place plan playlist pod point policy post price
    product profile project property pull query question queue quote rate reaction record ref refund
    region release reply repo report repository request reservation resource response result review
    role room route row rule run schedule schema search secret series server service session setting
    sheet site snapshot source space spreadsheet sprint stat state station status storage store
    story stream subscription summary table tag target task team template tenant thread ticket
    todo token tool topic track transaction transfer tree type upload usage user value variable
    vault version video view volume watch webhook wiki workflow workspace zone
"""
_OTHER_WORDS = """
    .well-known access_token add all api-keys api_keys apikeys authorize beta bulk callback cancel
    children close compare confirm convert copy count create current daily data default delete echo
    edit execute fetch find get git graphql health healthz hourly info json jsonrpc latest login
    logout lookup main master mcp me merge meta metadata move new now oauth oauth2 open ping private
    public put query_range raw read readme refresh register remove rest revoke rpc self send set
    start stop sync test today update validate verify weather whoami write xmlrpc
    1.0 1.1 2.0 2.5 3.0 v1.0 v2.0 v1alpha v1alpha1 v1beta v1beta1 v1beta2
"""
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
        nouns = [*_NOUNS.split(), *map(str.lower, _NAME_WORD.findall(names))]
        versions = [f"v{number}" for number in range(100)]
        return self._by_label([*nouns, *map(_plural, nouns), *_OTHER_WORDS.split(), *versions])

    @cached_property
    def _numbers(self) -> dict[str, str]:
        return self._by_label(map(str, range(_SMALL_NUMBERS)))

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


def _plural(noun: str) -> str:
    if noun.endswith(("s", "x", "ch", "sh")):
        return noun + "es"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
