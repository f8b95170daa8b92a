"""Comparing what a case gave in two passes."""

from contextlib import suppress
from typing import Any

from mcpeak.protocol.revisions import Json
from mcpeak.runner.body import NoBody, body_of
from mcpeak.runner.events import CaseFinished, Unstable
from mcpeak.runner.rows import MAX_ROWS, difference_rows
from mcpeak.shown import Shown
from mcpeak_recorder.base.jsondiff import Difference, differences


def compare(
    suite: Json, first: CaseFinished, second: CaseFinished, shown: Shown
) -> Unstable | None:
    """Paths that the case's `bodyEquals` ignores are known to change, and are left out."""
    ignore = [path for each in first.case["assertions"] for path in each.get("ignore", ())]
    before, after = _parts(first), _parts(second)
    found = [
        Difference((part, *path), *sides)
        for part in before
        for path, *sides in differences(before[part], after[part], ignore, MAX_ROWS)
    ]
    if not found:
        return None
    newly_failing = first.status == "passed" and second.status != "passed"
    return Unstable(suite, first.case, difference_rows(found, shown), newly_failing)


def _parts(result: CaseFinished) -> dict[str, Any]:
    answer = result.answer or {}
    parts = {key: answer.get(key) for key in ("tools", "content", "structuredContent")}
    parts |= {"isError": answer.get("isError", False), "body": None}
    with suppress(NoBody):
        parts |= {"body": body_of(answer), "content": None}
    return {"status": result.status, **parts}
