"""The value rule: numbers the secrets, and removes those seen once from everywhere else."""

from binascii import b2a_base64
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from mcpeak_recorder.redaction import placeholders, values
from mcpeak_recorder.redaction.escapes import MAX_LAYERS, Layer, layers, unescaped
from mcpeak_recorder.redaction.findings import Finding
from mcpeak_recorder.redaction.patterns import lazy
from mcpeak_recorder.redaction.spellings import Spellings
from mcpeak_recorder.redaction.text import is_json, string_end

Parts = list[tuple[int, int, bytes]]
"""Start, end and placeholder of each piece to replace, when not all of a text is secret."""

_MAX_UNFOLLOWED = 20_000
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_PLAIN = lazy(rb"[\w./=-]*+")
_JWT = lazy(rb"eyJ[\w-]+\.[\w-]*\.[\w-]*")
_NUMBER = lazy(rb"-?[0-9][0-9.eE+-]*")
_NUMBER_GOES_ON = lazy(rb"[0-9]|\.[0-9]")
_BASE64_END = lazy(rb"[A-Za-z0-9]?+(?>=|%3[Dd]){0,2}+(?![A-Za-z0-9+/])")


class Edit(NamedTuple):
    start: int
    end: int
    rule: str
    name: str
    placeholder: bytes


class Secrets:
    def __init__(self) -> None:
        self.numbered = 0
        self.reserved = 0
        """The number for the next new secret, when a recording has one for it."""
        self.generation = 0
        """Grows whenever a text that was clean before may no longer be."""
        self.on_follow: Callable[[bytes, bytes], None] = lambda value, placeholder: None
        # A placeholder, or one with the offset of a base64 spelling, or parts.
        self._index: Spellings[bytes | tuple[int, bytes] | Parts] = Spellings()
        self._overlooked: bytes | None = None
        self._unfollowed: dict[int, bytes] = {}

    def placeholder(self, value: bytes) -> bytes:
        """The same for each spelling of a value, and never that of another value."""
        if known := self.known(value):
            return known
        plain = unescaped(value).strip()
        if known := self.known(plain) or self._unfollowed.get(hash(plain)):
            return known
        if len(self._unfollowed) >= _MAX_UNFOLLOWED:
            self._unfollowed.clear()
        number, self.reserved = self.reserved or self.numbered + 1, 0
        self.numbered = max(self.numbered, number)
        fresh = placeholders.placeholder(number, jwt=bool(_JWT.fullmatch(plain)))
        self._unfollowed[hash(plain)] = fresh
        return fresh

    def known(self, value: bytes) -> bytes | None:
        entry = self._index.get(value)
        return entry if isinstance(entry, bytes) else None

    def learn(self, value: bytes) -> None:
        """Follow a value, if it is distinctive enough."""
        value = value.strip()
        if self._index.get(value) is None and values.is_distinctive(plain := unescaped(value)):
            placeholder = self.placeholder(value)
            self.follow(value, placeholder)
            self.on_follow(plain, placeholder)

    def follow(self, value: bytes, placeholder: bytes) -> None:
        """Follow any value. Percent, JSON and XML escapes need no entry: searches undo them."""
        self.generation += 1
        add = self._index.add
        for form in _forms(value):
            for offset in range(3):
                if len(core := _base64_core(form, offset)) >= 8 and not self.known(core):
                    add(core, (offset, placeholder))
                    if not core.isalnum():
                        add(core.translate(_URL_SAFE), (offset, placeholder))
            for spelling in _spellings(form):
                add(spelling, placeholder)

    def follow_parts(self, whole: bytes, parts: Parts) -> None:
        """Wherever `whole` stands, replace these spans of it with their placeholders."""
        if self._index.get(whole) is None:
            self.generation += 1
            self._index.add(whole, parts)

    @contextmanager
    def overlooking(self, whole: bytes) -> Iterator[None]:
        """For a while, see the parts of a secret that is followed as a whole."""
        earlier, self._overlooked = self._overlooked, self.known(whole)
        try:
            yield
        finally:
            self._overlooked = earlier

    def take_new_spellings(self) -> list[bytes]:
        """Those since the last call. They are kept only from the first call on."""
        added, self._index.added = self._index.added, []
        return added or []

    def may_be_in(self, data: bytes) -> bool:
        """For texts that were joined, and perhaps escaped once more. Zero bytes may be UTF-16."""
        if 0 in data or len(views := layers(data)) == MAX_LAYERS:
            return True
        return any(True for view in views for _ in self._index.find(view.data))

    def scrub(self, data: bytes) -> bytes:
        return splice(data, self.edits(layers(data)))

    def edits(self, views: list[Layer], findings: Iterable[Finding] = ()) -> list[Edit]:
        """What to replace, in order and without overlaps: the findings, and each known value."""
        data = views[0].data
        edits: list[Edit] = []
        for finding in _outside_placeholders(findings, data):
            for value in finding.followed:
                self.learn(value)
            placeholder = self.placeholder(finding.value)
            edits.append(Edit(finding.start, finding.end, finding.rule, finding.name, placeholder))
        found = {(edit.start, edit.end) for edit in edits}
        copies = [
            Edit(*span, "value", "", placeholder)
            for view in (views if self.generation else ())
            for start, end, placeholder in self._copies(view.data)
            if (span := view.original(start, end)) not in found
        ]
        if copies:
            edits += _keeping_json(copies, data)
        return _resolve(edits, data) if edits else edits

    def _copies(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        for start, end, entry in self._index.find(data):
            if isinstance(entry, list):
                yield from ((start + left, start + right, label) for left, right, label in entry)
            elif isinstance(entry, tuple):
                yield _in_base64(data, start, end, *entry)
            elif entry != self._overlooked and not _is_part_of_number(data, start, end):
                yield start, end, entry


def splice(data: bytes, edits: list[Edit]) -> bytes:
    if not edits:
        return data
    pieces: list[bytes | memoryview] = []
    view, position = memoryview(data), 0
    for start, end, _, _, placeholder in edits:
        pieces += view[position:start], placeholder
        position = end
    return b"".join([*pieces, view[position:]])


def _keeping_json(copies: list[Edit], data: bytes) -> list[Edit]:
    """Valid JSON escapes a secret's quotes, so a copy across a real one is a document or chance."""
    crossing = {copy for copy in copies if string_end(data, copy.start, copy.end) < copy.end}
    if not crossing or not is_json(data):
        return copies
    documents = [
        copy._replace(placeholder=b'"%s"' % copy.placeholder)
        for copy in crossing
        if is_json(data[copy.start : copy.end])
    ]
    return [copy for copy in copies if copy not in crossing] + documents


def _outside_placeholders(findings: Iterable[Finding], data: bytes) -> Iterable[Finding]:
    if not findings or not (spans := placeholders.spans(data)):
        return findings
    return [
        finding
        for finding in findings
        # A shape that begins in a JWT's stand-in is that stand-in, whatever follows it.
        if not _is_inside(
            spans, finding.start, finding.start + 1 if finding.rule == "shape" else finding.end
        )
    ]


def _is_inside(spans: list[tuple[int, int]], start: int, end: int) -> bool:
    last = bisect_right(spans, (start, float("inf"))) - 1
    return last >= 0 and end <= spans[last][1]


def _resolve(edits: list[Edit], data: bytes) -> list[Edit]:
    """The longer of two edits wins, and what sticks out of it is replaced too."""
    taken = placeholders.spans(data)
    resolved = []
    position = 0
    for start, end, rule, name, placeholder in sorted(
        edits, key=lambda edit: (edit.start, -edit.end)
    ):
        if end <= position:
            continue
        # A label gives way to a number when its segment turns out to be a credential.
        if taken and _is_inside(taken, start, end) and not _is_whole_label(data[start:end], rule):
            continue
        is_header = start == 0 and rule in ("name", "header")
        if not is_header and _is_json_number(data, start, end):
            placeholder = placeholders.as_number(placeholder)
        resolved.append(Edit(max(start, position), end, rule, name, placeholder))
        position = end
    return resolved


def _is_whole_label(value: bytes, rule: str) -> bool:
    return rule == "value" and bool(placeholders.LABEL.fullmatch(value.decode("latin-1")))


def _is_json_number(data: bytes, start: int, end: int) -> bool:
    return (
        data[start] in b"-0123456789"
        and data[end : end + 1] in b",]} \t\r\n\\"
        and data[max(0, start - 200) : start].rstrip()[-1:] in b":,[-"
        and bool(_NUMBER.fullmatch(data, start, end))
    )


def _is_part_of_number(data: bytes, start: int, end: int) -> bool:
    before = data[max(0, start - 2) : start].removesuffix(b".")[-1:]
    return data[start:end].isdigit() and bool(before.isdigit() or _NUMBER_GOES_ON.match(data, end))


def _forms(value: bytes) -> Iterable[bytes]:
    """What a value may stand for, if it was itself escaped where it was found."""
    if _PLAIN.fullmatch(value):
        return [value]
    return {layer.data for layer in layers(value)} | {unescaped(value.replace(b"+", b" "))}


def _spellings(value: bytes) -> Iterable[bytes]:
    if _PLAIN.fullmatch(value):
        return [value]
    # Old APIs write Latin-1, and a header's bytes are read as Latin-1 even when they are UTF-8.
    spellings = {value, value.replace(b" ", b"+"), value.decode("latin-1").encode()}
    with suppress(UnicodeError):
        spellings.add(value.decode().encode("latin-1"))
    return spellings


def _base64_core(value: bytes, offset: int) -> bytes:
    """The characters that the value alone decides, when `offset` bytes of a group precede it."""
    encoded = b2a_base64(bytes(offset) + value)
    return encoded[(offset * 4 + 2) // 3 : (offset + len(value)) * 4 // 3]


def _in_base64(
    data: bytes, start: int, end: int, offset: int, placeholder: bytes
) -> tuple[int, int, bytes]:
    """Inside a longer text the placeholder is encoded too, so that the rest still decodes."""
    is_first = not (offset or data[max(0, start - 1) : start].isalnum())
    if is_first and (last := _BASE64_END.match(data, end)):
        return start, last.end(), placeholder
    cores = (_base64_core(placeholder + b"x" * padding, offset) for padding in range(3))
    return start, end, next(core for core in cores if (len(core) - (end - start)) % 4 == 0)
