"""Removes a secret from the rows that were written before it was known to be one."""

import time

from mcpeak_recorder.redaction import Hidden, Redactor
from mcpeak_recorder.store.models import ToolCall
from mcpeak_recorder.store.sieve import Sieve
from mcpeak_recorder.store.tables import Tables

# Reading all rows again for each new secret would take quadratic time, so it has an allowance.
_FREE_SECONDS = 0.5
_SHARE_OF_RUN = 0.05


class Scrubber:
    """Decides when the rows of a run are scrubbed. It leaves committing to its caller."""

    def __init__(self, tables: Tables, redactor: Redactor) -> None:
        self._tables, self._redactor = tables, redactor
        self._sieve = Sieve(tables)
        self._stale_ids = tables.last_ids()
        self._is_urgent = bool(redactor.secrets.chased) and any(self._stale_ids)
        self._is_stale = self._is_urgent
        self._started, self._spent = time.monotonic(), 0.0

    def keep_up(self, new_spellings: list[bytes]) -> bool:
        """Scrub now if a row may hold a secret. Each method tells whether a row changed."""
        if new_spellings:
            self._is_stale, self._stale_ids = True, self._tables.last_ids()
            self._is_urgent = self._is_urgent or not self._sieve.rules_out(new_spellings)
        allowance = _FREE_SECONDS + (time.monotonic() - self._started) * _SHARE_OF_RUN
        return self._is_urgent and self._spent < allowance and self.scrub()

    def scrub(self) -> bool:
        """Scrub each row that is older than a secret, whatever the sieve said."""
        if not self._is_stale:
            return False
        start = time.monotonic()
        changed = scrub_rows(self._tables, self._redactor, *self._stale_ids)
        self._spent += time.monotonic() - start
        self._is_stale = self._is_urgent = False
        return changed


def scrub_rows(tables: Tables, redactor: Redactor, tool_calls: int, http_calls: int) -> bool:
    """Scrub the origin and the calls up to these ids, and tell whether any changed."""
    before = tables.database.total_changes
    _scrub_origin(tables, redactor)
    for id in range(1, tool_calls + 1):
        _scrub_tool_call(tables, redactor, id)
    for id in range(1, http_calls + 1):
        _scrub_exchange(tables, redactor, id)
    return tables.database.total_changes > before


def _scrub_origin(tables: Tables, redactor: Redactor) -> None:
    meta = tables.meta()
    for key in ("command", "server_info", "tools", "stand_ins"):
        if (value := redactor.scrub_value(meta[key])) is not meta[key]:
            tables.set_meta({key: value})


def _scrub_tool_call(tables: Tables, redactor: Redactor, id: int) -> None:
    notes: list[Hidden] = []
    if (old := tables.tool_call(id)) and (new := scrubbed(old, redactor, notes)) and notes:
        tables.put_tool_call(new, renamed(tables.notes("tool_calls", id), redactor) + notes)


def _scrub_exchange(tables: Tables, redactor: Redactor, id: int) -> None:
    notes: list[Hidden] = []
    if (old := tables.exchange(id)) and (new := redactor.scrub(old, notes)) != old:
        earlier = renamed(tables.notes("http_calls", id), redactor)
        tables.replace_exchange(old, new, earlier + notes)


def scrubbed(call: ToolCall, redactor: Redactor, notes: list[Hidden]) -> ToolCall:
    case, tool, error = redactor.scrub_value([call.case, call.tool, call.error], "case", notes)
    return call._replace(
        case=case,
        tool=tool,
        error=error,
        arguments=redactor.scrub_value(call.arguments, "arguments", notes),
        answer=redactor.scrub_value(call.answer, "answer", notes),
    )


def renamed(notes: list[Hidden], redactor: Redactor) -> list[Hidden]:
    """A field's name can hold a secret too."""
    names = {name: redactor.scrub_value(name) for name in {note.name for note in notes}}
    return [Hidden(place, names[name], *rest) for place, name, *rest in notes]
