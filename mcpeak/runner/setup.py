"""Which server a suite runs against, and with which recording."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatch
lazy from pathlib import Path
lazy from urllib.parse import urlsplit

from mcpeak.config import FILE_NAME, Config
from mcpeak.model.server_list import configured_server
from mcpeak.model.suite import Case, Json, Suite
from mcpeak.model.target import Target, require_variables
from mcpeak.problems import preview
from mcpeak.protocol.client.client import START_SECONDS, STDERR_LINES
from mcpeak.runner.server_under_test import ServerUnderTest, open_harness
from mcpeak_recorder import Settings
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak_recorder import Evidence, Harness, Mode

SUITE_SUFFIX = ".suite.json"

type Learning = Evidence | None

type RecordingMode = Mode
"""An alias, so that the recorder is loaded only when there is a recording."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Setup:
    target: Target
    settings: Settings
    recording: str | None = None
    mode: RecordingMode = "replay"
    """What is done with the recording."""
    force: bool = False
    allow_network: bool = False
    learning: Learning = None
    """Makes a replay the second run of a new recording."""
    era: str = "auto"
    start_timeout: float = START_SECONDS
    stderr_lines: int = STDERR_LINES

    @property
    def is_replay(self) -> bool:
        return bool(self.recording) and self.mode == "replay"

    @property
    def writes_recording(self) -> bool:
        return bool(self.recording) and self.mode != "replay"

    @property
    def exclusive(self) -> set[str]:
        """What only one suite at a time can have: a recording to write, and a port to listen on."""
        held = {self.recording} if self.recording and self.writes_recording else set()
        if self.target.launch and self.target.endpoint:
            held.add(f"port {urlsplit(self.target.endpoint.url).port}")
        return held


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Some cases of a suite, and what they run against."""

    suite: Suite
    cases: Sequence[Case]
    setup: Setup


@contextmanager
def open_server(selections: Sequence[Selection]) -> Iterator[ServerUnderTest]:
    """For selections with one setup. A recording is kept only if the caller finishes it."""
    setup = selections[0].setup
    # What a suite holds in clear is no secret, however generated it looks.
    suite_text = jsontext.compact([selection.suite.to_json() for selection in selections])
    setup = replace(setup, settings=setup.settings._replace(suite_text=suite_text))
    cases = [case for selection in selections for case in selection.cases if not case.skip]
    variables = sorted({name for case in cases for name in case.variables()})
    case_ids = _case_ids(selections)
    harness = _harness_for(setup, cases, variables)
    try:
        if harness:
            harness.set_suites(case_ids)
        server = ServerUnderTest(
            setup.target,
            harness,
            settings=setup.settings,
            era=setup.era,
            start_timeout=setup.start_timeout,
            stderr_lines=setup.stderr_lines,
        )
        server.variables(variables)
        server.learn_secrets(selection.suite for selection in selections)
        with server:
            yield server
    finally:
        if harness:
            harness.close(finished=False)


def _case_ids(selections: Sequence[Selection]) -> dict[str, list[str]]:
    """Of every case, also those that do not run. A recording knows a suite only by its id."""
    ids: dict[str, list[str]] = {}
    for selection in selections:
        suite = selection.suite
        known, own = ids.setdefault(suite.id, []), [case.id for case in suite.cases]
        if selection.setup.writes_recording and (shared := set(known).intersection(own)):
            raise UserError(
                f"{suite.path} and another suite both have the id {preview(suite.id)} and a case "
                f"{preview(min(shared))}, so the recording could not tell them apart.",
                "Give each suite an id of its own.",
            )
        known += own
    return ids


def _harness_for(setup: Setup, cases: Sequence[Case], variables: Sequence[str]) -> Harness | None:
    """A live run goes through the proxy only if a case has to see or answer a request."""
    needs_proxy = any(case.uses_api or case.checks_http for case in cases)
    if not setup.recording and not (needs_proxy and setup.target.launch):
        return None
    return open_harness(
        setup.target,
        setup.recording,
        setup.mode if setup.recording else "live",
        setup.settings,
        variables=variables,
        force=setup.force,
        allow_network=setup.allow_network,
        learning=setup.learning,
    )


def entry_for(path: str, config: Config) -> Json | None:
    """The first `[[suite]]` entry that covers a suite file."""
    relative = os.path.relpath(path, config.folder).replace(os.sep, "/")
    for entry in config.suites:
        pattern = entry.get("files", "*").removeprefix("./").replace("**/", "*")
        if fnmatch(relative, pattern):
            return entry
    return None


def no_entry_for(path: str) -> UserError:
    return UserError(
        f"No [[suite]] entry in {FILE_NAME} covers {os.path.basename(path)}.",
        'Add one with files = "*.suite.json" and a command, server or url.',
    )


def configured_suites(config: Config) -> list[str]:
    """Every suite file that an entry covers, outside hidden folders and installed packages."""
    found = []
    for folder, folders, names in Path(config.folder).walk():
        folders[:] = sorted(name for name in folders if not _is_foreign(folder / name))
        paths = (os.path.relpath(folder / name) for name in sorted(names))
        found += [path for path in paths if path.endswith(SUITE_SUFFIX) and entry_for(path, config)]
    return found


def _is_foreign(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name == "node_modules":
        return True
    return (folder / "pyvenv.cfg").exists() or (folder / FILE_NAME).exists()


def configured_setup(entry: Json, config: Config) -> Setup:
    """It replays the entry's recording, if it has one."""
    recording = entry.get("session")
    return Setup(
        target=_target_of(entry, config.folder),
        settings=config.recorder,
        recording=recording and os.path.join(config.folder, recording),
        allow_network=entry.get("allow_network", False),
    )


def check_variables(setup: Setup) -> None:
    """A replay needs no credentials, so its variables may be unset."""
    if not setup.is_replay:
        require_variables(setup.target)


def _target_of(entry: Json, folder: str) -> Target:
    if bool(entry.get("server")) == bool(entry.get("command") or entry.get("url")):
        raise UserError(
            f"A [[suite]] entry in {FILE_NAME} needs a command, a url, both, or else a server.",
            'For instance: command = ["node", "server.mjs"]',
        )
    if entry.get("server"):
        target = configured_server(folder, entry["server"])
    else:
        target = Target.of(entry.get("command", ()), url=entry.get("url", ""), cwd=folder)
    return target.forwarding(entry.get("env", [])).sending(entry.get("header_env", {}))
