"""The server under test: started, replaced after a crash or a hang, and ended."""

from typing import TYPE_CHECKING, Any

from mcpeak.model.target import Target
from mcpeak.protocol.client.client import START_SECONDS, STDERR_LINES, Client
from mcpeak.protocol.client.transport import ClientError, ConnectionLost, RequestTimeout
from mcpeak.runner.server_log import ServerLog
from mcpeak.shown import Shown
from mcpeak_recorder.base.plural import plural
from mcpeak_recorder.settings import Settings

if TYPE_CHECKING:
    from mcpeak_recorder.harness import Harness

Note = tuple[str, tuple[str, ...]]
"""A message and its details."""

_PROBE_SECONDS = 1.0
_NOISE_LINES = 5


class ServerUnderTest:
    """Use it in a `with` block. After `stop`, the next `ready` starts a new server."""

    def __init__(
        self,
        target: Target,
        session: Harness | None = None,
        settings: Settings | None = None,
        *,
        era: str = "auto",
        start_timeout: float = START_SECONDS,
        stderr_lines: int = STDERR_LINES,
    ) -> None:
        self.session = session
        self.shown = Shown(target, settings, session)
        self._notices: list[Note] = []
        self._noted: set[Note] = set()
        self.has_died = False
        self._target, self._era, self._start_timeout = target, era, start_timeout
        self._stderr_lines = stderr_lines
        self._client: Client | None = None
        self._is_open = False
        self._trouble: ClientError | None = None
        self._log = ServerLog(self.shown, stderr_lines)

    def __enter__(self) -> ServerUnderTest:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Client:
        """Start the server without waiting for it."""
        if not self._client:
            spawn = self.session.spawn if self.session else None
            self._client, self._is_open = Client(self._target, spawn, self.shown.redactor), False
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
            raise client.explain(error, self._stderr_lines) from None
        return client

    def note(self, message: str, *details: str) -> None:
        """Tell the user once, however many servers or cases run into it."""
        if (notice := (message, details)) not in self._noted:
            self._noted.add(notice)
            self._notices.append(notice)

    def take_notices(self) -> list[Note]:
        notices, self._notices = self._notices, []
        return notices

    def note_call(self, arguments: Any, answer: Any) -> None:
        """What a call shows to be secret is known before anything is said about it."""
        self.shown.learn_call(arguments, answer)
        self._log.add(self._new_stderr())

    def note_failure(self, error: ClientError) -> None:
        self._trouble = error
        self.has_died |= isinstance(error, ConnectionLost)

    def end_case(self, failed: bool) -> list[str]:
        """The lines of stderr to show under it."""
        self._log.add(self._new_stderr())
        return self._log.end_case(failed, died=isinstance(self._trouble, ConnectionLost))

    def stop(self) -> None:
        client, self._client, self._trouble = self._client, None, None
        if client:
            client.close()
            if client.noise_count:
                message = (
                    f"The server's output had {plural(client.noise_count, 'line')} of something "
                    "other than JSON-RPC. That breaks some clients: log to stderr instead."
                )
                self.note(message, *client.noise[:_NOISE_LINES])

    def _open(self, client: Client) -> None:
        client.open(self._era, self._start_timeout)
        self._list_tools(client)
        self._is_open = True
        self._log.start(self._new_stderr())

    def _new_stderr(self) -> str:
        return self._client.take_stderr() if self._client else ""

    def _list_tools(self, client: Client) -> None:
        try:
            tools = client.list_tools()
        except ConnectionLost:
            raise
        except ClientError as error:
            message = "The tools could not be listed, so no outputSchema is checked."
            self.note(message, self.shown.line(error.message))
            tools = []
        for name, fault in client.dropped.items():
            self.note(self.shown.line(f"Clients leave out {name}: {fault}."))
        if self.session:
            self.session.describe_server(client.server_info, tools)

    def _recover(self) -> None:
        """A server that is gone or stuck would fail every later case through no fault of theirs."""
        trouble, self._trouble = self._trouble, None
        is_late = isinstance(trouble, RequestTimeout)
        is_stuck = is_late and not self.start().is_responsive(_PROBE_SECONDS)
        if is_stuck or isinstance(trouble, ConnectionLost):
            self.stop()
            message = "The server was gone or stuck, so the remaining cases get a fresh one."
            self._notices.append((message, ()))
