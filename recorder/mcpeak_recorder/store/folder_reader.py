"""The text form of a recording: a folder with a file for each part. This reads it."""

import os
import re
import sqlite3
import threading
import time
import unicodedata
from collections import OrderedDict
from hashlib import blake2b
from typing import Any, NamedTuple

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.redaction.placeholders import highest_number
from mcpeak_recorder.store import folder_files
from mcpeak_recorder.store.files import MAIN_FILE
from mcpeak_recorder.store.folder_files import Entry
from mcpeak_recorder.store.parts import Kind, Part, add_parts
from mcpeak_recorder.store.rows import SERVER_KEYS
from mcpeak_recorder.store.schema import SCHEMA, VERSION, first_meta, new_identity, too_new
from mcpeak_recorder.store.tables import Tables
from mcpeak_recorder.store.text_json import JsonFile, Keys, Slip, checked, list_of
from mcpeak_recorder.store.text_reading import PartReader, position_in

SERVER_FILE = "server.json"

_FIXED_KINDS: dict[str, Kind] = {"startup.json": "startup", "shutdown.json": "shutdown"}
FIXED_POSITIONS = {"startup": -float("inf"), "shutdown": float("inf")}
MAIN_FILE_KEYS: Keys = {
    "format": int,
    "salt": str,
    "command": list,
    "environment": list,
    "credentials": list,
    "variable_numbers": dict,
    "stand_ins": dict,
    "started_at": (int, float),
    "finished": bool,
    "facts": dict,
}
SERVER_FILE_KEYS = dict.fromkeys(SERVER_KEYS, list) | {
    "server_info": dict,
    "capabilities": dict,
    "instructions": str,
}
_READ_ATTEMPTS = 5


class StoredPart(NamedTuple):
    name: str
    position: float
    part: Part
    files: set[str]


def read_folder(path: str, entries: dict[str, Entry]) -> tuple[dict[str, Any], list[StoredPart]]:
    """The rows of `meta`, and the parts in their order. Each part numbers its calls from 1."""
    meta = _read_meta(path, entries)
    by_name = {unicodedata.normalize("NFC", name): entry for name, entry in entries.items()}

    def read_beside(name: str) -> bytes | None:
        return folder_files.read(by_name[name]) if name in by_name else None

    parts = []
    cases: dict[tuple[str, str], str] = {}
    for name in sorted(entries.keys() - {MAIN_FILE, SERVER_FILE}):
        if not name.endswith(".json") or name.startswith("."):
            continue
        file = JsonFile(entries[name].path, folder_files.read(entries[name]))
        reader = PartReader(read_beside)
        with file.locating_slips():
            position = position_in(file.value)
            kind = "case" if "case" in file.value else _FIXED_KINDS.get(name, "calls")
            part = reader.part(file.value, kind)
            first = cases.setdefault((part.case.suite, part.case.id), name) if part.case else name
            if first != name:
                raise Slip(("case",), f"{first} holds this case too")
        parts.append(StoredPart(name, FIXED_POSITIONS.get(kind, position), part, reader.files))
    parts.sort(key=lambda stored: (stored.part.kind == "shutdown", stored.position))
    return meta, parts


def _read_meta(path: str, entries: dict[str, Entry]) -> dict[str, Any]:
    for name in (MAIN_FILE, SERVER_FILE):
        if name not in entries:
            hint = "Restore it from version control."
            raise UserError(f"The recording {path} has lost its {name}.", hint)
    main, server = (
        JsonFile(entries[name].path, folder_files.read(entries[name]))
        for name in (MAIN_FILE, SERVER_FILE)
    )
    version = main.value.get("format") if isinstance(main.value, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise too_new(path, version)
    with main.locating_slips():
        meta = checked(main.value, (), MAIN_FILE_KEYS, ("format", "salt"))
        if not re.fullmatch("(?:[0-9a-f]{2}){1,64}", meta["salt"]):
            raise Slip(("salt",), "the salt must stay as it was recorded")
        for key in ("command", "environment", "credentials"):
            list_of(str, meta.get(key, []), (key,))
        for key, kind in (("variable_numbers", int), ("stand_ins", str)):
            checked(meta.get(key, {}), (key,), dict.fromkeys(meta.get(key, {}), kind))
    with server.locating_slips():
        described = checked(server.value, (), SERVER_FILE_KEYS)
        for key, value in described.items():
            if isinstance(value, list):
                list_of(dict, value, (key,))
    del meta["format"]
    return first_meta(b"", 0.0) | meta | described


class _Loaded(NamedTuple):
    entries: dict[str, Entry]
    order: list[Entry]
    """The files of the parts."""
    identity: str
    uri: str
    keeper: sqlite3.Connection
    """A database in memory lasts while a connection to it is open."""


_KEPT_LOADED = 4
_loaded: OrderedDict[str, _Loaded] = OrderedDict()
_loading = threading.Lock()


def connect_to_folder(path: str) -> sqlite3.Connection:
    """The folder as a database in memory. Opening it again, unchanged, does not read it again."""
    with _loading:
        key = os.path.realpath(path)
        _loaded[key] = _current(path, _loaded.get(key))
        _loaded.move_to_end(key)
        if len(_loaded) > _KEPT_LOADED:
            _loaded.popitem(last=False)[1].keeper.close()
        return sqlite3.connect(_loaded[key].uri, uri=True, check_same_thread=False)


def _current(path: str, earlier: _Loaded | None) -> _Loaded:
    """Reads again if a writer changed the folder meanwhile."""
    for attempts_left in reversed(range(_READ_ATTEMPTS)):
        try:
            entries = folder_files.listing(path)
            if earlier and earlier.entries == entries:
                return earlier
            meta, parts = read_folder(path, entries)
            break
        except FileNotFoundError:
            if not attempts_left:
                raise
            time.sleep(0.02)
    order = [entries[stored.name] for stored in parts]
    identity = blake2b(repr(order).encode(), digest_size=8).hexdigest()
    if earlier:
        earlier.keeper.close()
        # Ids keep their meaning while files are only added at the end.
        if order[: len(earlier.order)] == earlier.order:
            identity = earlier.identity
    uri = f"file:{new_identity()}?mode=memory&cache=shared"
    keeper = sqlite3.connect(uri, uri=True, check_same_thread=False)
    _fill(Tables(keeper), meta | {"identity": identity}, [stored.part for stored in parts])
    return _Loaded(entries, order, identity, uri, keeper)


def _fill(tables: Tables, meta: dict[str, Any], parts: list[Part]) -> None:
    tables.database.executescript(SCHEMA)
    add_parts(tables, parts)
    calls = (each for part in parts for each in (*part.interactions, *part.http_calls))
    hidden = " ".join(note.placeholder for _, notes in calls for note in notes)
    numbered = max([highest_number(hidden), *meta["variable_numbers"].values()])
    tables.set_meta(meta | {"numbered": numbered})
    tables.commit()
