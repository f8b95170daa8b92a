"""Changes or converts a recording as a whole: on a private copy, which then takes its place."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.model import RecordedCase
from mcpeak_recorder.store import files
from mcpeak_recorder.store.saving import is_occupied, save, scratch_tables
from mcpeak_recorder.store.schema import new_identity
from mcpeak_recorder.store.tables import Tables


@contextmanager
def editing(path: files.FilePath) -> Iterator[Tables]:
    """No byte of what was replaced stays. If the block fails or changes nothing, the file stays."""
    path = files.resolved(path)
    with _writing(path), scratch_tables(path) as tables:
        changes = tables.database.total_changes
        yield tables
        if tables.database.total_changes > changes:
            tables.set_meta({"identity": new_identity()})
            save(tables, path)


def assign_to_cases(
    path: files.FilePath, cases: Iterable[tuple[RecordedCase, Sequence[int]]]
) -> None:
    """Make each case the owner of the interactions with those ids, so that it replays just them.

    A case is left out if one of them has an owner. What the recording held under its name goes.
    """
    with editing(path) as tables:
        for case, ids in cases:
            found = [each for id in ids if (each := tables.interaction(id)) and each.case is None]
            if found and len(found) == len(ids):
                tables.drop_case(case.id, case.suite)
                for each in found:
                    owned = replace(each, case=case.id, suite=case.suite)
                    tables.put_interaction(owned, tables.notes("tool_calls", each.id))


def convert(source: files.FilePath, target: files.FilePath, *, force: bool = False) -> None:
    """Write `source` again as `target`, whose name decides the form."""
    target = files.resolved(target)
    with scratch_tables(files.resolved(source), "converted") as tables, _writing(target):
        if is_occupied(target) and not force:
            raise UserError(f"{target} exists.", "Add --force to replace it, or name another.")
        save(tables, target)


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        with closing(files.Lock(path, 0.25)):
            yield
    except (sqlite3.Error, OSError) as error:
        raise UserError(
            f"Cannot write the recording {path}: {error}.",
            "Nothing was changed. Check that the folder exists, is writable and has free space.",
        ) from None
