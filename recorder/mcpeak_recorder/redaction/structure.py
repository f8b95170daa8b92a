"""Values whose name stands elsewhere: on the container that they are in, or beside them."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.vocabulary import is_carrier

_REACH = 1 << 15
_MAX_BRACES_BACK = 6
_MAX_SIBLINGS = 100
_MAX_SIBLING_DEPTH = 6
_NEAR = 1000

_STRING = rb""" "(?>[^"\\]++|\\.)*+" | '(?>[^'\\\n]++|\\.)*+' """
_TOKEN = lazy(
    rb"""(?sx) [^"'{}\[\]]*+ (?:
        (?P<open>[{\[]) | (?P<close>[}\]]) | (?P<string>%s) (?P<colon>\s*+:)? )"""
    % _STRING
)
_NAMING = rb"(?:name|key|type|kind|label|field|header|purpose|id|variable)"
_NAMING_KEY = lazy(rb"""(?i)%s["']?\s*(?:[:=]\s*["']?|>\s*)\Z""" % _NAMING)
_VALUE_ATTRIBUTE = lazy(rb"""(?i)\s(?:value|content)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_OTHER_ELEMENTS = rb"(?:<[\w:]++>[^<]*+</[\w:]++>\s*+){0,6}?"
_ELEMENT_AFTER = lazy(
    rb"(?i)</[\w:]++>\s*+%s<(?:\w++:)?(?:value|string)>(?:\s*+<\w++>)?([^<]++)" % _OTHER_ELEMENTS
)
_ELEMENT_BEFORE = lazy(
    rb"(?i)<value>(?:\s*+<\w++>)?([^<]++)(?:</\w++>\s*+)?</value>\s*+%s<\w++>\s*+\Z"
    % _OTHER_ELEMENTS
)
_VALUE_LINE = rb"""value: *+(?:"([^"\n]*+)"|'([^'\n]*+)'|([^\s"',}]++))"""
_LINE_AFTER = lazy(rb"""["']?(?:,\s*+| *+\r?\n *+)%s""" % _VALUE_LINE)
_LINE_BEFORE = lazy(rb"""%s(?:,\s*+| *+\r?\n *+)\w++: *+["']?\Z""" % _VALUE_LINE)


class Member(NamedTuple):
    """A string inside a JSON or Python container."""

    keys: tuple[bytes, ...]
    """Those that lead to it from the container. Arrays add none."""
    key_end: int
    start: int
    end: int
    depth: int = 0

    @property
    def name(self) -> str:
        return self.keys[-1].decode(errors="replace") if self.keys else ""


class Container:
    """Reads from an opening bracket to its closing one, or as far as the text makes sense."""

    def __init__(self, data: bytes, start: int, limit: int | None = None) -> None:
        self._data = data
        self._limit = len(data) if limit is None else limit
        self.position = start

    def __iter__(self) -> Iterator[Member]:
        outer: list[tuple[bytes, ...]] = []
        keys: tuple[bytes, ...] = ()
        key_end = -1
        while token := _TOKEN.match(self._data, self.position, self._limit):
            self.position = token.end()
            if token.lastgroup == "open":
                outer.append(keys)
            elif token.lastgroup == "close":
                keys = outer.pop()
                if not outer:
                    return
            elif token.lastgroup == "colon":
                # The innermost keys say enough, and deep nesting then costs no more.
                keys = (*outer[-1][-8:], token["string"][1:-1])
                key_end = token.end("string") - 1
            else:
                yield Member(keys, key_end, token.start("string") + 1, token.end() - 1, len(outer))


def naming_key(data: bytes, name_start: int) -> str:
    """The `name` of `"name": "password"` or `<name>password</name>`, if one stands in front."""
    key = _NAMING_KEY.search(data, max(0, name_start - 24), name_start)
    return key[0].decode().lower() if key else ""


def siblings(data: bytes, position: int) -> list[Member]:
    """The strings of the object that has a member at this position."""
    brace = position
    for _ in range(_MAX_BRACES_BACK):
        if (brace := data.rfind(b"{", max(0, position - _REACH), brace)) < 0:
            break
        container = Container(data, brace, position + _REACH)
        members = list(takewhile(_is_shallow, islice(container, _MAX_SIBLINGS)))
        # A brace inside a string puts the reading out of step, and then no key follows it.
        if container.position > position and members and members[0].keys:
            return members
    return []


def values_beside(data: bytes, name_start: int, name_end: int) -> list[Member]:
    """The value that goes with a name which is itself a value, whichever of them comes first."""
    floor = max(0, name_start - _NEAR)
    tag = data.rfind(b"<", floor, name_start)
    if data.startswith(b"</", name_end):
        match = _ELEMENT_AFTER.match(data, name_end)
        match = match or _ELEMENT_BEFORE.search(data, floor, name_start)
    elif tag > data.rfind(b">", floor, name_start) and b"=" in data[name_start - 3 : name_start]:
        tag_end = data.find(b">", name_end, name_end + _REACH)
        match = _VALUE_ATTRIBUTE.search(data, tag, max(tag_end, name_end))
    else:
        match = _LINE_AFTER.match(data, name_end)
        if not match and (members := siblings(data, name_start)):
            return [each for each in members if _is_own_value(each)]
        match = match or _LINE_BEFORE.search(data, floor, name_start)
    return [Member((), -1, *match.span(match.lastindex or 0))] if match else []


def _is_shallow(member: Member) -> bool:
    return member.depth <= _MAX_SIBLING_DEPTH


def _is_own_value(member: Member) -> bool:
    return all(is_carrier(key.decode(errors="replace")) for key in member.keys)
