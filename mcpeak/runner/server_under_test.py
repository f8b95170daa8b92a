"""The server under test: started, asked, replaced after a crash or a hang, and ended."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from time import monotonic

from mcpeak.model.suite import Case, Json, Suite
from mcpeak.model.target import Target
from mcpeak.output_redaction import OutputRedactor
from mcpeak.protocol.client.answers import Answers
from mcpeak.protocol.client.client import START_SECONDS, STDERR_LINES, Client
from mcpeak.protocol.client.transport import ClientError, ConnectionLost, RequestTimeout
from mcpeak.protocol.revisions import OFFER_KEY, RpcError, member
from mcpeak.runner.events import HttpReport, Notice
from mcpeak.runner.server_log import ServerLog
from mcpeak.target_secrets import redactor_for
from mcpeak_recorder import CALL_TOOL, Interaction, Operation, Request, Settings
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural
lazy from mcpeak_recorder import (
    Evidence,
    Harness,
    Miss,
    Mode,
    OperationReport,
    Override,
    RunningOperation,
)

_PROBE_SECONDS = 1.0
_NOISE_LINES = 5
_OTHER_OFFERS = {"resources", "prompts"}


def open_harness(
    target: Target,
    path: str | None,
    mode: Mode,
    settings: Settings,
    *,
    variables: Iterable[str] = (),
    force: bool = False,
    allow_network: bool = False,
    learning: Evidence | None = None,
) -> Harness:
    """Put a recording behind a server. `variables` are those that the cases refer to."""
    if not (launch := target.launch):
        raise UserError(
            "A recording needs a server that MCPeak starts, not one that is running.",
            "Add its command, as in --url URL -- COMMAND.",
        )
    referred = {name: os.environ[name] for name in variables if name in os.environ}
    forwarded = referred | launch.expanded | launch.forwarded
    return Harness(
        path,
        mode,
        command=launch.command,
        # With stand-ins, a second run also learns what a server derives from its credentials.
        forwarded={} if learning else forwarded,
        settings=settings,
        force=force,
        allow_network=allow_network,
        learning=learning,
    )


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What came of an operation. Without a result, `error` says why."""

    interaction: Interaction
    error: ClientError | RpcError | None
    http: HttpReport
    stderr: str

    @property
    def server_died(self) -> bool:
        return isinstance(self.error, ConnectionLost)

    @property
    def sent(self) -> Sequence[Request] | None:
        """The real requests, or None where they cannot be seen."""
        return [each.request for each in self.http.sent] if self.http else None


class ServerUnderTest:
    """Use it in a `with` block. After `stop`, the next `ready` starts a new server."""

    def __init__(
        self,
        target: Target,
        harness: Harness | None = None,
        *,
        settings: Settings | None = None,
        era: str = "auto",
        start_timeout: float = START_SECONDS,
        stderr_lines: int = STDERR_LINES,
    ) -> None:
        self.harness = harness
        self.output = OutputRedactor(
            harness.redactor if harness else redactor_for(target, settings)
        )
        self.has_died = False
        self.running: RunningOperation | None = None
        """For other threads to watch the HTTP calls of an operation."""
        self.listed_tools: dict[str, None] = {}
        self.called_tools: set[str] = set()
        self._target, self._era, self._start_timeout = target, era, start_timeout
        self._stderr_lines = stderr_lines
        self._notices: list[Notice] = []
        self._noted: set[Notice] = set()
        self._client: Client | None = None
        self._is_interrupted = self._is_open = self._may_be_stuck = self._is_gone = False
        self._log = ServerLog(self.output, stderr_lines)

    def __enter__(self) -> ServerUnderTest:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def tools(self) -> Mapping[str, Json]:
        """Those of the last listing, by name."""
        return self._client.tools if self._client else {}

    @property
    def is_mock(self) -> bool:
        return any(member(tool, "_meta", OFFER_KEY) is not None for tool in self.tools.values())

    @property
    def is_replaying(self) -> bool:
        return self.harness is not None and self.harness.mode == "replay"

    def lacks_tool(self, name: str) -> bool:
        return bool(self.tools) and name not in self.tools and name not in self.start().dropped

    def interrupt(self) -> None:
        """From another thread: the operation that is running raises KeyboardInterrupt."""
        self._is_interrupted = True
        if client := self._client:
            client.close()

    def start(self) -> Client:
        """Start the server without waiting for it."""
        if not self._client:
            spawn = self.harness.spawn if self.harness else None
            dial = self.harness.connect if self.harness else None
            self._client = Client(self._target, spawn, self.output.redactor, dial)
            self._is_open = False
        return self._client

    def ready(self) -> Client:
        """A client of a server that answers, with its tools listed. Raises UserError."""
        self._recover()
        client = self.start()
        try:
            if not self._is_open:
                self._open(client)
            elif client.tools_changed:
                self._list_tools(client)
        except ClientError as error:
            client.close()
            self._client = None
            self._raise_if_interrupted()
            raise client.explain(error, self._stderr_lines) from None
        return client

    def stop(self) -> None:
        client, self._client = self._client, None
        self._may_be_stuck = self._is_gone = False
        if client:
            client.close()
            if client.noise_count:
                message = (
                    f"The server's output had {plural(client.noise_count, 'line')} of something "
                    "other than JSON-RPC. That breaks some clients: log to stderr instead."
                )
                self.note(message, *client.noise[:_NOISE_LINES])

    def learn_secrets(self, suites: Iterable[Suite]) -> None:
        """Hide the credentials in these suites from the first case on."""
        # A recording numbers its secrets in the order of its calls.
        if not self.harness or self.harness.mode == "live":
            self.output.learn_cases([suite.to_json() for suite in suites])

    def variables(self, names: Collection[str]) -> Mapping[str, str]:
        """The values of `{{env.NAME}}`. Raises UserError."""
        if not names:
            return {}
        known = {**(self.harness.stand_ins if self.harness else {}), **os.environ}
        if unset := [name for name in names if name not in known]:
            raise UserError(
                f"The suite needs variables that are not set: {', '.join(unset)}.",
                "Export them in this shell and try again.",
            )
        values = {name: known[name] for name in names}
        self.output.redactor.learn_environment(values)
        return values

    def begin_case(self, suite: Suite, case: Case) -> str:
        """Gives what `{{unique}}` stands for."""
        if self.harness:
            recorded_id = case.replays_as if self.is_replaying and case.replays_as else case.id
            unique = self.harness.begin_case(recorded_id, suite.id)
            if self.harness.needs_fresh_server:
                self.stop()
                self.ready()
            return unique
        return f"u{os.urandom(5).hex()[:9]}"

    def perform(
        self, operation: Operation, answers: Answers, overrides: Sequence[Override], timeout: float
    ) -> Outcome:
        client = self.start()
        if operation.method == CALL_TOOL:
            self.called_tools.add(operation.name)
        running = self.running = self.harness.begin(operation, overrides) if self.harness else None
        started = monotonic()
        self._may_be_stuck = True
        try:
            answered = client.perform(operation, answers, timeout)
        except KeyboardInterrupt:
            if running:
                self._end(running, Interaction(operation=operation, error="It was interrupted."))
            raise
        error = answered.error
        interaction = Interaction(
            operation=operation,
            exchanges=answered.exchanges,
            result=answered.result,
            error=error.message if error else None,
            error_code=error.code if isinstance(error, RpcError) else None,
            is_error=bool(answered.result and answered.result.get("isError")),
            id=(running and running.row) or 0,
            duration=monotonic() - started,
        )
        http = self._end(running, interaction) if running else None
        self._raise_if_interrupted()
        self._may_be_stuck = isinstance(error, RequestTimeout)
        self._is_gone = isinstance(error, ConnectionLost)
        self.has_died |= self._is_gone
        # What an operation shows to be secret is known before anything is said about it.
        if not running:
            self.output.learn_call(operation.params, interaction.result)
        elif running.row is None:
            # The harness has read the arguments, and also any answer that it recorded.
            self.output.learn_answer(interaction.result)
        self._log.add(stderr := self._new_stderr())
        return Outcome(interaction=interaction, error=error, http=http, stderr=stderr)

    def end_case(self, *, passed: bool) -> Sequence[Miss]:
        """What the recording holds for the case, and the server no longer sent."""
        return self.harness.end_case(passed).findings if self.harness else ()

    def stderr_of_case(self, *, failed: bool) -> list[str]:
        self._log.add(self._new_stderr())
        return self._log.end_case(failed=failed, died=self._is_gone)

    def note(self, message: str, *details: str) -> None:
        """Tell the user once, however many servers or cases run into it."""
        if (notice := Notice(message, details)) not in self._noted:
            self._noted.add(notice)
            self._notices.append(notice)

    def take_notices(self) -> list[Notice]:
        notices, self._notices = self._notices, []
        return notices

    def _end(self, running: RunningOperation, ended: Interaction) -> OperationReport:
        assert self.harness
        self.running = None
        return self.harness.end(
            running,
            ended.result,
            ended.error,
            error_code=ended.error_code,
            exchanges=ended.exchanges,
        )

    def _raise_if_interrupted(self) -> None:
        if self._is_interrupted:
            self._is_interrupted, self._is_gone = False, True
            raise KeyboardInterrupt

    def _open(self, client: Client) -> None:
        client.open(self._era, self._start_timeout)
        self._list_tools(client)
        self._is_open = True
        self._log.start(self._new_stderr())

    def _new_stderr(self) -> str:
        return self._client.take_stderr() if self._client else ""

    def _list_tools(self, client: Client) -> None:
        is_recording = self.harness and self.harness.mode not in ("live", "replay")
        try:
            if self.harness and is_recording:
                self.harness.describe_server(client.describe())
            elif "tools" in client.capabilities or not client.capabilities.keys() & _OTHER_OFFERS:
                client.list_tools()
        except ConnectionLost:
            raise
        except ClientError as error:
            message = "The tools could not be listed, so no outputSchema is checked."
            self.note(message, self.output.line(error.message))
        self.listed_tools |= dict.fromkeys(client.tools)
        for name, fault in client.dropped.items():
            self.note(self.output.line(f"Clients leave out {name}: {fault}."))

    def _recover(self) -> None:
        """A server that is gone or stuck would fail every later case through no fault of theirs."""
        is_stuck = self._may_be_stuck and not self.start().is_responsive(_PROBE_SECONDS)
        self._may_be_stuck = False
        if is_stuck or self._is_gone:
            self.stop()
            message = "The server was gone or stuck, so the remaining cases get a fresh one."
            self._notices.append(Notice(message))
