"""Removes a secret from the rows that were written before it was known to be one."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import zip_longest

from mcpeak_recorder.model import ClientExchange, Interaction
from mcpeak_recorder.redaction import Hidden, Redactor
from mcpeak_recorder.store.rows import SERVER_KEYS
from mcpeak_recorder.store.tables import Tables
from mcpeak_recorder.store.word_index import WordIndex

# Reading all rows again for each new secret would take quadratic time, so it has an allowance.
_FREE_SECONDS = 0.5
_SHARE_OF_RUN = 0.05
_LONGEST_PAUSE_SECONDS = 2.0


class Scrubber:
    """Decides when the rows of a run are scrubbed. It leaves committing to its caller."""

    def __init__(self, tables: Tables, redactor: Redactor) -> None:
        self._tables, self._redactor = tables, redactor
        self._index = WordIndex(tables)
        self._started, self._spent = time.monotonic(), 0.0
        self._is_urgent = bool(redactor.generation) and any(tables.last_ids())
        self._steps = self._from_the_start() if self._is_urgent else iter(())

    def keep_up(self, new_spellings: list[bytes]) -> None:
        """If a row may hold a secret, scrub for as long as the allowance lasts."""
        if new_spellings:
            self._steps = self._from_the_start()
            self._is_urgent = self._is_urgent or not self._index.rules_out(new_spellings)
        if not self._is_urgent:
            return
        earned = _FREE_SECONDS + (time.monotonic() - self._started) * _SHARE_OF_RUN
        # Processor time, so that a busy machine does not use the allowance up.
        start = time.thread_time()
        deadline = start + min(earned - self._spent, _LONGEST_PAUSE_SECONDS)
        while self._is_urgent and time.thread_time() < deadline:
            self._is_urgent = next(self._steps, False)
        self._spent += time.thread_time() - start

    def finish(self) -> None:
        """Scrub each row that is older than a secret, whatever the index said."""
        for _ in self._steps:
            pass

    def _from_the_start(self) -> Iterator[bool]:
        return _steps(self._tables, self._redactor, *self._tables.last_ids())


def scrub_all(tables: Tables, redactor: Redactor) -> None:
    for _ in _steps(tables, redactor, *tables.last_ids()):
        pass


def _steps(tables: Tables, redactor: Redactor, tool_calls: int, http_calls: int) -> Iterator[bool]:
    """The latest rows go first, since a secret is most often seen just before it is revealed."""
    _scrub_origin(tables, redactor)
    _scrub_cases(tables, redactor)
    for tools, calls, messages in zip_longest(
        _suspects(tables, redactor, "tool_calls", tool_calls),
        _suspects(tables, redactor, "http_calls", http_calls),
        _suspects(tables, redactor, "messages", 2 * http_calls + 1),
        fillvalue=(),
    ):
        for id in tools:
            _scrub_interaction(tables, redactor, id)
        for id in {*calls, *(message // 2 for message in messages)}:
            _scrub_exchange(tables, redactor, id)
        yield True


def _suspects(tables: Tables, redactor: Redactor, table: str, id: int) -> Iterator[Iterable[int]]:
    """For each batch of rows, those to scrub. One search clears most batches whole."""
    while texts := tables.texts_down_from(table, id):
        yield texts if redactor.may_hold_secret(b" ".join(texts.values())) else ()
        id = min(texts) - 1


def _scrub_origin(tables: Tables, redactor: Redactor) -> None:
    meta = tables.meta()
    for key in meta.keys() & {"command", "stand_ins", "facts", *SERVER_KEYS}:
        if (value := redactor.scrub_value(meta[key])) is not meta[key]:
            tables.set_meta({key: value})


def _scrub_cases(tables: Tables, redactor: Redactor) -> None:
    cases = tables.cases()
    parts = [[case.id, case.suite, case.facts] for case in cases]
    if (clean := redactor.scrub_value(parts)) is not parts:
        tables.replace_cases(
            replace(case, id=id, suite=suite, facts=facts)
            for case, (id, suite, facts) in zip(cases, clean, strict=True)
        )


def _scrub_interaction(tables: Tables, redactor: Redactor, id: int) -> None:
    notes: list[Hidden] = []
    if (old := tables.interaction(id)) and (new := scrubbed(old, redactor, notes)) != old:
        tables.put_interaction(new, renamed(tables.notes("tool_calls", id), redactor) + notes)


def _scrub_exchange(tables: Tables, redactor: Redactor, id: int) -> None:
    notes: list[Hidden] = []
    if not (old := tables.exchange(id)):
        return
    new = redactor.scrub(old, notes)._replace(facts=redactor.scrub_value(old.facts))
    if new != old:
        earlier = renamed(tables.notes("http_calls", id), redactor)
        tables.replace_exchange(old, new, earlier + notes)


def scrubbed(old: Interaction, redactor: Redactor, notes: list[Hidden]) -> Interaction:
    names = [old.case, old.suite, old.operation.name, old.error]
    case, suite, name, error = redactor.scrub_value(names, "case", notes)
    params = redactor.scrub_value(old.operation.params, "arguments", notes)
    exchanges = redactor.scrub_value(list(map(asdict, old.exchanges)), "client", notes)
    return replace(
        old,
        case=case,
        suite=suite,
        operation=replace(old.operation, name=name, params=params),
        exchanges=tuple(ClientExchange(**each) for each in exchanges),
        result=redactor.scrub_value(old.result, "answer", notes),
        error=error,
        facts=redactor.scrub_value(old.facts),
    )


def renamed(notes: list[Hidden], redactor: Redactor) -> list[Hidden]:
    """A field's name can hold a secret too."""
    names = {name: redactor.scrub_value(name) for name in {note.name for note in notes}}
    return [note._replace(name=names[note.name]) for note in notes]
