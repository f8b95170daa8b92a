"""What the Runs form holds, and the `mcpeak test` command line that it stands for."""

from contextlib import suppress
from typing import Literal, Self

from pydantic import BaseModel, model_validator

from mcpeak.target_secrets import redactor_for
from mcpeak.terminal import shell_join
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.servers import ServerChoice, file_argument
from mcpeak_recorder.base.errors import UserError


class Setup(BaseModel):
    """`recording` is the one to replay, and `output` the one to write."""

    suite: str = ""
    server: str = ""
    command: str = ""
    env: str = ""
    mode: Literal["live", "record", "replay"] = "live"
    recording: str = ""
    output: str = ""
    force: bool = False
    record_missing: bool = False
    allow_network: bool = False

    @property
    def choice(self) -> ServerChoice:
        return ServerChoice(self.server, self.command, self.env)

    @model_validator(mode="after")
    def _mocks_send_no_http(self) -> Self:
        if self.server.startswith("mock:"):
            self.mode = "live"
        return self

    def arguments(self, folder: Folder) -> list[str]:
        suite = file_argument(folder, self.suite)
        return ["test", suite, *self._recording_flags(folder), *self.choice.arguments(folder)]

    def command_line(self, folder: Folder) -> str:
        redactor = redactor_for(self.choice.target(folder), folder.settings())
        return shell_join(redactor.command(["mcpeak", *self.arguments(folder)]))

    def _recording_flags(self, folder: Folder) -> list[str]:
        if self.mode == "live":
            return []
        if self.mode == "record":
            self._check_output(folder)
            output = file_argument(folder, self.output)
            return ["--record-session", output, *self._switches("force")]
        if not self.recording:
            raise UserError("There is no recording to replay.", "Record a run first.")
        recording = file_argument(folder, self.recording)
        return ["--session", recording, *self._switches("record_missing", "allow_network")]

    def _switches(self, *fields: str) -> list[str]:
        return [f"--{field.replace('_', '-')}" for field in fields if getattr(self, field)]

    def _check_output(self, folder: Folder) -> None:
        if not self.output.endswith(".db"):
            raise UserError("Give the recording a name that ends in .db, such as my.session.db.")
        if folder.path(self.output).exists() and not self.force:
            raise UserError(
                f"{self.output} exists.", "Choose another name, or let the run replace it."
            )


def with_defaults(
    given: Setup, folder: Folder, suites: list[str], recordings: list[str], servers: dict[str, str]
) -> Setup:
    """Fill in what a link left open, from files of the same name and the recording's origin."""
    setup = given.model_copy()
    setup.suite = given.suite or _namesake(
        suites, given.recording or given.server.partition(":")[2]
    )
    setup.recording = given.recording or _namesake(recordings, setup.suite)
    if given.mode == "record" and given.output in recordings:
        setup.recording = given.output
    setup.output = given.output or folder.unused_name(stem_of(setup.suite), ".session.db")
    if not given.server:
        setup.server, setup.command, setup.env = _likely_server(folder, setup.recording, servers)
    return setup


def _namesake(names: list[str], other: str) -> str:
    return next(
        (name for name in names if stem_of(name) == stem_of(other)), names[0] if names else ""
    )


def _likely_server(folder: Folder, recording: str, servers: dict[str, str]) -> ServerChoice:
    typed = ServerChoice()
    with suppress(UserError), folder.recording(recording) as opened:
        origin = opened.origin
        typed = ServerChoice("typed", shell_join(origin.command), " ".join(origin.environment))
    fitting = (name for name, command in servers.items() if typed.command in ("", command))
    return next((ServerChoice(f"configured:{name}") for name in fitting), typed)
