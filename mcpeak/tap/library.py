"""A real server on a recording, for a test that brings its own MCP client."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from types import TracebackType
from typing import Self

from mcpeak.config import load_config
from mcpeak.files import FilePath
from mcpeak.model.target import Launch, Target, require_variables
from mcpeak.tap.conversation import Conversation
from mcpeak.tap.fronts import HttpFront, StdioFront
from mcpeak.terminal import printable
from mcpeak_recorder import Harness
from mcpeak_recorder.base.errors import UserError

RECORD_VARIABLE = "MCPEAK_RECORD"


class ReplayMiss(AssertionError):
    """The server's HTTP requests were not those of the recording."""


class RecordedServer:
    """Use it in a `with` block, whose end raises `ReplayMiss` after a miss.

    `env` gives variables, or names ours. With `url`, the command listens there. `case` lets
    tests share a recording, and `record` defaults to whether MCPEAK_RECORD is set.
    """

    def __init__(
        self,
        command: Sequence[FilePath],
        recording: FilePath,
        *,
        url: str = "",
        env: Mapping[str, str] | Iterable[str] = (),
        cwd: FilePath | None = None,
        case: str | None = None,
        record: bool | None = None,
        allow_network: bool = False,
    ) -> None:
        if isinstance(command, str) or not command:
            raise UserError("The command must be a list of words.", 'As in ["node", "server.mjs"].')
        if record is None:
            record = os.environ.get(RECORD_VARIABLE, "") not in ("", "0")
        self.is_recording = record
        self.unique = ""
        """With a `case`: a name that is new in each recording, and the same in its replays."""
        self._path, self._case = os.fspath(recording), case
        self._is_closed = False
        given = dict(env) if isinstance(env, Mapping) else {}
        launch = Launch(
            command=[os.fspath(word) for word in command],
            forwarded=given,
            cwd=os.fspath(cwd) if cwd else None,
        )
        target = replace(Target.of(url=url), launch=launch)
        target = target.forwarding([name for name in env if name not in given])
        if record:
            require_variables(target)
        with ExitStack() as undo:
            self._harness = self._open_harness(target, allow_network)
            undo.callback(self._harness.close, finished=False)
            self._begin_case()
            self._conversation = Conversation(self._harness)
            self._front: HttpFront | StdioFront
            if target.endpoint:
                self._front = HttpFront(target.endpoint, target, self._harness, self._conversation)
            else:
                self._front = StdioFront(target, self._harness, self._conversation)
            undo.pop_all()

    @property
    def command(self) -> list[str]:
        """What the client starts in place of the server. It needs no variables."""
        if isinstance(self._front, HttpFront):
            raise UserError("This server speaks HTTP.", "Give the client its `url`.")
        return self._front.command

    @property
    def url(self) -> str:
        """Where the client connects in place of the server's own URL."""
        if isinstance(self._front, StdioFront):
            raise UserError("This server speaks on stdio.", "Give the client its `command`.")
        return self._front.url

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, _kind: object, error: BaseException | None, _trace: TracebackType | None
    ) -> None:
        self.close(error)

    def close(self, error: BaseException | None = None) -> None:
        """`error` is what failed the test. Nothing is then replaced, and it is told of misses."""
        __tracebackhide__ = True
        if self._is_closed:
            return
        self._is_closed = True
        try:
            self._front.close()
            self._conversation.end()
            if self._case:
                self._harness.end_case(passed=error is None)
        finally:
            failure = self._front.failure or self._conversation.failure
            summary = self._harness.close(finished=not error and not failure)
        print(*map(printable, summary.lines + summary.warnings), sep="\n", file=sys.stderr)
        if summary.set_aside:
            failure = failure or UserError("\n".join(summary.lines))
        missed = printable("\n\n".join("\n".join(miss.lines()) for miss in summary.misses))
        if error:
            for note in filter(None, (missed, failure)):
                error.add_note(str(note))
        elif failure:
            raise failure
        elif missed:
            raise ReplayMiss(f"{missed}\nTo record this test again, set {RECORD_VARIABLE}=1.")

    def _open_harness(self, target: Target, allow_network: bool) -> Harness:
        assert target.launch
        folder = os.path.dirname(self._path) or "."
        if self.is_recording:
            os.makedirs(folder, exist_ok=True)
        elif not os.path.exists(self._path):
            raise UserError(
                f"There is no recording {self._path}.",
                f"Make it with {RECORD_VARIABLE}=1, or with pytest --mcpeak-record.",
            )
        return Harness(
            self._path,
            "record" if self.is_recording else "replay",
            command=target.launch.command,
            forwarded=target.launch.forwarded,
            settings=load_config(folder).recorder,
            force=True,
            allow_network=allow_network,
        )

    def _begin_case(self) -> None:
        if not self._case:
            return
        # Each test is a suite of its own, so that recording one keeps the others.
        self._harness.set_suites({self._case: [self._case]})
        self.unique = self._harness.begin_case(self._case, self._case)
        if not self.unique:
            # A suite or a real client made the recording, so its calls are matched as they come.
            self._harness.end_case(passed=True)
            self._case = None
