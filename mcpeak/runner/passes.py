"""Putting outside state back before a pass, and comparing what a case gave in two passes."""

import os
import subprocess
import tempfile
from contextlib import suppress
from typing import Any

from mcpeak.model.references import replace_text
from mcpeak.model.suite import Suite
from mcpeak.output_redaction import OutputRedactor
from mcpeak.process.tree import ProcessTree, describe_exit
from mcpeak.protocol.client.client import STDERR_LINES
from mcpeak.runner.body import NoBody, body_of
from mcpeak.runner.events import CaseFinished, StepResult, Unstable
from mcpeak.runner.rows import MAX_ROWS, difference_rows
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsondiff import Difference, differences


def run_reset(command: str, output: OutputRedactor) -> ProcessTree:
    """Run it in the shell. What it leaves running, such as an API, lives until the tree ends."""
    shell = [os.environ["COMSPEC"], "/c"] if os.name == "nt" else ["/bin/sh", "-c"]
    with tempfile.TemporaryFile() as said:
        tree = ProcessTree([*shell, command], stdin=subprocess.DEVNULL, stdout=said, stderr=said)
        try:
            if status := tree.child.wait():
                said.seek(0)
                output.learn_environment()
                lines = output.tail(said.read().decode(errors="replace"), STDERR_LINES)
                raise UserError(
                    "\n  ".join([f"The reset command {describe_exit(status)}.", *lines]),
                    "Fix --reset-cmd. Nothing runs on state that was not reset.",
                )
        except BaseException:
            tree.end()
            raise
    return tree


def compare(
    suite: Suite, first: CaseFinished, second: CaseFinished, output: OutputRedactor
) -> Unstable | None:
    """What the case ignores, and its own `{{unique}}`, are known to change and are left out."""
    found = differences({"status": first.status}, {"status": second.status})
    for one, other in zip(first.steps, second.steps, strict=True):
        ignore = [path for each in one.step.assertions for path in each.ignore or ()]
        before, after = _parts(one), replace_text(_parts(other), second.unique, first.unique)
        for part in before:
            for path, *sides in differences(before[part], after[part], ignore, MAX_ROWS):
                found.append(Difference((*one.path, part, *path), *sides))
    if not found:
        return None
    return Unstable(
        suite_id=output.text(suite.id),
        case_id=output.text(first.case.id),
        case_name=output.text(first.case.name),
        rows=difference_rows(found, output),
        newly_failing=first.status == "passed" and second.status != "passed",
    )


def _parts(step: StepResult) -> dict[str, Any]:
    answer = step.answer or {}
    parts = {
        "isError": answer.get("isError", False),
        "structuredContent": answer.get("structuredContent"),
        "content": answer.get("content") or answer.get("contents") or answer.get("messages"),
        "body": None,
    }
    with suppress(NoBody):
        parts |= {"body": body_of(answer), "content": None}
    return parts
