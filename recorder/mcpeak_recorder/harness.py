"""One run of a server, with its HTTP recorded, replayed, or both."""

import contextlib
import os
import socket
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
lazy import asyncio

from mcpeak_recorder.base.interrupts import deferred_interrupts
from mcpeak_recorder.base.zones import zone_of
from mcpeak_recorder.child.environment import OFFLINE_LAUNCHERS
from mcpeak_recorder.child.go import loopback_advice
from mcpeak_recorder.child.launcher import Launcher
from mcpeak_recorder.matching import Miss
from mcpeak_recorder.model import (
    ClientExchange,
    Operation,
    RecordedCase,
    ServerDescription,
)
from mcpeak_recorder.operations import OperationReport, RunningOperation, RunningOperations
from mcpeak_recorder.overrides import Override
from mcpeak_recorder.preload_link import PreloadLink
from mcpeak_recorder.proxy.gate import Client, Gate
from mcpeak_recorder.proxy.trust import Trust
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.replay.responder import respond
from mcpeak_recorder.responders import Responders
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.summary import Notes, Summary, summarise
from mcpeak_recorder.transcript import Transcript
lazy from mcpeak_recorder.capture.forwarder import Forwarder
lazy from mcpeak_recorder.capture.upstream import Upstream
lazy from mcpeak_recorder.matching.clock import ServerClock
lazy from mcpeak_recorder.matching.evidence import Evidence
lazy from mcpeak_recorder.replay.replayer import Replayer
lazy from mcpeak_recorder.replay.source import Source
lazy from mcpeak_recorder.store.writer import Writer
lazy from mcpeak_recorder.unchanged import unchanged

type Mode = Literal["live", "record", "replay", "record-missing", "append"]
_WRITER_MODES: dict[str, Any] = {"record": "new", "record-missing": "extend", "append": "append"}


@dataclass(frozen=True, kw_only=True, slots=True)
class CaseReport:
    findings: list[Miss]
    """What the recording holds and the server no longer sent. Each fails the case."""


class Harness:
    """Stands between a server and its APIs. Always `close` it.

    Cases run one at a time. Operations outside a case may overlap, from several threads.
    In the mode `live` there is no recording, and `path` is None.
    A replay with `learning` is the second run of a recording, which adds to that evidence.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        mode: Mode,
        *,
        command: Sequence[str],
        forwarded: Mapping[str, str],
        settings: Settings,
        force: bool = False,
        allow_network: bool = False,
        learning: Evidence | None = None,
    ) -> None:
        self._path = os.fspath(path or "")
        self._discards_failures = mode == "record-missing"
        if mode == "record-missing" and not os.path.exists(self._path):
            mode = "record"
        self.mode: Mode = mode
        self._command, self._forwarded = command, forwarded
        self._allow_network, self._environ = allow_network, os.environ | dict(forwarded)
        self._notes, self._operations = Notes(), RunningOperations()
        self._case: RecordedCase | None = None
        self._summary: Summary | None = None
        self._forwarder: Forwarder | None = None
        self._is_serving = False
        self.redactor = Redactor(settings)
        self.stand_ins: Mapping[str, str] = {}
        """The variables that the server gets in place of credentials that were not forwarded."""
        sealed = mode == "replay" and not allow_network
        self._trust = None if sealed else Trust(command, self._environ, settings)
        with contextlib.ExitStack() as held:
            source = None
            if mode in ("replay", "record-missing"):
                source = Source(self._path, forwarded, self._notes)
                held.enter_context(source.recording)
                self.stand_ins = source.stand_ins
            self.redactor.learn_environment({**forwarded, **self.stand_ins})
            self._gate = Gate(self._notes, relays=not sealed)
            held.callback(self._gate.close)
            addresses = source.recording.addresses() if source and mode == "replay" else {}
            self._launcher = Launcher(self._gate, self._trust, addresses)
            held.callback(self._launcher.close)
            self._link = PreloadLink(self._launcher.folder)
            held.callback(self._link.close)
            self._zone = zone_of(self._environ)
            self._replayer = None
            if source:
                self._replayer = self._open_replayer(source, settings, learning)
            self._responders = Responders(
                self._operations, self.redactor, self._replayer, self._notes, command
            )
            self._writer, inherited = self._open_writer(force)
            self.evidence = None
            """While recording: what is known of the values that the server generates."""
            if self._writer:
                self._link.watch_draws()
                given = (*command, *forwarded.values())
                self.evidence = Evidence(self.redactor, self._link.new_draws, given)
            self._transcript = Transcript(
                self._writer, self.redactor, inherited, self.evidence, self._notes
            )
            self._held = held.pop_all()

    def spawn(
        self, command: Sequence[str], env: Mapping[str, str], **options: Any
    ) -> subprocess.Popen[Any]:
        """Start the server, or start it again. `options` are those of `subprocess.Popen`."""
        offline = {**OFFLINE_LAUNCHERS, "TZ": self._zone} if self.mode == "replay" else {}
        if self._replayer:
            self._replayer.start_server()
        process = self._launcher.spawn(command, {**env, **self.stand_ins, **offline}, **options)
        # Only now, so that mitmproxy is imported while the server starts.
        self.start()
        return process

    def start(self) -> None:
        """Begin to serve. `spawn` does so by itself."""
        if self._is_serving:
            return
        if self.mode != "replay":
            assert self._trust
            upstream = Upstream(self._environ, self._trust)
            self._forwarder = Forwarder(self._responders, self._transcript, upstream, self._notes)
            self._held.callback(self._forwarder.close)
        self._is_serving = True
        if self._forwarder and self._writer:
            self._forwarder.run(self._writer.open())
        self._gate.open(self._serve, self._launcher.context_for)

    @property
    def is_isolated(self) -> bool:
        """Whether the server that was started last has no network but the recording."""
        return self._launcher.isolated

    @property
    def needs_fresh_server(self) -> bool:
        """The case that has begun goes to the real API, but the server has a recorded login."""
        return self._replayer is not None and self._replayer.needs_fresh_server

    def connect(self, host: str, port: int, timeout: float | None) -> socket.socket:
        """Like `socket.create_connection`, and it also reaches a server that is sealed off."""
        return self._launcher.connect(host, port, timeout)

    def set_suites(self, suites: Mapping[str, Sequence[str]]) -> None:
        """Name every case of each suite of this run, also those that are not selected."""
        if self._writer:
            self._writer.set_suites(suites)
        if self._replayer:
            self._replayer.suites = set(suites)

    def describe_server(self, server: ServerDescription) -> None:
        if self._writer:
            self._writer.describe_server(server)

    def begin_case(self, case: str, suite: str = "") -> str:
        """Gives what `{{unique}}` stands for in it."""
        recorded = self._replayer.begin_case(case, suite) if self._replayer else None
        is_new = recorded is None and self.mode != "replay"
        unique = recorded.unique if recorded else ""
        if is_new:
            unique = f"u{os.urandom(5).hex()[:9]}"
        self._case = RecordedCase(
            id=case, suite=suite, unique=unique, facts={"timeZone": self._zone}
        )
        self._transcript.begin_case(self._case, is_new=is_new)
        return unique

    def begin(self, operation: Operation, overrides: Sequence[Override] = ()) -> RunningOperation:
        """Call it just before the operation is sent to the server."""
        case, suite = (self._case.id, self._case.suite) if self._case else (None, "")
        running = RunningOperation(operation, case, suite, overrides)
        if self._replayer or not self._writer:
            self.redactor.learn_arguments(operation.params, in_suite=case is not None)
        is_recorded = self._replayer is not None and self._replayer.begin(running)
        if self._writer and not is_recorded:
            self._transcript.add_operation(running)
        self._operations.add(running)
        self._notes.operations[operation.method] += 1
        return running

    def end(
        self,
        running: RunningOperation,
        result: dict[str, Any] | None,
        error: str | None = None,
        *,
        error_code: int | None = None,
        exchanges: Sequence[ClientExchange] = (),
    ) -> OperationReport:
        """When this returns, the operation and its finished HTTP calls would outlive a crash."""
        self._operations.remove(running)
        if self._replayer:
            self._replayer.end(running)
        if self._forwarder:
            self._forwarder.settle()
        self._transcript.end_operation(running, result, error, error_code, exchanges)
        return running.report(self.redactor)

    def end_case(self, passed: bool) -> CaseReport:
        """Raises UserError once the recording cannot be written, since the run must then stop."""
        case, self._case = self._case, None
        assert case, "No case has begun."
        if self._transcript.failure:
            raise self._transcript.failure
        findings = self._replayer.end_case() if self._replayer else []
        if self._discards_failures and not passed:
            self._transcript.discard_case(case)
        return CaseReport(findings=findings)

    def close(self, finished: bool) -> Summary:
        """Only a `finished` recording takes the place of an older one."""
        if not self._summary:
            with deferred_interrupts(), self._held:
                try:
                    self._finish(finished)
                except BaseException:
                    finished = False
                    raise
                finally:
                    self._summary = self._summarise(finished)
        return self._summary

    def _open_replayer(
        self, source: Source, settings: Settings, learning: Evidence | None
    ) -> Replayer:
        # A run that may reach the real API keeps the real time.
        clock = ServerClock(zone=self._zone)
        if self.mode == "replay" and not settings.real_clock:
            self._zone = source.zone or self._zone
            clock = ServerClock(self._link, self._zone, is_second_run=learning is not None)
        return Replayer(
            source.recording,
            settings,
            self.redactor,
            self._notes,
            clock=clock,
            records_missing=self.mode == "record-missing",
            evidence=learning,
        )

    def _open_writer(self, force: bool) -> tuple[Writer | None, dict[str, str]]:
        """The writer, and the variables that it is not told of unless a request shows them."""
        if self.mode not in _WRITER_MODES:
            return None, {}
        named = forwarded = self._forwarded
        if self.mode == "append":
            # The server has the client's whole environment, most of which it never reads.
            named = {name: forwarded[name] for name in self.redactor.learn_environment(forwarded)}
        writer = Writer(
            self._path,
            self.redactor,
            mode=_WRITER_MODES[self.mode],
            command=self._command,
            forwarded=named,
            force=force,
            unchanged=lambda parts: unchanged(parts, self.redactor),
        )
        if self.mode == "append":
            writer.add_facts({"timeZone": self._zone})
        return writer, {name: value for name, value in forwarded.items() if name not in named}

    def _serve(self, client: Client) -> None:
        if self._forwarder:
            self._forwarder.serve(client)
        else:
            respond(client, self._responders.answer_offline, self._notes)

    def _finish(self, finished: bool) -> None:
        self._gate.close()
        bypassed = self._notes.blocked if self._launcher.isolated else self._notes.not_http
        bypassed.update(self._launcher.direct_connections())
        if self.evidence:
            self.evidence.has_other_connections = bool(bypassed)
        try:
            if self._replayer:
                self._replayer.finish(self._operations.outside, is_complete=finished)
        finally:
            if self._writer:
                self._close_writer(self._writer, finished)

    def _close_writer(self, writer: Writer, finished: bool) -> None:
        if self._forwarder:
            self._forwarder.end_open_calls()
            self._path = self._forwarder.run(writer.close(finished))
        else:
            self._path = asyncio.run(writer.close(finished))
        self._notes.saved, self._notes.set_aside = writer.saved.lines, writer.saved.set_aside

    def _summarise(self, finished: bool) -> Summary:
        network = "allowed" if self._allow_network else "unenforced"
        if self._launcher.isolated:
            network = "isolated"
        self._notes.stray_misses = self._operations.outside.misses
        any_captured = self._notes.any_captured
        self._notes.go_advice = loopback_advice(
            self._command, self._forwarded, any_captured=any_captured
        )
        summary = summarise(self._notes, self.mode, self._path, finished, network)
        return summary._replace(warnings=[self.redactor.text(w) for w in summary.warnings])
