"""Applies today's rules to a recording that exists: to the file itself, or to a view of it."""

import atexit
import logging
import os
import re
import sqlite3
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, replace

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.urls import split_url
from mcpeak_recorder.model import STARTUP, ClientExchange, Exchange, Interaction
from mcpeak_recorder.redaction import Hidden, Redactor
from mcpeak_recorder.redaction.choices import Choices, digest
from mcpeak_recorder.redaction.vocabulary import may_name_credential, words_of
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store import files
from mcpeak_recorder.store.editing import editing
from mcpeak_recorder.store.models import HiddenTotal
from mcpeak_recorder.store.opening import explained
from mcpeak_recorder.store.reader import Recording, open_recording
from mcpeak_recorder.store.rows import SERVER_KEYS
from mcpeak_recorder.store.schema import migrate
from mcpeak_recorder.store.scrub import scrub_all
from mcpeak_recorder.store.tables import Tables

_log = logging.getLogger(__name__)

_KEPT_COPIES = 4
_SHORTEST_VALUE = 3
# A shorter value is hidden only as a whole word.
_FOLLOWED_VALUE = 8
_ROUTE_WORDS = "secret/secrets/token/tokens/key/keys/api-keys/api_keys/apikeys/credentials/listKeys"

_has_old_cases: dict[tuple[str, str], bool] = {}


def redact_recording(
    path: files.FilePath,
    settings: Settings,
    names: Sequence[str] = (),
    patterns: Sequence[str] = (),
    values: Sequence[str] = (),
) -> list[HiddenTotal]:
    """Gives what is newly hidden. The recording remembers the names, patterns and values."""
    _check(names, patterns, values)
    # A pattern that spells a secret out must not be written into the file.
    literals = {pattern: text for pattern in patterns if (text := _literal(pattern))}
    patterns = [pattern for pattern in patterns if pattern not in literals]
    values = [*values, *literals.values()]
    with editing(path) as tables:
        recording = Recording(os.fspath(path), tables)
        earlier = Choices.from_facts(recording.facts)
        chosen = earlier.adding(names, patterns, [digest(each, recording.salt) for each in values])
        if chosen != earlier:
            tables.add_facts(chosen.as_facts())
        return _Redaction(recording.path, tables, settings).run(values)


class RedactedView(Recording):
    """A recording as today's rules would have stored it."""

    def __init__(self, path: str, tables: Tables, still_in_file: list[HiddenTotal]) -> None:
        super().__init__(path, tables)
        self.still_in_file = still_in_file


def open_redacted(path: files.FilePath, settings: Settings) -> Recording:
    """For whatever shows or exports a recording. The file stays as it is."""
    recording = open_recording(path)
    try:
        copy = _COPIES.of(recording, settings) if _may_be_outdated(recording, settings) else None
    except BaseException:
        recording.close()
        raise
    if copy is None:
        return recording
    recording.close()
    return copy


def _may_be_outdated(recording: Recording, settings: Settings) -> bool:
    if recording.in_progress:
        return False
    has_own_rules = bool(settings.names or settings.patterns)
    if has_own_rules or recording.facts.get("format") == 1:
        return True
    # Reading the cases takes too long to do for each request of a screen.
    key = (os.path.abspath(recording.path), recording.identity)
    if key not in _has_old_cases:
        _has_old_cases[key] = any(case.facts.get("format") == 1 for case in recording.cases())
    return _has_old_cases[key]


class _Copies:
    """A screen opens its recording for each request, so the last few redacted copies are kept."""

    def __init__(self) -> None:
        self._kept: dict[object, tuple[str, list[HiddenTotal]]] = {}
        self._lock = threading.Lock()
        atexit.register(self._keep_only, 0)

    def of(self, recording: Recording, settings: Settings) -> RedactedView | None:
        """None when the rules find nothing more."""
        changed_at = os.stat(recording.path).st_mtime_ns
        key = (os.path.abspath(recording.path), changed_at, recording.revision(), settings)
        with self._lock, explained(recording.path):
            if key not in self._kept:
                self._keep_only(_KEPT_COPIES - 1)
                self._kept[key] = _redacted_copy(recording, settings)
            file, found = self._kept[key]
            if not file:
                return None
            return RedactedView(recording.path, Tables(files.connect_read_only(file)), found)

    def _keep_only(self, count: int) -> None:
        while len(self._kept) > count:
            file, _ = self._kept.pop(next(iter(self._kept)))
            if file:
                files.remove(file)


_COPIES = _Copies()


def _redacted_copy(recording: Recording, settings: Settings) -> tuple[str, list[HiddenTotal]]:
    with closing(sqlite3.connect("")) as database:
        recording.copy_into(database)
        migrate(database)
        tables, changes = Tables(database), database.total_changes
        found = _Redaction(recording.path, tables, settings).run()
        _log.debug("Today's rules find %d more kinds of value in %s", len(found), recording.path)
        if database.total_changes == changes:
            return "", []
        descriptor, file = tempfile.mkstemp(".session.db")
        os.close(descriptor)
        database.execute("VACUUM INTO ?", [file])
    return file, found


class _Redaction:
    """Takes the stored calls through a redactor, as if they were made again."""

    def __init__(self, path: str, tables: Tables, settings: Settings) -> None:
        self._overlooked: list[str] = []
        """Variables that version 1 took for settings, and whose values are no longer known."""
        self._tables = tables
        self._recording = recording = Recording(path, tables)
        # A path in clear was shown on purpose, perhaps by a flag that is not given now.
        hosts = tuple(recording.counts().hosts)
        self._redactor = Redactor(settings._replace(show_paths=hosts))
        self._redactor.resume(
            recording.salt, recording.numbered, recording.variable_numbers, recording.facts
        )

    def run(self, values: Sequence[str] = ()) -> list[HiddenTotal]:
        recording, redactor = self._recording, self._redactor
        before = self._hidden()
        redactor.label_path(_ROUTE_WORDS)
        for exchange in recording.requests():
            redactor.label_path(split_url(exchange.request.url).path)
        for value in values:
            if len(value) >= _FOLLOWED_VALUE:
                redactor.follow(value)
        self._origin()
        self._http_calls(STARTUP)
        for interaction in recording.all_interactions():
            self._interaction(interaction)
        if redactor.generation:
            scrub_all(self._tables, redactor)
        self._update_meta(numbered=redactor.numbered)
        self._tables.commit()
        return [
            HiddenTotal(*kind, times) for kind, times in (self._hidden() - before).most_common()
        ]

    def _hidden(self) -> Counter[tuple[str, str, str]]:
        totals = self._recording.hidden_totals(-1)
        return Counter({(each.place, each.name, each.rule): each.times for each in totals})

    def _origin(self) -> None:
        """A variable that is still set can show a secret that was stored under no name."""
        origin, redactor, meta = self._recording.origin, self._redactor, self._tables.meta()
        others = [name for name in origin.environment if name not in origin.credentials]
        still_set = {name: os.environ[name] for name in others if name in os.environ}
        credentials = redactor.learn_environment(still_set)
        stand_ins = redactor.stand_ins({name: still_set[name] for name in credentials})
        if self._recording.facts.get("format") == 1:
            self._overlooked = [
                name for name in others if name not in still_set and _is_sensitive(name)
            ]
            credentials += self._overlooked
        self._update_meta(
            command=redactor.command(origin.command),
            credentials=sorted({*origin.credentials, *credentials}),
            stand_ins=stand_ins | self._recording.stand_ins,
            variable_numbers=redactor.variable_numbers,
            **{key: redactor.value(meta[key]) for key in SERVER_KEYS if key in meta},
        )

    def _update_meta(self, **values: object) -> None:
        meta = self._tables.meta()
        if changed := {key: value for key, value in values.items() if value != meta[key]}:
            self._tables.set_meta(changed)

    def _interaction(self, old: Interaction) -> None:
        redactor = self._redactor
        notes: list[Hidden] = []
        params = redactor.arguments(old.operation.params, notes, in_suite=old.case is not None)
        self._http_calls(old.id)
        exchanges = [redactor.value(asdict(each), "client", notes) for each in old.exchanges]
        new = replace(
            old,
            operation=replace(
                old.operation, name=redactor.value(old.operation.name), params=params
            ),
            exchanges=tuple(ClientExchange(**each) for each in exchanges),
            result=redactor.value(old.result, "answer", notes),
            error=old.error and redactor.text(old.error),
        )
        if new != replace(old, exchanges=tuple(old.exchanges)):
            self._tables.put_interaction(
                new, _joined(self._tables.notes("tool_calls", old.id), notes)
            )

    def _http_calls(self, interaction: int) -> None:
        for call in self._recording.http_calls(interaction=interaction):
            self._http_call(self._recording.exchange(call.id))

    def _http_call(self, old: Exchange) -> None:
        if self._overlooked:
            self._redactor.follow_unexplained(old.request)
        new, notes = self._redactor.exchange(old)
        if new != old:
            earlier = self._tables.notes("http_calls", old.id)
            self._tables.replace_exchange(old, new, _joined(earlier, notes))


def _is_sensitive(variable: str) -> bool:
    """Version 1 judged those that end in `key` by their value, as today's rules do."""
    words = words_of(variable)
    return (may_name_credential(variable) and words[-1] != "key") or words[-2:] == [
        "connection",
        "string",
    ]


def _joined(earlier: list[Hidden], notes: Iterable[Hidden]) -> list[Hidden]:
    return list(dict.fromkeys([*earlier, *notes]))


def _literal(pattern: str) -> str:
    text = re.sub(r"\\(\W)", r"\1", pattern)
    match = re.fullmatch(pattern, text)
    return text if match and not match.groups() and "|" not in text else ""


def _check(names: Sequence[str], patterns: Sequence[str], values: Sequence[str]) -> None:
    for name in names:
        if not words_of(name):
            raise UserError(f"The name {name!r} has no letters.", "Give the name of a field.")
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise UserError(
                f"A pattern is not a regular expression: {error}.",
                "Fix it, or give the exact text with --value.",
            ) from None
    if any(len(value.strip()) < _SHORTEST_VALUE for value in values):
        raise UserError(
            f"A value needs {_SHORTEST_VALUE} characters or more, or it would hide other text too.",
            "Hide a shorter one by its field, with --name.",
        )
