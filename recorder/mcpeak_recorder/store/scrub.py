"""Removes a secret from the rows that were written before it was known to be one."""

from mcpeak_recorder.redaction import Hidden, Redactor
from mcpeak_recorder.store.models import ToolCall
from mcpeak_recorder.store.tables import Tables


def scrub_exchanges(tables: Tables, redactor: Redactor, last_id: int) -> int:
    """Each function here gives the number of rows that it changed."""
    changed = 0
    for id in range(1, last_id + 1):
        notes: list[Hidden] = []
        if (old := tables.exchange(id)) and (new := redactor.scrub(old, notes)) != old:
            tables.replace_exchange(
                old, new, renamed(tables.notes("http_calls", id), redactor) + notes
            )
            changed += 1
    return changed


def scrub_tool_calls(tables: Tables, redactor: Redactor, last_id: int) -> int:
    changed = 0
    for id in range(1, last_id + 1):
        notes: list[Hidden] = []
        if (old := tables.tool_call(id)) and (new := scrubbed(old, redactor, notes)) and notes:
            tables.put_tool_call(new, renamed(tables.notes("tool_calls", id), redactor) + notes)
            changed += 1
    return changed


def scrub_origin(tables: Tables, redactor: Redactor) -> int:
    meta = tables.meta()
    keys = ("command", "server_info", "tools", "stand_ins")
    scrubs = {key: redactor.scrub_value(meta[key]) for key in keys}
    changes = {key: value for key, value in scrubs.items() if value is not meta[key]}
    tables.set_meta(changes)
    return len(changes)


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
    return [note._replace(name=redactor.scrub_value(note.name)) for note in notes]
