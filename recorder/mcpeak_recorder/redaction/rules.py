"""Runs the name, shape and pattern rules over every view of a text."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from ahocorasick_rs import BytesAhoCorasick, Implementation

from mcpeak_recorder.redaction import text, values
from mcpeak_recorder.redaction.choices import ChosenValues
from mcpeak_recorder.redaction.escapes import Layer, unescaped
from mcpeak_recorder.redaction.fields import PART_HEADER, Fields, Syntax
from mcpeak_recorder.redaction.findings import Finding, credential, found
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.shapes import shapes
from mcpeak_recorder.redaction.vocabulary import CARRIERS, Names, weak_triggers

_WINDOW = 1 << 20
_LONGEST_TRIGGER = 256
_WEB_KEY = b'"kty"'
_AFTER_WORD = b"\"'=:<>] "
_HOLDS_VALUE = "|".join([r"[\w-]*(?:value|keys?|auth|tokens)", *sorted(CARRIERS)]).encode()
# Large bodies repeat a member thousands of times, so the usual ones are passed over in one step.
_HARMLESS = lazy(
    rb"""(?x) (?<=[Aa]uth)[a-z]  # author
    | (?<=[Ss]ess)ion(?:_id|Id)?"\s*+:\s*+"[0-9a-f-]{36}"  # a UUID
    | [\w-]{0,40}+ (?:
        \ [a-z]++\ [a-z]  # a word in a sentence
      | "\s*+:\s*+ (?: null | false | \d{1,5}\b
          | "(?:[^"\\]{0,5}+|[A-Za-z]{6,7}+|[A-Z]{2,10}+-\d{1,6}+)"
          # A flat object in which no member carries a value.
          | \{ (?:\s*+"(?!(?i:%s)")[\w-]*+"\s*+:\s*+(?:"[^"\\]*+"|[\w.-]++)\s*+,?)*+ \} ) )"""
    % _HOLDS_VALUE
)


class Rules:
    """One pass for literal triggers says where to look, so most bytes never meet a regex."""

    def __init__(
        self,
        names: Names,
        patterns: Iterable[str] = (),
        chosen: ChosenValues | None = None,
        suite_text: str = "",
    ) -> None:
        self._chosen = chosen
        self._suite_text = text.to_bytes(suite_text)
        self.names = names
        self.ids: set[bytes] = set()
        """Values that are no secret under an everyday name."""
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._echoes: re.Pattern[bytes] | None = None
        self._shapes = shapes()
        starts = [shape.start.lower() for shape in self._shapes]
        triggers = [*starts, PART_HEADER, _WEB_KEY, *names.triggers()]
        self._first_weak = len(triggers)
        triggers += weak_triggers().difference(triggers)
        self._marks = [
            len(each) - len(each.rstrip(_AFTER_WORD).removesuffix(b"%5d")) for each in triggers
        ]
        self._triggers = BytesAhoCorasick(triggers, implementation=Implementation.ContiguousNFA)

    def find(self, layers: list[Layer], syntax: Syntax = "any") -> list[Finding]:
        """Findings at their place in the original text. They may overlap."""
        original = layers[0].data
        findings = self._find_in(original, syntax)
        if findings and text.is_json_like(original):
            findings = [*_within_strings(findings, original)]
        for layer in layers[1:]:
            # Once its escapes are undone, a form's `&` no longer tells where a value ends.
            if fresh := self._find_in(layer.data, "any" if syntax == "form" else syntax):
                fresh = [_placed(finding, layer) for finding in fresh]
                if text.is_json_like(original):
                    fresh = self._judged_as_json(fresh, original)
                findings += _apart_from_names(fresh, findings)
        return [each for each in findings if not self._is_id(each)]

    def find_inside(self, body: bytes, container: str) -> list[Finding]:
        """In a body that stands under a sensitive name as a whole."""
        start = len(body) - len(body.lstrip())
        if body.startswith((b"{", b"["), start):
            findings = Fields(body, self.names, "any").inside(start, container)
        elif values.looks_generated(value := body.strip().strip(b'"')):
            start = body.index(value)
            findings = credential(body, start, start + len(value), container)
        else:
            return []
        # The route's word is part of a hidden path, so no note may name it.
        secrets = (each for each in findings if unescaped(each.value) not in self.ids)
        return [each._replace(name="under a sensitive route") for each in secrets]

    def _is_id(self, finding: Finding) -> bool:
        if finding.rule != "name" or not self.names.is_everyday(finding.name):
            return False
        # Many APIs give things a `key`, which a suite then expects in an answer.
        is_expected = finding.name.lower() == "key" and finding.value in self._suite_text
        return is_expected or (bool(self.ids) and unescaped(finding.value) in self.ids)

    def listen_for(self, secrets: Iterable[bytes]) -> None:
        """Until the next call of this, find these too, where they stand as whole words."""
        words = b"|".join(map(re.escape, secrets))
        self._echoes = re.compile(rb"(?<![\w.])(?:%s)(?!\w|\.\d)" % words) if words else None

    def _find_in(self, data: bytes, syntax: Syntax) -> list[Finding]:
        findings = [*self._match_patterns(data)] if self._patterns else []
        if self._chosen:
            findings += self._chosen.find(data)
        if self._echoes:
            findings += (found(data, *echo.span(), "value") for echo in self._echoes.finditer(data))
        fields = None
        named_until = shaped_until = 0
        for trigger, start, end in self._hits(data):
            if trigger < len(self._shapes):
                if start >= shaped_until and (finding := self._shapes[trigger].at(data, start)):
                    findings.append(finding)
                    shaped_until = finding.end
            elif start >= named_until:
                fields = fields or Fields(data, self.names, syntax)
                named = self._named(fields, trigger, start, end)
                findings += named
                if named and (trigger == len(self._shapes) or _covers(named[0], end, data)):
                    named_until = named[0].end
        return findings

    def _named(self, fields: Fields, trigger: int, start: int, end: int) -> list[Finding]:
        if trigger == len(self._shapes):
            return fields.part(end)
        if trigger == len(self._shapes) + 1:
            return fields.web_key(start)
        return fields.after(end - self._marks[trigger])

    def _judged_as_json(self, findings: list[Finding], original: bytes) -> list[Finding]:
        """Without its escapes a real member's value has no clear end, so the original decides."""
        keys = {each.name_end for each in findings if _has_real_key(each, original)}
        others = (finding for finding in findings if finding.name_end not in keys)
        fields = Fields(original, self.names, "any")
        members = (finding for key in sorted(keys) for finding in fields.after(key))
        return [*_within_strings(others, original), *members]

    def _hits(self, data: bytes) -> Iterator[tuple[int, int, int]]:
        """Each trigger with its start and end. Windows bound the memory that the search takes."""
        first_weak, is_harmless = self._first_weak, _HARMLESS.match
        for at in range(0, len(data), _WINDOW):
            window = data[at : at + _WINDOW + _LONGEST_TRIGGER].lower()
            for trigger, start, end in self._triggers.find_matches_as_indexes(window, True):
                if start < _WINDOW and not (trigger >= first_weak and is_harmless(data, at + end)):
                    yield trigger, at + start, at + end

    def _match_patterns(self, data: bytes) -> Iterator[Finding]:
        """A user's pattern hides its first group, or else all that it matches."""
        decoded = text.to_text(data)
        for pattern in self._patterns:
            characters = offset = 0
            for match in pattern.finditer(decoded):
                start, end = match.span(min(1, pattern.groups))
                if characters <= start < end:
                    offset += len(text.to_bytes(decoded[characters:start]))
                    size = len(text.to_bytes(decoded[start:end]))
                    yield found(data, offset, offset + size, "pattern")
                    characters, offset = end, offset + size


def _covers(finding: Finding, position: int, data: bytes) -> bool:
    """Whether no other name needs looking at between this position and the finding's end."""
    follows_name = 0 <= finding.name_end - position <= 40 and finding.start - finding.name_end < 12
    # A value that runs out of its JSON string must not cover the members after it.
    stays_in_string = ord('"') not in finding.value or not text.is_json_like(data)
    return follows_name and stays_in_string and b"{" not in data[position : finding.start]


def _placed(finding: Finding, layer: Layer) -> Finding:
    start, end = layer.original(finding.start, finding.end)
    name_end = finding.name_end
    if name_end > 0:
        name_end = layer.original(name_end - 1, name_end)[1]
    return finding._replace(start=start, end=end, name_end=name_end)


def _has_real_key(finding: Finding, original: bytes) -> bool:
    return finding.name_end >= 0 and original[finding.name_end] == ord('"')


def _within_strings(findings: Iterable[Finding], original: bytes) -> Iterator[Finding]:
    """What is found inside a JSON string must not run out of it."""
    for finding in findings:
        start, end = finding.start, finding.end
        if not _has_real_key(finding, original):
            end = text.string_end(
                original, start if finding.name_end < 0 else finding.name_end, end
            )
        if end == finding.end:
            yield finding
        elif start < end:
            yield finding._replace(
                end=end, value=original[start:end], followed=[original[start:end]]
            )


def _apart_from_names(fresh: list[Finding], earlier: list[Finding]) -> list[Finding]:
    """A deeper view shows a named value again, but no longer where it ends."""
    if not earlier:
        return fresh
    named = sorted((finding.start, finding.end) for finding in earlier if finding.rule == "name")

    def is_new(finding: Finding) -> bool:
        last = bisect_left(named, (finding.start + 1, 0)) - 1
        return finding.rule != "name" or last < 0 or named[last][1] <= finding.start

    return list(filter(is_new, fresh))
