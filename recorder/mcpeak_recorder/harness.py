"""One run of a server, with its HTTP recorded, replayed, or both.

Only what the server needs in order to start is loaded before it does. The rest loads meanwhile.
"""

import contextlib
import functools
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.interrupts import deferred_interrupts
from mcpeak_recorder.base.once import once
from mcpeak_recorder.calls import Call, CallReport, Calls
from mcpeak_recorder.child.environment import OFFLINE_LAUNCHERS
from mcpeak_recorder.child.launcher import Launcher
from mcpeak_recorder.model import ServerDescription
from mcpeak_recorder.proxy.gate import Client, Gate
from mcpeak_recorder.proxy.trust import Trust
from mcpeak_recorder.replay.source import Source
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.summary import Notes, Summary, summarise

if TYPE_CHECKING:
    from ssl import SSLContext

    from mcpeak_recorder.capture.recorder import Recorder
    from mcpeak_recorder.redaction.redactor import Redactor
    from mcpeak_recorder.replay.replayer import Replayer
    from mcpeak_recorder.store.writer import Writer

Mode = Literal["record", "replay", "record-missing", "append"]
_WRITER_MODES: dict[str, Any] = {"record": "new", "record-missing": "extend", "append": "append"}


class Harness:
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
        self._forwarded, self._settings = dict(forwarded), settings
        self._notes, self._calls = Notes(), Calls()
        self._suite_of: dict[str | None, str | None] = {}
        self._inherited: dict[str, str] = {}
        self._closed = self._finished = False
        self._redactor = once(self._make_redactor)
        self._replayer, self._recorder = once(self._make_replayer), once(self._make_recorder)
        sealed = mode == "replay" and not allow_network
        self._trust = None if sealed else Trust(os.environ | self._forwarded, settings)
        with contextlib.ExitStack() as held:
            self._source = None
            if mode in ("replay", "record-missing"):
                self._source = Source(self._path, forwarded, self._notes)
                held.enter_context(self._source.recording)
            self._stand_ins = self._source.stand_ins if self._source else {}
            known = self._source.recording.addresses() if self._source and mode == "replay" else {}
            self._gate = Gate(self._serve, self._tls_for, self._notes, relays=not sealed)
            held.callback(self._gate.close)
            self._launcher = Launcher(self._gate, self._trust, known)
            held.callback(self._launcher.close)
            self._writer = None if mode == "replay" else self._make_writer(command, force)
            self._held = held.pop_all()

    @property
    def redactor(self) -> Redactor:
        if self._source:
            self._replayer()  # It makes the redactor adopt the recording's labels.
        return self._redactor()

    def spawn(
        self, command: Sequence[str], env: Mapping[str, str], **options: Any
    ) -> subprocess.Popen[Any]:
        """Start the server, or start it again. `options` are those of `subprocess.Popen`."""
        offline = {} if self._writer else OFFLINE_LAUNCHERS
        process = self._launcher.spawn(command, {**env, **self._stand_ins, **offline}, **options)
        threading.Thread(target=self._load_ahead, daemon=True).start()
        return process

    def describe_server(self, info: dict[str, Any], tools: list[dict[str, Any]]) -> None:
        if self._writer:
            self._writer.describe_server(ServerDescription(info=info, tools=tools))

    def begin_call(
        self, case: str | None, tool: str, arguments: Any, suite: str | None = None
    ) -> Call:
        call = Call(case, tool, arguments)
        call.put_off = functools.partial(self._take_in, call, case, suite)
        # A server's own timeouts must not run while something slow is loaded.
        if self._writer or (self._source and self._source.is_large):
            self._load()
            call.take_in()
        self._calls.begin(call)
        self._notes.tool_calls += 1
        return call

    def end_call(
        self, call: Call, answer: dict[str, Any] | None, error: str | None = None
    ) -> CallReport:
        """When this returns, the call and its finished HTTP calls would outlive a crash."""
        call.take_in()
        self._calls.end(call)
        if self._writer and call.row is not None:
            self._recorder().settle()
            with deferred_interrupts():
                self._writer.end(call.row, answer, error)
                self._writer.write()
        return call.report(self._redactor())

    def rewind(self) -> None:
        """Offer every recorded answer again."""
        if self._source:
            self._replayer().rewind()

    def close(self, finished: bool) -> Summary:
        """Only a `finished` recording takes the place of an older one."""
        if not self._closed:
            with deferred_interrupts(), self._held:
                self._closed = True
                self._finish(finished)
        network = "allowed" if self._allow_network else "unenforced"
        network = "isolated" if self._launcher.isolated else network
        self._notes.stray_misses = self._calls.outside.misses
        summary = summarise(self._notes, self.mode, self._path, self._finished, network)
        return summary._replace(warnings=[self._redactor().text(w) for w in summary.warnings])

    def _take_in(self, call: Call, case: str | None, suite: str | None) -> None:
        call.case = self._label(case, suite)
        if self._writer and not (self._source and self._replayer().has_seen(call)):
            self._calls.row_of(call)
        else:
            self.redactor.learn_arguments(call.arguments)

    def _label(self, case: str | None, suite: str | None) -> str | None:
        """A case id that an earlier suite has used is prefixed with its own suite's id."""
        qualified = f"{suite}/{case}"
        if self._source and qualified in self._replayer().cases:
            return qualified
        is_taken = self._writer and self._suite_of.setdefault(case, suite) != suite
        return qualified if is_taken else case

    def _finish(self, finished: bool) -> None:
        self._gate.close()
        bypassed = self._notes.blocked if self._launcher.isolated else self._notes.not_http
        bypassed.update(self._launcher.direct_connections())
        try:
            if self._source:
                self._replayer().finish(note_unused=finished)
        finally:
            if self._writer:
                self._path = self._recorder().close(finished)
        self._finished = finished

    def _load(self) -> None:
        if self._source:
            self._replayer()
        if self._writer:
            self._recorder()

    def _load_ahead(self) -> None:
        with contextlib.suppress(UserError):
            self._load()

    def _serve(self, client: Client) -> None:
        (self._recorder() if self._writer else self._replayer()).serve(client)

    def _tls_for(self, host: str) -> SSLContext:
        return self._launcher.context_for(host)

    def _make_redactor(self) -> Redactor:
        from mcpeak_recorder.redaction.redactor import Redactor

        redactor = Redactor(self._settings)
        redactor.learn_environment(self._forwarded | self._stand_ins)
        return redactor

    def _make_writer(self, command: Sequence[str], force: bool) -> Writer:
        from mcpeak_recorder.store.writer import Writer

        named = self._forwarded
        if self.mode == "append":
            named = {name: named[name] for name in self._redactor().learn_environment(named)}
            self._inherited = {n: value for n, value in self._forwarded.items() if n not in named}
        self._calls.writer = Writer(
            self._path,
            self._redactor(),
            mode=_WRITER_MODES[self.mode],
            command=command,
            forwarded=named,
            force=force,
        )
        return self._calls.writer

    def _make_replayer(self) -> Replayer:
        from mcpeak_recorder.replay.replayer import Replayer

        assert self._source
        recording = self._source.recording
        return Replayer(recording, self._settings, self._redactor(), self._calls, self._notes)

    def _make_recorder(self) -> Recorder:
        from mcpeak_recorder.capture.flows import Flows
        from mcpeak_recorder.capture.recorder import Recorder
        from mcpeak_recorder.capture.upstream import Upstream
        from mcpeak_recorder.capture.variables import InheritedSettings

        assert self._writer and self._trust
        upstream = Upstream(os.environ | self._forwarded, self._trust)
        recorded = self._replayer().answer_if_recorded if self._source else None
        settings = InheritedSettings(self._inherited, self._writer)
        flows = Flows(self._writer, self._calls, upstream, self._notes, recorded, settings)
        return Recorder(self._writer, flows, upstream, self._notes)
