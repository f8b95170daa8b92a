"""A mock's calls as lines of JSON, for tests in any language."""

import os
from collections.abc import Callable

from mcpeak.mock.responses import KINDS
from mcpeak.mock.server import Call
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError


class CallLog:
    """Each line is whole and on disk before its client is answered."""

    def __init__(self, path: str, report: Callable[[str], None]) -> None:
        self._path, self._report = path, report
        try:
            is_log = _is_empty_or_a_log(path)
            self._append(b"")
        except OSError as error:
            hint = "Check that the folder exists and is writable."
            raise UserError(f"Cannot write {path}: {error.strerror}.", hint) from None
        if not is_log:
            raise UserError(f"{path} is not a mock's log.", "Give --log a file of its own.")

    def add(self, call: Call) -> None:
        answer = call.answer
        line = {
            "method": call.method,
            KINDS[call.method]: call.tool,
            "arguments": call.arguments,
            "rule": answer.rule,
            "state": str(answer.state),
            **({"fault": answer.fault} if answer.fault else {"result": answer.result}),
        }
        try:
            self._append(jsontext.encode(line) + b"\n")
        except OSError as error:
            self._report(f"Cannot add a call to {self._path}: {error.strerror}.")

    def _append(self, data: bytes) -> None:
        """Opened each time, since tests delete the log between them. Arguments may be secret."""
        with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(data)


def _is_empty_or_a_log(path: str) -> bool:
    if not os.path.isfile(path):
        return True
    with open(path, "rb") as file:
        start = file.read(10)
    return not start.strip() or start == b'{"method":'
