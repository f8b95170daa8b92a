"""The name rule: the value that goes with a sensitive name, in whichever syntax the name stands.

Nothing is parsed whole. Each function looks around one place where such a name ends, so cut-off,
mixed and mislabelled bodies work too, and the bytes around a value stay as they were.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, partial
from typing import Literal, NamedTuple

from mcpeak_recorder.redaction import lines, oauth, structure, values
from mcpeak_recorder.redaction.escapes import unescaped
from mcpeak_recorder.redaction.findings import (
    SCHEME,
    Finding,
    cookies,
    credential,
    is_credential_cookie,
)
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.structure import Container, Member
from mcpeak_recorder.redaction.vocabulary import (
    ALWAYS,
    ALWAYS_IN_SETTING,
    FLAGS,
    UNMARKED,
    Names,
    Sense,
    identifies,
    is_carrier,
    is_password,
    marks,
    words_of,
)

type Syntax = Literal["any", "form", "log", "location"]
"""In a form or a request's URL only `&` ends a value. In a log, `name: value` counts too.
A location is where a redirect leads."""
type Test = Callable[[bytes], bool]
type Span = tuple[int, int]

PART_HEADER = b"content-disposition:"
_MAX_NAME = 120
_REACH = 4096
_SAMPLE_BYTES = 1 << 15
_NAME_BYTES = bytes(c for c in range(256) if c > 127 or chr(c).isalnum() or chr(c) in "_-.:$[]%")
_PRIVATE_JWK_MEMBERS = ("d", "p", "q", "dp", "dq", "qi", "k")

_AFTER_NAME = lazy(
    rb"""(?x) [\w.-]{0,40}+ (?:(?:(?:\[|%5[Bb])\w{0,20}+)?(?:\]|%5[Dd])){0,2}+ (?:
        (?P<member> ["']\s*+:\s*+ )                                     # "secret": x
      | (?P<arrow> ["']?\ *+=>\ *+ (?=["'](?!(?:\w++\ )?[$\#][{A-Za-z_]|\w++\|)) )  # =>
      | (?P<pair> = | \ =\  | (?:\ :|:\ str\ )=\ (?=["']) )             # secret=x, secret := "x"
      | (?P<line> :\ ++ | :(?=["']) )                                   # secret: x
      | (?P<call> \((?=["']) )                                         # setSecret("x")
      | (?P<value> \}?["'\r\n] | </ )                                   # "name": "secret"
      | (?P<element> (?:\s[^<>]{0,500}+)?> )                            # <secret>x
    )"""
)
_SCALAR = lazy(
    rb'"((?>[^"\\\n]++|\\.)*+)(?:"|\\?\Z)'
    rb"|'((?>[^'\\\n]++|\\.)*+)'"
    rb"|(-?[0-9][0-9.eE+-]*+)"
)
_NEXT_ITEM = lazy(rb"""\s*+,\s*+["']([^"'\n]++)["'](?!\s*+:)""")
_NAME_LIKE = lazy(rb"[A-Za-z]{1,15}+(?:[-_.][A-Za-z]{1,15}+)*+[-_]?[0-9]{0,3}+")
_NUMBERS = lazy(rb"\[[\s0-9,]++\]")
_DIGITS = lazy(rb"[0-9]{4,}")
_FORM_VALUE = lazy(rb"[^&\r\n]*+")
_QUERY_VALUE = lazy(
    rb"(?>[^\x00- \"'()<>&#\\`]++|['()](?=\w)"
    rb"|\\++(?:/|u(?!00(?:[01].|2[0267]|3[CEce]))[0-9A-Fa-f]{4}))*+"
)
_CONNECTION_VALUE = lazy(rb"""\{[^{}\n]{1,999}+\}|[^;"'\s<\\]{1,999}+(?!\ *+\w)""")
_HEADER_VALUE = lazy(rb'(?>[^\r\n"\\]++|(?<==)"[^"\r\n]*+")*+')
_LOOSE_VALUE = lazy(
    rb"[\"']?((?:(?i:bearer|basic|token|bot|apikey|key|ssws) )?"
    rb"[^\x00- \"'<>&;,(){}\\`\x7f-\xff]++)(?!\()"
)
_MARKED = lazy(rb"[\"']|(?i:bearer|basic) ")
_URL_BREAK = lazy(rb"[\s\"<>]")
_TEXT = lazy(
    rb"\s*+(?:(?i:<value>|<string>)([^<]++)</\w++>\s*+"
    rb"|<!\[CDATA\[((?>[^\]<]++|\](?!\]>)|<(?!!\[CDATA))*+)\]\]>\s*+|([^<]*+))</"
)
_PART = lazy(
    rb'[^\r\n]{0,100}?\bname="?([^";\r\n]{1,120}+)[^\r\n]{0,999}+\r?\n'
    rb"(?>[^\r\n]{1,999}+\r?\n){0,8}+\r?\n"
)


class _Name(NamedTuple):
    text: str
    sense: Sense
    start: int
    end: int
    value_start: int


class Fields:
    """Finds named secrets in one text, from its start to its end."""

    def __init__(self, data: bytes, names: Names, syntax: Syntax) -> None:
        self._data = data
        self._names = names
        self._syntax = syntax
        self._last_name_end = -1
        self._cookies_until = self._long_value_until = 0
        self._read_until = {False: 0, True: 0}
        """How far containers have been read: those with everyday names, and the others."""

    def after(self, position: int) -> list[Finding]:
        """`position` is the end of a word that may be part of a sensitive name."""
        data = self._data
        link = _AFTER_NAME.match(data, position)
        if not link or not (kind := link.lastgroup):
            return []
        if (end := link.start(kind)) == self._last_name_end:
            return []
        self._last_name_end = end
        end += data.startswith(b"}", end)
        start = self._name_start(end, is_quoted=data[end] in b"\"'")
        text = _decoded(data[start:end])
        name = _Name(text, self._names.sense(text), start, end, link.end())
        if kind == "value":
            return self._beside(name)
        if kind == "member" and data.startswith((b"true", b"True"), name.value_start):
            return self._flagged(name)
        if name.sense is Sense.NONE and text in oauth.NAMES:
            return self._oauth_code(kind, name)
        return [] if name.sense in UNMARKED else self._named(kind, name)

    def part(self, position: int) -> list[Finding]:
        """`position` is the end of the name of a multipart part's Content-Disposition header."""
        data = self._data
        if not (head := _PART.match(data, position)):
            return []
        name = head[1].decode(errors="replace")
        is_code = name in oauth.NAMES and oauth.is_in_token_request(data, position, b"")
        sense = Sense.CERTAIN if is_code else self._names.sense(name)
        if sense in UNMARKED:
            return []
        above = data[max(0, position - 500) : position].splitlines()
        boundary = next((line for line in reversed(above) if line.startswith(b"--")), b"--")
        end = data.find(b"\n" + boundary, head.end() - 1)
        end = len(data) if end < 0 else max(head.end(), end - (data[end - 1 : end] == b"\r"))
        return self._judged([(head.end(), end)], name, -1, partial(marks, sense))

    def web_key(self, position: int) -> list[Finding]:
        """`position` is at the `kty` of a JSON Web Key, whose secrets have no real names."""
        members = structure.siblings(self._data, position)
        private = [member for member in members if member.name in _PRIVATE_JWK_MEMBERS]
        return self._judged_members(private, "JSON Web Key", values.looks_generated)

    def inside(self, start: int, name: str, name_end: int = -1) -> list[Finding]:
        """The secrets of a container with a sensitive name. Ids and other facts are none."""
        sense = self._names.sense(name)
        holds_secrets = sense in ALWAYS or "".join(words_of(name)[-1:]).startswith("cred")
        if start < self._read_until[holds_secrets]:
            return []
        findings: list[Finding] = []
        container = Container(self._data, start)
        for member in container:
            # The items of a list are alike, so a long one with no secret so far has none.
            if not (findings or holds_secrets) and member.start - start > _SAMPLE_BYTES:
                break
            if test := self._test_inside(member, sense, holds_secrets):
                key_end = member.key_end if member.keys else name_end
                findings += self._judged([(member.start, member.end)], name, key_end, test)
        self._read_until[holds_secrets] = container.position
        return findings

    def _test_inside(self, member: Member, sense: Sense, holds_secrets: bool) -> Test | None:
        if not member.keys or sense is Sense.CHOSEN:
            return partial(marks, sense)
        name = member.name
        own = self._names.sense(name)
        if own is Sense.KEPT:
            return None
        if is_carrier(name):
            return partial(
                _marks_from_afar,
                sense if holds_secrets or len(member.keys) == 1 else Sense.POSSIBLE,
            )
        if own is Sense.KEY and sense not in (Sense.POSSIBLE, Sense.SESSION):
            return values.looks_generated
        is_explained = identifies(name) or (own is Sense.NONE and _mentions_key(name))
        return values.looks_generated if holds_secrets and not is_explained else None

    def _named(self, kind: str, name: _Name) -> list[Finding]:
        data, start = self._data, name.value_start
        if kind == "member" and data.startswith((b"{", b"["), start):
            if name.sense in ALWAYS and (numbers := _NUMBERS.match(data, start)):
                spans = (each.span() for each in _DIGITS.finditer(data, *numbers.span()))
                return self._judged(spans, name.text, name.end, bool)
            return [] if name.sense is Sense.SIGNATURE else self.inside(start, name.text, name.end)
        if kind == "line" and name.text.lower() in ("cookie", "set-cookie"):
            return self._cookie_line(name)
        if kind == "line" and name.text == "PASS":
            return []  # A test runner's verdict.
        is_tight_pair = kind == "pair" and start == name.end + 1
        is_setting = is_tight_pair and (name.text.isupper() or self._is_in_url(name.start))
        test: Test = partial(marks, name.sense, in_setting=is_setting)
        if not is_setting and name.text.lower().replace("_", "") in ("key", "primarykey"):
            test = partial(marks, Sense.SESSION)
        if kind == "arrow" or (is_setting and name.sense is Sense.EVERYDAY):
            test = values.could_be_token
        return self._judged(self._spans(kind, name), name.text, name.end, test)

    def _beside(self, name: _Name) -> list[Finding]:
        """The name is itself a value: `{"name": "password", "value": …}`, `["Cookie", …]`."""
        is_flag = name.text.lower() in FLAGS
        if name.sense in UNMARKED and not is_flag:
            return []
        if key := structure.naming_key(self._data, name.start):
            members = structure.values_beside(self._data, name.start, name.end)
            test: Test = partial(_marks_from_afar, name.sense)
            if key.startswith("type") and is_flag:
                test = bool
            elif key.startswith(("type", "kind")) and name.sense not in ALWAYS:
                test = values.looks_generated
            return self._judged_members(members, name.text, test)
        if name.sense in ALWAYS and name.text.isupper():
            members = structure.values_beside(self._data, name.start, name.end)
            if findings := self._judged_members(members, name.text, values.looks_generated):
                return findings
        return [] if name.sense in UNMARKED else self._next_item(name)

    def _next_item(self, name: _Name) -> list[Finding]:
        """Headers and command lines come as lists, but so do the names of required fields."""
        if not (item := _NEXT_ITEM.match(self._data, name.value_start)):
            return []
        is_sure = name.sense in ALWAYS_IN_SETTING and values.has_digit(item[1])
        test = values.could_be_token if is_sure else values.looks_generated
        if name.sense in ALWAYS and SCHEME.match(item[1]):
            test = values.could_be_password
        elif " " in name.text or _NAME_LIKE.fullmatch(item[1]):
            return []
        return self._judged([item.span(1)], name.text, -1, test)

    def _flagged(self, name: _Name) -> list[Finding]:
        """As in `{"value": …, "sensitive": true}`."""
        if "".join(words_of(name.text)) not in FLAGS or name.sense is Sense.KEPT:
            return []
        if self._data.find(b"alue", max(0, name.start - _REACH), name.end + _REACH) < 0:
            return []
        members = structure.siblings(self._data, name.start)
        own = [member for member in members if [*map(bytes.lower, member.keys)] == [b"value"]]
        return self._judged_members(own, name.text, values.could_be_password)

    def _cookie_line(self, name: _Name) -> list[Finding]:
        """A header that stands in a body or a log."""
        if name.start < self._cookies_until:
            return []
        line = _HEADER_VALUE.match(self._data, name.value_start)
        assert line
        self._cookies_until = line.end()
        spans = [
            (line.start() + cookie.start, line.start() + cookie.end)
            for cookie in cookies(name.text, line[0])
            if " " not in cookie.name and is_credential_cookie(self._names, cookie)
        ]
        return self._judged(spans, name.text, name.end, values.could_be_password)

    def _oauth_code(self, kind: str, name: _Name) -> list[Finding]:
        data, start, is_location = self._data, name.value_start, self._syntax == "location"
        is_in_url = kind == "pair" and self._is_in_url(name.start)
        if not (is_in_url or self._mentions_oauth):
            return []

        def is_code(value: bytes) -> bool:
            if self._mentions_oauth and oauth.is_in_token_request(data, start, value):
                return True
            return is_in_url and oauth.is_in_redirect(data, start, value, is_location=is_location)

        return self._judged(self._spans(kind, name), name.text, name.end, is_code)

    @cached_property
    def _mentions_oauth(self) -> bool:
        return oauth.is_mentioned(self._data)

    def _judged(self, spans: Iterable[Span], name: str, name_end: int, test: Test) -> list[Finding]:
        findings = []
        for start, end in spans:
            scheme = SCHEME.match(self._data, start, end)
            if test(unescaped(self._data[scheme.end() if scheme else start : end])):
                findings += credential(self._data, start, end, name, name_end)
        return findings

    def _judged_members(self, members: Iterable[Member], name: str, test: Test) -> list[Finding]:
        return [
            finding
            for each in members
            for finding in self._judged([(each.start, each.end)], name, each.key_end, test)
        ]

    def _name_start(self, end: int, *, is_quoted: bool) -> int:
        floor = max(0, end - _MAX_NAME)
        if is_quoted:
            quote = self._data.rfind(self._data[end], floor, end)
            return max(floor, quote + 1)
        start = floor + len(self._data[floor:end].rstrip(_NAME_BYTES))
        return start + self._data.startswith(b"\\n", max(0, start - 1), end)

    def _is_in_url(self, position: int) -> bool:
        query = self._data.rfind(b"?", max(0, position - _REACH), position)
        return query >= 0 and not _URL_BREAK.search(self._data, query, position)

    def _spans(self, kind: str, name: _Name) -> Iterable[Span]:
        data, start = self._data, name.value_start
        before = data[max(0, name.start - 1) : name.start]
        if kind in ("member", "arrow"):
            scalar = _SCALAR.match(data, start)
            is_count = scalar and scalar[3] and name.sense not in ALWAYS and name.text != "token"
            return [scalar.span(scalar.lastindex or 0)] if scalar and not is_count else ()
        if kind == "call":
            return self._loose(start, only_generated=True)
        if kind == "element":
            return self._element(name) if before == b"<" else ()
        # At the start of a text, `token=a&b=c` is a form and not a line.
        starts_pair = before in b'?&"' and data[start - 1] == ord("=")
        is_form = starts_pair and (self._syntax == "form" or not name.text.isupper())
        if not is_form and (setting := lines.setting_value(data, name.text, name.start, start)):
            # Remarks may follow the secret, so the first of several words is followed alone too.
            has_words = data.find(b" ", *setting) >= 0
            return [*self._loose(start), setting] if has_words else [setting]
        if kind == "pair":
            return self._pair(before, name)
        is_marked = is_password(name.text) or _MARKED.match(data, start)
        return self._loose(start, only_generated=not is_marked and self._syntax != "log")

    def _element(self, name: _Name) -> Iterator[Span]:
        tag = self._data[name.start : name.end]
        text = _TEXT.match(self._data, name.value_start)
        if text and self._data.startswith(tag, text.end()):
            group = text.lastindex or 0
            yield text.start(group), text.start(group) + len(text[group].rstrip())

    def _pair(self, before: bytes, name: _Name) -> Iterator[Span]:
        data, start = self._data, name.value_start
        limit = len(data) if name.sense in ALWAYS else self._limit(start)
        is_quoted = data[start : start + 1] in (b'"', b"'")
        is_tight = data[start - 1] == ord("=")
        if self._syntax == "form" and before in b"?&":
            if value := _FORM_VALUE.match(data, start, limit):
                yield value.span()
        elif is_quoted and self._is_in_tag(name.start) and (value := _SCALAR.match(data, start)):
            yield value.span(value.lastindex or 0)
        elif is_tight and not is_quoted and before in b'?&#"':
            if value := _QUERY_VALUE.match(data, start, limit):
                yield start, start + len(value[0].rstrip(b".,;:]"))
        elif is_tight and before == b";" and (value := _CONNECTION_VALUE.match(data, start)):
            if not values.is_stock_word(value[0]):
                yield value.span()
        else:
            yield from self._loose(start, only_generated=not (is_tight or is_quoted))

    def _limit(self, start: int) -> int:
        """A value that may be turned down ends at the next `?`, or it would be read many times."""
        end = start + values.MAX_FOLLOWED_BYTES + 1
        mark = self._data.find(b"?", start, end)
        return end if mark < 0 else mark

    def _is_in_tag(self, position: int) -> bool:
        floor = max(0, position - 1000)
        tag = self._data.rfind(b"<", floor, position)
        return tag > self._data.rfind(b">", floor, position) and chr(self._data[tag + 1]).isalpha()

    def _loose(self, start: int, *, only_generated: bool = False) -> Iterator[Span]:
        """Prose and source code put other things than secrets after such names."""
        if start < self._long_value_until:
            return
        if match := _LOOSE_VALUE.match(self._data, start, start + values.MAX_FOLLOWED_BYTES):
            value = match[1].rstrip(b".:")
            word = value.split(b" ")[-1]
            is_likely = values.has_digit(word) and values.could_be_credential(word)
            if (is_likely and not only_generated) or values.looks_generated(word):
                yield match.start(1), match.start(1) + len(value)
            elif len(value) > _REACH:
                # Each name inside it would have it read again.
                self._long_value_until = match.end() - _MAX_NAME


@lru_cache(maxsize=4096)
def _decoded(name: bytes) -> str:
    return unescaped(name).decode(errors="replace")


@lru_cache(maxsize=4096)
def _mentions_key(name: str) -> bool:
    """Such a name has been judged already: `public_key` and `next_token` are no secrets."""
    return not {"key", "token"}.isdisjoint(words_of(name))


def _marks_from_afar(sense: Sense, value: bytes) -> bool:
    """A name that is not the value's own is weaker evidence."""
    if sense in (Sense.CERTAIN, Sense.ABBREVIATED):
        return values.could_be_password(value)
    if sense in (Sense.KEY, Sense.SIGNATURE):
        return values.looks_generated(value)
    return marks(sense, value)
