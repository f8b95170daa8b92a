"""A server that is called by hand. One thread of its own does all the talking."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from queue import Empty, SimpleQueue

from mcpeak.process.log_lines import lines_that_matter
from mcpeak.protocol.client.client import Client
from mcpeak.protocol.client.transport import ClientError
from mcpeak.runner.server_under_test import Outcome, ServerUnderTest
from mcpeak_dashboard.explorer.calls import ManualCall, redacted
from mcpeak_dashboard.explorer.options import ConnectionOptions
from mcpeak_dashboard.explorer.questions import PersonAnswers
from mcpeak_dashboard.explorer.recording import RecordingInUse
from mcpeak_dashboard.folder import Folder
from mcpeak_recorder import SET_ASIDE, Interaction, Operation, RecordedCase, ServerDescription
from mcpeak_recorder.base.errors import UserError

KEPT_CALLS = 200
KEPT_LOG_CHARACTERS = 50_000
# A person may take their time over a question, and can stop a call that hangs.
CALL_SECONDS = 3600
IDLE_SECONDS = 0.5
log = logging.getLogger(__name__)


class Connection:
    """After `stop`, the next call starts the server again, and adds to the same recording."""

    def __init__(self, folder: Folder, options: ConnectionOptions) -> None:
        self.id = os.urandom(4).hex()
        self.options = options
        self.description: ServerDescription | None = None
        self.protocol_version = ""
        self.salt = b""
        self.problem = ""
        self.notices: list[str] = []
        self.stderr = ""
        """What the server wrote outside any call."""
        self.answers: PersonAnswers | None = None
        self.forgotten = 0
        self._folder = folder
        self._recording = RecordingInUse(folder, options.recording, is_written=not options.replays)
        self._client: Client | None = None
        self._calls: dict[str, ManualCall] = {}
        self._server: ServerUnderTest | None = None
        self._has_died = self._is_stopping = False
        self._tasks: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._asked = self._done = 0
        self._counting = threading.Lock()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()
        self._ask(self._start)

    @property
    def is_busy(self) -> bool:
        return self._done < self._asked

    @property
    def is_working(self) -> bool:
        """Busy with something other than waiting for a person's answer."""
        answers = self.answers
        return self.is_busy and not (answers and answers.question)

    @property
    def state(self) -> str:
        if self.is_busy:
            return "calling" if self.answers else "starting"
        if self._server and not self._has_died:
            return "connected"
        return "failed" if self.problem or self._has_died else "stopped"

    @property
    def signature(self) -> object:
        """Differs once there is something new to show."""
        question = self.answers and self.answers.question
        running = [call for call in self.calls() if call.is_running]
        progress = [(c.http_calls, c.stderr, len(c.interaction.exchanges)) for c in running]
        return self._done, self.state, question and question.id, self.stderr[-200:], progress

    def calls(self) -> list[ManualCall]:
        """The oldest first. One that is running comes with what it has caused so far."""
        return [
            self._so_far(call) if call.is_running else call for call in list(self._calls.values())
        ]

    def call(self, operation: Operation, *, restart: bool = False) -> ManualCall:
        # Until there is a redactor, the arguments are not shown.
        call = ManualCall(
            sent=operation, interaction=Interaction(operation=replace(operation, params={}))
        )
        self._calls[call.id] = call
        if len(self._calls) > KEPT_CALLS:
            del self._calls[next(iter(self._calls))]
            self.forgotten += 1
        self._ask(partial(self._perform, call, restart))
        return call

    def restart(self) -> None:
        self._ask(self._stop)
        self._ask(self._start)

    def saved_as(self, case: RecordedCase, calls: Sequence[ManualCall]) -> None:
        """The recording learns of it once the server has stopped."""
        self._recording.saved_as(case, calls)
        if not self._server and not self.is_busy:
            self.stop()

    def stop(self) -> None:
        """End the server, in the middle of a call if need be, and finish the recording."""
        self._is_stopping = True
        if self.answers:
            self.answers.leave()
        if self.is_busy and (server := self._server):
            server.interrupt()
        self._ask(self._stop)
        stopped = threading.Event()
        self._tasks.put(stopped.set)
        stopped.wait()
        self._is_stopping = False

    def close(self) -> None:
        self.stop()
        self._tasks.put(None)

    def _ask(self, task: Callable[[], object]) -> None:
        with self._counting:
            self._asked += 1
        self._tasks.put(partial(self._run, task))

    def _work(self) -> None:
        while True:
            try:
                if (task := self._tasks.get(timeout=IDLE_SECONDS)) is None:
                    return
                task()
            except Empty:
                self._look_after_idle_server()

    def _run(self, task: Callable[[], object]) -> None:
        try:
            task()
        except KeyboardInterrupt:
            log.debug("The server was stopped from the screen.")
        except UserError as error:
            self.problem = str(error)
        except Exception as error:
            log.exception("The Server screen failed.")
            self.problem = f"{error!r}. The dashboard's terminal says more."
        finally:
            self._done += 1

    def _start(self) -> ServerUnderTest:
        if self._is_stopping:
            raise KeyboardInterrupt
        if self._server and not self._has_died and not self._recording.was_taken_away:
            return self._server
        self._stop()
        self.problem, self.notices, self.stderr = "", [], ""
        target = self.options.target(self._folder)
        path = self._folder.path(self.options.recording)
        is_new, harness = not path.exists(), self.options.open_harness(self._folder, target)
        self._server = server = ServerUnderTest(target, harness)
        if not self.options.replays:
            self._folder.hold(self.options.recording, self.stop)
        try:
            self._describe(server)
        except BaseException:
            self._stop()
            if is_new and path.is_file():
                path.unlink()
            raise
        self._recording.opened()
        self.salt = harness.redactor.salt
        self._add_stderr("\n".join(server.stderr_of_case(failed=True)))
        return server

    def _describe(self, server: ServerUnderTest) -> None:
        self._client = client = server.ready()
        try:
            found = client.describe()
        except ClientError as error:
            raise client.explain(error) from None
        parts = {
            part.name: server.output.scrub(getattr(found, part.name)) for part in fields(found)
        }
        self.description = ServerDescription(**parts)
        self.protocol_version = client.protocol_version or ""
        self._take_notices(server)

    def _stop(self) -> None:
        server, self._server, self._has_died = self._server, None, False
        if server and server.harness:
            self._folder.let_go(self.options.recording)
            try:
                server.stop()
            finally:
                self.notices += server.harness.close(finished=True).warnings
            self._take_notices(server)
        if renamed := self._recording.assign_saved():
            for id, call in list(self._calls.items()):
                self._calls[id] = replace(call, identity=renamed.get(call.identity, call.identity))

    def _perform(self, call: ManualCall, restart: bool) -> None:
        try:
            if restart:
                self._stop()
            server = self._start()
            redactor = server.output.redactor
            generation = redactor.generation
            call = replace(call, interaction=redacted(Interaction(operation=call.sent), redactor))
            self._calls[call.id] = call
            self.answers = PersonAnswers(self.options.listed_roots(self._folder))
            outcome = server.perform(call.sent, self.answers, (), CALL_SECONDS)
            self._calls[call.id] = self._finished(call, outcome, server)
            self._has_died = outcome.server_died
            if redactor.generation != generation:
                self._calls |= {
                    id: each.scrubbed(redactor) for id, each in list(self._calls.items())
                }
            if not self._has_died and server.start().tools_changed:
                self._describe(server)
        finally:
            self.answers = None
            if (latest := self._calls[call.id]).is_running:
                why = "It was stopped." if self._is_stopping else "The server could not be called."
                ended = replace(latest.interaction, error=why, duration=0)
                self._calls[call.id] = replace(latest, interaction=ended, is_running=False)

    def _finished(self, call: ManualCall, outcome: Outcome, server: ServerUnderTest) -> ManualCall:
        assert outcome.http
        server.stderr_of_case(failed=False)
        finished = replace(
            call,
            interaction=redacted(outcome.interaction, server.output.redactor),
            received=outcome.interaction.result,
            is_running=False,
            hint=outcome.error.hint if isinstance(outcome.error, ClientError) else "",
            http_calls=outcome.http.http_calls,
            misses=[miss.lines() for miss in outcome.http.misses],
            stderr=_readable(outcome.stderr, server),
        )
        return self._recording.described(finished)

    def _so_far(self, call: ManualCall) -> ManualCall:
        server, client = self._server, self._client
        if not server or not client or not (running := server.running):
            return call
        redactor = server.output.redactor
        stderr, exchanges = client.so_far()
        return replace(
            call,
            interaction=redacted(replace(call.interaction, exchanges=exchanges), redactor),
            http_calls=running.report(redactor).http_calls,
            # The last line may end in half a secret, which would go unrecognised.
            stderr=_readable(stderr.rpartition("\n")[0], server),
        )

    def _look_after_idle_server(self) -> None:
        if not self._server or not self._client or self._has_died:
            return
        self._has_died = self._client.has_ended()
        self._add_stderr(_readable(self._client.take_stderr(), self._server))
        if self._recording.was_taken_away:
            self._ask(self._stop)
            name = self.options.recording
            self.notices.append(
                f"{name} was deleted or replaced, so the server was stopped. What had been "
                f"recorded is in {name}{SET_ASIDE}. Your next call starts the server again."
            )

    def _add_stderr(self, text: str) -> None:
        if text:
            self.stderr = f"{self.stderr}\n{text}"[-KEPT_LOG_CHARACTERS:].lstrip("\n")

    def _take_notices(self, server: ServerUnderTest) -> None:
        self.notices += ["\n".join([each.message, *each.details]) for each in server.take_notices()]


def _readable(stderr: str, server: ServerUnderTest) -> str:
    return server.output.text(lines_that_matter(stderr))
