"""Rule 2: the value that follows a sensitive name, in whichever syntax the name stands.

Nothing is parsed whole. Each function looks around one place where such a name ends, so cut-off,
mixed and mislabelled bodies work too, and the bytes around a value stay as they were.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from mcpeak_recorder.redaction import lines, oauth, values
from mcpeak_recorder.redaction.escapes import unescaped
from mcpeak_recorder.redaction.findings import Finding, credential
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.vocabulary import CERTAIN, Names, Sense

Syntax = Literal["any", "form", "log", "location"]
"""In a form or a request's URL only `&` ends a value. In a log, `name: value` counts too.
A location is where a redirect leads."""
Span = tuple[int, int]

PART_HEADER = b"content-disposition:"
_MAX_NAME = 120
_MAX_URL = 4096
_NAME_BYTES = bytes(c for c in range(256) if c > 127 or chr(c).isalnum() or chr(c) in "_-.:$[]%")

_AFTER_NAME = lazy(
    rb"[sS]?(?:_?[0-9]{1,2})?(?:(?:(?:\[|%5[Bb])[0-9]*+)?(?:\]|%5[Dd])){0,2}"
    # As in {"secret": {"value": …}}, {"name": "secret", "value": …} and <input name value>.
    rb"(?:(?P<beside>[\"']\s*+(?::\s*+\{|,)?\s*+[\"']?(?:[Vv]alue|content)[\"']?\s*+[:=]\s*+)"
    rb"|(?P<member>[\"']\s*+:\s*+)|(?P<pair>=| = |(?: :|: str )= (?=[\"']))"
    # PHP's and Ruby's arrow, unless a variable or a Laravel rule follows.
    rb"|(?P<arrow>[\"']? *+=> *+(?=[\"'](?!(?:\w++ )?[$#][{A-Za-z_]|\w++\|)))"
    rb"|(?P<line>: ++|:(?=[\"']))"
    rb"|(?P<element>(?:\s[^<>]{0,500}+)?>))"
)
_SCALAR = lazy(
    rb'"((?>[^"\\\n]++|\\.)*+)(?:"|\\?\Z)'
    rb"|'((?>[^'\\\n]++|\\.)*+)'"
    rb"|(-?[0-9][0-9.eE+-]*+)|null|true|false"
)
_ARRAY_GAP = lazy(rb"[\s,\[\]]*+")
_TICKER = lazy(rb"""token["']\s*+:\s*+["'][A-Z]{2,5}["']""")
_LOGPROB = lazy(rb"(?i)[\"']logprob\w*+[\"']\s*+:")
_FORM_VALUE = lazy(rb"[^&\r\n]*+")
_QUERY_VALUE = lazy(
    rb"(?>[^\x00- \"'()<>&#\\`]++|['()](?=\w)"
    rb"|\\++(?:/|u(?!00(?:[01].|2[0267]|3[CEce]))[0-9A-Fa-f]{4}))*+"
)
_LOOSE_VALUE = lazy(
    rb"[\"']?((?:(?i:bearer|basic|token) )?[^\x00- \"'<>&;,(){}\\`\x7f-\xff]++)(?!\()"
)
_NAME_KEY = lazy(rb"(?i)(?:name|key)[\"']?\s*[:=]\s*[\"']\Z")
_MARKED = lazy(rb"[\"']|(?i:bearer|basic) ")
_URL_BREAK = lazy(rb"[\s\"<>]")
_TEXT = lazy(rb"\s*+(?:<!\[CDATA\[((?>[^\]<]++|\](?!\]>)|<(?!!\[CDATA))*+)\]\]>\s*+|([^<]*+))</")
_PART = lazy(
    rb'[^\r\n]{0,100}?\bname="?([^";\r\n]{1,120}+)[^\r\n]{0,999}+\r?\n'
    rb"(?>[^\r\n]{1,999}+\r?\n){0,8}+\r?\n"
)


class Fields:
    """Finds named secrets in one text."""

    def __init__(self, data: bytes, names: Names, syntax: Syntax) -> None:
        self._data = data
        self._names = names
        self._syntax = syntax

    def after(self, position: int) -> list[Finding]:
        """`position` is the end of a word that may be the last of a sensitive name."""
        link = _AFTER_NAME.match(self._data, position - (self._data[position - 1] in b'="'))
        if not link or not link.lastgroup:
            return []
        kind, name_end = link.lastgroup, link.start(link.lastgroup)
        name_start = self._name_start(name_end, quoted=kind in ("member", "beside"))
        name = unescaped(self._data[name_start:name_end]).decode(errors="replace")
        sense = self._names.sense(name)
        if sense is Sense.NEVER and name in oauth.NAMES:
            return self._oauth_code(kind, name, name_start, link.end())
        if sense in (Sense.NEVER, Sense.KEPT):
            return []
        is_in_url = sense is Sense.IN_URL and kind == "pair" and self._is_in_url(name_start)
        if is_in_url or sense not in (Sense.IN_URL, Sense.IN_SETTING):
            spans = self._spans(kind, name, name_start, link.end(), sense)
        else:
            spans = self._variable(name, name_start, link.end()) if link["pair"] == b"=" else ()
        findings: list[Finding] = []
        for start, end in spans:
            findings += credential(self._data, start, end, name, name_end)
        if sense in CERTAIN and kind not in ("beside", "arrow"):
            return findings
        return [each for each in findings if values.could_be_credential(unescaped(each.value))]

    def part(self, position: int) -> list[Finding]:
        """`position` is the end of the name of a multipart part's Content-Disposition header."""
        data = self._data
        if not (head := _PART.match(data, position)):
            return []
        name = head[1].decode(errors="replace")
        is_code = name in oauth.NAMES and oauth.is_in_token_request(data, position, b"")
        if not is_code and self._names.sense(name) not in CERTAIN:
            return []
        above = data[max(0, position - 500) : position].splitlines()
        boundary = next((line for line in reversed(above) if line.startswith(b"--")), b"--")
        end = data.find(b"\n" + boundary, head.end() - 1)
        end = len(data) if end < 0 else max(head.end(), end - (data[end - 1 : end] == b"\r"))
        return credential(data, head.end(), end, name)

    def _oauth_code(self, kind: str, name: str, name_start: int, start: int) -> list[Finding]:
        data, is_location = self._data, self._syntax == "location"
        is_in_url = kind == "pair" and self._is_in_url(name_start)
        if not (is_in_url or self._mentions_oauth):
            return []
        return [
            finding
            for span in self._spans(kind, name, name_start, start, Sense.DOUBTFUL)
            for finding in credential(data, *span, name, name_start + len(name))
            if (self._mentions_oauth and oauth.is_in_token_request(data, start, finding.value))
            or (
                is_in_url
                and oauth.is_in_redirect(data, start, finding.value, is_location=is_location)
            )
        ]

    @cached_property
    def _mentions_oauth(self) -> bool:
        return oauth.is_mentioned(self._data)

    def _name_start(self, end: int, *, quoted: bool) -> int:
        floor = max(0, end - _MAX_NAME)
        if quoted:
            quote = self._data.rfind(self._data[end], floor, end)
            return max(floor, quote + 1)
        start = floor + len(self._data[floor:end].rstrip(_NAME_BYTES))
        return start + self._data.startswith(b"\\n", max(0, start - 1), end)

    def _is_in_url(self, position: int) -> bool:
        query = self._data.rfind(b"?", max(0, position - _MAX_URL), position)
        return query >= 0 and not _URL_BREAK.search(self._data, query, position)

    def _spans(
        self, kind: str, name: str, name_start: int, start: int, sense: Sense
    ) -> Iterable[Span]:
        before = self._data[max(0, name_start - 1) : name_start]
        if kind == "member":
            return self._member(name_start, start, is_token=sense is Sense.TOKEN)
        if kind == "beside":
            return self._quoted(start) if self._names_a_value(name_start, start) else ()
        if kind == "arrow":
            return self._quoted(start)
        if kind == "element":
            return self._element(name_start, start) if before == b"<" else ()
        # At the start of a text, `token=a&b=c` is a form and not a line.
        starts_pair = before in b'?&"' and self._data[start - 1] == ord("=")
        is_form = starts_pair and (self._syntax == "form" or not name.isupper())
        if not is_form and (setting := lines.setting_value(self._data, name, name_start, start)):
            # Remarks may follow the secret, so the first of several words is chased on its own too.
            has_words = self._data.find(b" ", *setting) >= 0
            return [*self._loose(start), setting] if has_words else [setting]
        if kind == "pair":
            return self._pair(before, name_start, start, sense)
        is_marked = lines.is_password(name) or _MARKED.match(self._data, start)
        return self._loose(start) if is_marked or self._syntax == "log" else ()

    def _variable(self, name: str, name_start: int, start: int) -> Iterator[Span]:
        """A line of an .env file counts as the variable that it sets."""
        if name.isupper() and (span := lines.setting_value(self._data, name, name_start, start)):
            yield span

    def _names_a_value(self, name_start: int, start: int) -> bool:
        """Not so in a model's stream of `{"type": "token", "content": …}`."""
        is_nested = b"{" in self._data[name_start:start]
        return is_nested or bool(_NAME_KEY.search(self._data, max(0, name_start - 20), name_start))

    def _quoted(self, start: int) -> Iterator[Span]:
        if (value := _SCALAR.match(self._data, start)) and value.lastindex in (1, 2):
            yield value.span(value.lastindex)

    def _element(self, name_start: int, start: int) -> Iterator[Span]:
        name = self._data[name_start:start].split()[0].rstrip(b">")
        if (text := _TEXT.match(self._data, start)) and self._data.startswith(name, text.end()):
            group = text.lastindex or 0
            yield text.start(group), text.start(group) + len(text[group].rstrip())

    def _member(self, name_start: int, position: int, *, is_token: bool) -> Iterator[Span]:
        """A scalar, or those of an array. An object's members answer for themselves."""
        data, depth = self._data, 0
        while True:
            gap = _ARRAY_GAP.match(data, position)
            assert gap
            for bracket in gap[0]:
                depth += (bracket == ord("[")) - (bracket == ord("]"))
                if depth <= 0:
                    return
            if not (scalar := _SCALAR.match(data, gap.end())):
                return
            position, group = scalar.end(), scalar.lastindex
            if group and not (is_token and self._is_other_token(name_start, scalar)):
                yield scalar.span(group)
            if not depth:
                return

    @cached_property
    def _mentions_logprob(self) -> bool:
        return b"logprob" in self._data.lower()

    def _is_other_token(self, start: int, scalar: re.Match[bytes]) -> bool:
        """A count, a coin's ticker, or a piece of a language model's text."""
        if scalar[3] and not (len(scalar[3]) >= 6 and scalar[3].isdigit()):
            return True
        end = scalar.end()
        if _TICKER.fullmatch(self._data, start, end):
            return True
        if not self._mentions_logprob:
            return False
        earlier = self._data[max(0, start - 300) : start].rpartition(b"{")[2].rpartition(b"}")[2]
        later = self._data[end : end + 300].partition(b"{")[0].partition(b"}")[0]
        return bool(_LOGPROB.search(earlier + later))

    def _pair(self, before: bytes, name_start: int, start: int, sense: Sense) -> Iterator[Span]:
        data, limit = self._data, self._limit(start, sense)
        is_quoted = data[start : start + 1] in (b'"', b"'")
        is_tight = data[start - 1 : start] == b"="
        if (
            self._syntax == "form"
            and before in b"?&"
            and (value := _FORM_VALUE.match(data, start, limit))
        ):
            yield value.span()
        elif is_quoted and self._is_in_tag(name_start) and (quoted := [*self._quoted(start)]):
            yield from quoted
        elif is_tight and not is_quoted and before in b'?&#"':
            if value := _QUERY_VALUE.match(data, start, limit):
                yield start, start + len(value[0].rstrip(b".,;:]"))
        elif is_tight or is_quoted:
            yield from self._loose(start)

    def _limit(self, start: int, sense: Sense) -> int:
        """A value that may be turned down ends at the next `?`, or it would be read many times."""
        if sense in CERTAIN:
            return len(self._data)
        end = start + values.MAX_CHASED_BYTES + 1
        mark = self._data.find(b"?", start, end)
        return end if mark < 0 else mark

    def _is_in_tag(self, position: int) -> bool:
        floor = max(0, position - 1000)
        tag = self._data.rfind(b"<", floor, position)
        return tag > self._data.rfind(b">", floor, position) and chr(self._data[tag + 1]).isalpha()

    def _loose(self, start: int) -> Iterator[Span]:
        """Prose and source code put other things than secrets after such names."""
        if match := _LOOSE_VALUE.match(self._data, start, start + values.MAX_CHASED_BYTES):
            value = match[1].rstrip(b".:")
            if values.has_digit(value) and values.could_be_credential(value.split(b" ")[-1]):
                yield match.start(1), match.start(1) + len(value)
