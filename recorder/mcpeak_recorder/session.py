"""One run of a server, with its HTTP recorded, replayed, or both."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from mcpeak_recorder.calls import Call, CallReport, Calls
from mcpeak_recorder.child.environment import OFFLINE_LAUNCHERS
from mcpeak_recorder.child.launcher import Launcher
from mcpeak_recorder.errors import UserError
from mcpeak_recorder.interrupts import deferred_interrupts
from mcpeak_recorder.proxy.gate import Client, Gate
from mcpeak_recorder.proxy.trust import Trust
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.replay.replayer import Replayer
from mcpeak_recorder.replay.responder import respond
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.summary import Notes, Summary, summarise

if TYPE_CHECKING:
    from mcpeak_recorder.capture.recorder import Recorder
    from mcpeak_recorder.store.writer import Writer

Mode = Literal["record", "replay", "record-missing", "append"]
_WRITER_MODES: dict[str, Any] = {"record": "new", "record-missing": "extend", "append": "append"}


class Session:
    """Synchronous, and safe to use from several threads. Always `close` it."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        mode: Mode,
        *,
        command: Sequence[str],
        forwarded: Mapping[str, str],
        settings: Settings,
        force: bool = False,
        allow_network: bool = False,
    ) -> None:
        if mode == "record-missing" and not os.path.exists(path):
            mode = "record"
        self.mode, self._path, self._allow_network = mode, os.fspath(path), allow_network
        self.redactor = Redactor(settings)
        self._environ = {**os.environ, **forwarded}
        sealed = mode == "replay" and not allow_network
        self._trust = None if sealed else Trust(self._environ, settings)
        self._notes, self._calls, self._loading = Notes(), Calls(), threading.Lock()
        self._replayer: Replayer | None = None
        self._writer: Writer | None = None
        self._recorder: Recorder | None = None
        self._suite_of: dict[str | None, str | None] = {}
        self._closed = self._finished = False
        if mode in ("replay", "record-missing"):
            self._replayer = Replayer(
                self._path, forwarded, settings, self.redactor, self._calls, self._notes
            )
        else:
            self.redactor.learn_environment(forwarded)
        known = self._replayer.addresses if self._replayer and mode == "replay" else {}
        self._gate = Gate(self._serve, self._notes, relays=not sealed)
        self._launcher = Launcher(self._gate, self._trust, known)
        try:
            if mode != "replay":
                self._open_writer(command, forwarded, force)
        except BaseException:
            self._release()
            raise

    def spawn(
        self, command: Sequence[str], env: Mapping[str, str], **options: Any
    ) -> "subprocess.Popen[Any]":
        """Start the server, or start it again. `options` are those of `subprocess.Popen`."""
        stand_ins = self._replayer.stand_ins if self._replayer else {}
        offline = {} if self._writer else OFFLINE_LAUNCHERS
        process = self._launcher.spawn(command, {**env, **stand_ins, **offline}, **options)
        threading.Thread(target=self._load_ahead, daemon=True).start()
        return process

    def describe_server(self, info: dict[str, Any], tools: list[dict[str, Any]]) -> None:
        if self._writer:
            self._writer.describe_server(info, tools)

    def begin_call(
        self, case: str | None, tool: str, arguments: Any, suite: str | None = None
    ) -> Call:
        call = Call(self._label(case, suite), tool, arguments)
        self.redactor.learn_arguments(arguments)
        if self._writer and not (self._replayer and self._replayer.has_seen(call)):
            self._calls.row_of(call)
        self._calls.begin(call)
        self._notes.tool_calls += 1
        return call

    def end_call(
        self, call: Call, answer: dict[str, Any] | None, error: str | None = None
    ) -> CallReport:
        """When this returns, the call and its finished HTTP calls would outlive a crash."""
        self._calls.end(call)
        if self._writer and call.row is not None:
            self._writer.end_tool_call(call.row, answer, error)
            self._load_recorder().flush()
        return call.report(self.redactor)

    def rewind(self) -> None:
        """Offer every recorded answer again."""
        if self._replayer:
            self._replayer.rewind()

    def close(self, finished: bool) -> Summary:
        """Only a `finished` recording takes the place of an older one."""
        if not self._closed:
            with deferred_interrupts():
                self._closed = True
                self._finish(finished)
        network = "allowed" if self._allow_network else "unenforced"
        network = "isolated" if self._launcher.isolated else network
        self._notes.stray_misses = self._calls.outside.misses
        summary = summarise(self._notes, self.mode, self._path, self._finished, network)
        return summary._replace(warnings=[*map(self.redactor.text, summary.warnings)])

    def _label(self, case: str | None, suite: str | None) -> str | None:
        """A case id that an earlier suite has used is prefixed with its own suite's id."""
        qualified = f"{suite}/{case}"
        if self._replayer and qualified in getattr(self._replayer.load(), "cases", ()):
            return qualified
        return (
            qualified if self._writer and self._suite_of.setdefault(case, suite) != suite else case
        )

    def _finish(self, finished: bool) -> None:
        self._gate.close()
        try:
            if self._writer:
                self._path = self._load_recorder().close(finished)
            if self._replayer and finished:
                self._replayer.note_unused()
            self._finished = finished
        finally:
            self._release()

    def _release(self) -> None:
        self._gate.close()
        self._launcher.close()
        if self._replayer:
            self._replayer.close()

    def _open_writer(
        self, command: Sequence[str], forwarded: Mapping[str, str], force: bool
    ) -> None:
        from mcpeak_recorder.store.writer import Writer

        self._writer = self._calls.writer = Writer(
            self._path,
            self.redactor,
            mode=_WRITER_MODES[self.mode],
            command=list(command),
            forwarded=dict(forwarded),
            force=force,
        )

    def _load_ahead(self) -> None:
        """Runs while the server starts. Whoever needs the result next meets any error again."""
        with contextlib.suppress(UserError):
            if self._replayer:
                self._replayer.load()
            if self._writer:
                self._load_recorder()

    def _load_recorder(self) -> "Recorder":
        with self._loading:
            if not self._recorder:
                from mcpeak_recorder.capture.flows import Flows
                from mcpeak_recorder.capture.recorder import Recorder
                from mcpeak_recorder.capture.upstream import Upstream

                assert self._writer and self._trust
                upstream = Upstream(self._environ, self._trust)
                recorded = self._replayer.answer_if_recorded if self._replayer else None
                flows = Flows(self._writer, self._calls, upstream, self._notes, recorded)
                self._recorder = Recorder(self._writer, flows, upstream, self._notes)
            return self._recorder

    def _serve(self, client: Client) -> None:
        if self._writer:
            self._load_recorder().serve(client, self._launcher.context_for)
        elif self._replayer:
            respond(client, self._launcher.context_for, self._replayer.answer, self._notes)


open_session = Session
