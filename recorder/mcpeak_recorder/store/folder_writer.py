"""Writes a recording in text form, changing as few files as it can."""

import os
import re
import time
import unicodedata
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import pairwise
from math import isinf
from typing import Any, NamedTuple

from mcpeak_recorder.store import folder_files
from mcpeak_recorder.store.files import MAIN_FILE
from mcpeak_recorder.store.folder_files import Entry
from mcpeak_recorder.store.folder_reader import (
    FIXED_POSITIONS,
    MAIN_FILE_KEYS,
    SERVER_FILE,
    SERVER_FILE_KEYS,
    StoredPart,
    read_folder,
)
from mcpeak_recorder.store.parts import Outline, Part, load_part, outlines_of
from mcpeak_recorder.store.schema import VERSION
from mcpeak_recorder.store.tables import Tables
from mcpeak_recorder.store.text_json import Spread, file_bytes
from mcpeak_recorder.store.text_writing import PartWriter

ATTRIBUTES = b"# Git must not change the line ends of a body.\n* -text\n*.json text eol=lf\n"
_RESERVED = r"recording|server|startup|shutdown|con|prn|aux|nul|com\d|lpt\d"
_MAX_NAME_BYTES = 80


class _Written(NamedTuple):
    """What is known of a part's file."""

    name: str
    position: float
    digest: bytes
    sizes: dict[str, int]
    """Of the file itself, and those beside it."""
    found: Part | None = None
    """What the file held when this writer began."""

    def holds(self, data: bytes) -> bool:
        """A person's own layout and line ends stay, while the file says the same."""
        if self.digest == _digest(data):
            return True
        return bool(
            self.found and _part_files(self.found, self.name, self.position)[self.name] == data
        )


class FolderWriter:
    """Makes a folder hold a recording. It touches no file whose part is as it was."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._written: dict[str, _Written] = {}
        """By the name that we would give the file."""
        self._saved: dict[str, str] = {}
        """The same names, by the outline of each part that this writer has saved."""
        self._meta: dict[str, bytes] = {}
        entries = folder_files.listing(path) if os.path.isdir(path) else {}
        self._taken = {name.casefold() for name in entries}
        if MAIN_FILE in entries:
            meta, parts = read_folder(path, entries)
            self._meta = _meta_files(meta)
            for stem, stored in zip(_stems([each.part for each in parts]), parts, strict=True):
                self._written[stem] = _known(stored, entries)

    def forget(self) -> None:
        """Rows that were saved before may have changed."""
        self._saved.clear()

    def save(self, tables: Tables) -> None:
        outlines = outlines_of(tables)
        stems, parts = self._changed_parts(tables, outlines)
        meta = _meta_files(tables.meta())
        files = {name: data for name, data in meta.items() if self._meta.get(name) != data}
        if ".gitattributes" not in self._taken:
            files[".gitattributes"] = ATTRIBUTES
        written = {}
        for stem, outline, position in zip(stems, outlines, self._positions(stems), strict=True):
            old = self._written.get(stem)
            if old and stem not in parts and old.position == position:
                written[stem] = old
                continue
            part = parts.get(stem) or load_part(tables, outline)
            name = old.name if old else self._free_name(stem)
            own = _part_files(part, name, position)
            if old and old.holds(own[name]):
                written[stem] = old._replace(found=None, digest=_digest(own[name]))
            else:
                sizes = {file: len(data) for file, data in own.items()}
                written[stem] = _Written(name, position, _digest(own[name]), sizes)
                files |= own
        kept = {name: size for each in written.values() for name, size in each.sizes.items()}
        folder_files.check_sizes(self._path, kept)
        gone = {name for each in self._written.values() for name in each.sizes} - kept.keys()
        folder_files.change(self._path, files, gone)
        self._written, self._meta = written, meta
        self._saved = dict(zip(map(repr, outlines), stems, strict=True))
        self._taken.add(".gitattributes")

    def _changed_parts(
        self, tables: Tables, outlines: list[Outline]
    ) -> tuple[list[str], dict[str, Part]]:
        """The stem of each part, and by their stems the parts that have not been saved yet."""
        stems = [self._saved.get(repr(outline), "") for outline in outlines]
        taken, parts = set(stems), {}
        for index, outline in enumerate(outlines):
            if not stems[index]:
                part = load_part(tables, outline)
                stems[index] = _unused(_stem(part), taken)
                parts[stems[index]] = part
        return stems, parts

    def _positions(self, stems: list[str]) -> list[float]:
        """Parts keep their positions where the order allows, and new ones go between them."""
        kept: dict[int, float] = {}
        last = (-float("inf"), "")
        for index, stem in enumerate(stems):
            old = self._written.get(stem)
            if stem in FIXED_POSITIONS or not old or old.position == float("inf"):
                continue
            # Two branches may have taken one position. The names then give the order.
            is_next = old.position > last[0] or index - 1 in kept
            if is_next and (old.position, old.name) > last:
                kept[index], last = old.position, (old.position, old.name)
        positions = _filled(kept, len(stems), stems[:1] == ["startup"])
        return [FIXED_POSITIONS.get(*pair) for pair in zip(stems, positions, strict=True)]

    def _free_name(self, stem: str) -> str:
        """A person may have given another file this name."""
        is_taken = f"{stem}.json".casefold() in self._taken
        return f"{stem}~{os.urandom(3).hex()}.json" if is_taken else f"{stem}.json"


def _filled(kept: dict[int, float], count: int, has_startup: bool) -> list[float]:
    """Rising numbers that include those which are kept, at their indexes."""
    anchors = sorted(kept.items()) or [(int(has_startup), 1.0)]
    first_index, first = anchors[0]
    positions = [first - (first_index - index) for index in range(first_index)]
    for (start, low), (end, high) in pairwise(anchors):
        positions += [low + (high - low) * n / (end - start) for n in range(end - start)]
    last_index, last = anchors[-1]
    return (positions + [last + n for n in range(count - last_index)])[:count]


def _known(stored: StoredPart, entries: dict[str, Entry]) -> _Written:
    sizes = {name: entries[name].size for name in (stored.name, *stored.files) if name in entries}
    digest = _digest(folder_files.read(entries[stored.name]))
    return _Written(stored.name, stored.position, digest, sizes, stored.part)


def _part_files(part: Part, name: str, position: float) -> dict[str, bytes]:
    writer = PartWriter(part, unicodedata.normalize("NFC", name.removesuffix(".json")))
    number = int(position) if position.is_integer() else position
    return {name: file_bytes(writer.document(None if isinf(number) else number))} | writer.files


def _meta_files(meta: dict[str, Any]) -> dict[str, bytes]:
    meta = meta | {"format": VERSION}
    return {
        name: file_bytes({key: Spread(meta[key]) for key in keys if meta.get(key) is not None})
        for name, keys in ((MAIN_FILE, MAIN_FILE_KEYS), (SERVER_FILE, SERVER_FILE_KEYS))
    }


def _digest(data: bytes) -> bytes:
    return blake2b(data).digest()


def _stems(parts: Sequence[Part]) -> Iterator[str]:
    taken: set[str] = set()
    return (_unused(_stem(part), taken) for part in parts)


def _unused(stem: str, taken: set[str]) -> str:
    """Adds it to `taken`."""
    unused, copy = stem, 1
    while unused in taken:
        copy += 1
        unused = f"{stem}~{copy}"
    taken.add(unused)
    return unused


def _stem(part: Part) -> str:
    """`SUITE.CASE`, or the time and the name of a call outside any case."""
    if part.case:
        names = [part.case.suite, part.case.id] if part.case.suite else [part.case.id]
        return ".".join(map(_safe_name, names))
    if part.kind != "calls":
        return part.kind
    first = part.interactions[0][0] if part.interactions else None
    started_at = first.started_at if first else 0.0
    when = time.strftime("%Y%m%d-%H%M%S", time.gmtime(started_at))
    what = _safe_name(first.operation.name or first.operation.method) if first else "http"
    return f"{when}-{int(started_at % 1 * 1e6):06d}+{what}"


def _safe_name(name: str) -> str:
    """A name that every file system takes, and that differs from each other one on all of them."""
    is_plain = re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name) and len(name) <= _MAX_NAME_BYTES
    if is_plain and not re.fullmatch(_RESERVED, name):
        return name
    words = re.findall(r"\w+", unicodedata.normalize("NFC", name.lower()))
    readable = "-".join(words).encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    return f"{readable}~{blake2b(name.encode(errors='surrogatepass'), digest_size=5).hexdigest()}"
