"""`mcpeak test`: run suites against a server, live, recording or replaying."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, HelpFormatter, Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from mcpeak.cli.server_options import add_server_options, server_words, target_from, unicode_text
from mcpeak.config import load_config
from mcpeak.entry import INTERRUPTED
from mcpeak.model.target import Target
from mcpeak.protocol.client.client import STDERR_LINES
from mcpeak.protocol.revisions import Json
from mcpeak.runner.selection import Selection, select
from mcpeak.runner.server_under_test import ServerUnderTest
from mcpeak.shown import Shown
from mcpeak.terminal import shell_join
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.settings import Settings

if TYPE_CHECKING:
    from mcpeak.runner.events import Event
    from mcpeak_recorder.harness import Harness


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak test",
        usage="%(prog)s SUITE… [options] (-- COMMAND ARGS… | --url URL | --server NAME)",
        description="Run suites against a server: live, recording or replaying.",
        allow_abbrev=False,
        # Given a width, argparse does not import shutil, which would delay the server's start.
        formatter_class=partial(HelpFormatter, max_help_position=34, width=100),
    )
    parser.set_defaults(run=run_tests)
    add = parser.add_argument
    add("suites", metavar="SUITE", nargs="+", help="a suite file")
    add(
        "-k",
        metavar="TEXT",
        type=unicode_text,
        action="append",
        default=[],
        help="pick cases by id or name",
    )
    add("--determinism", action="store_true", help="run twice and report what differs")
    add("--reset-cmd", metavar="CMD", help="a shell command to run before each pass")
    add_server_options(parser)
    _add_recording_options(parser)
    _add_report_options(parser)
    return parser


def _add_recording_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("recording")
    add = group.add_mutually_exclusive_group().add_argument
    add("--record-session", metavar="PATH", help="record the server's HTTP calls")
    add("--session", metavar="PATH", help="answer the server's HTTP calls from a recording")
    add = group.add_argument
    add("--force", action="store_true", help="let a finished recording replace an existing one")
    add("--record-missing", action="store_true", help="with --session, record what is new")
    add("--allow-network", action="store_true", help="with --session, leave the network reachable")
    add(
        "--show-path",
        metavar="HOST[/PREFIX]",
        action="append",
        default=[],
        help="keep these URL paths readable",
    )


def _add_report_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reports")
    add = group.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print a JSON report; the usual one goes to stderr")
    add("--events", action="store_true", help="print one JSON object a line as the run goes")
    group.add_argument("--junit", metavar="PATH", help="write JUnit XML")
    group.add_argument(
        "--stderr-lines",
        metavar="N",
        type=_count,
        default=STDERR_LINES,
        help="lines of the server's stderr under a failure (default: %(default)s)",
    )


def run_tests(args: Namespace) -> int:
    _check_combinations(args)
    target = target_from(args, replaying=bool(args.session) and not args.record_missing)
    selections = select(args.suites, args.k)
    settings = load_config().recorder
    settings = settings._replace(show_paths=(*settings.show_paths, *args.show_path))
    with ExitStack() as stack:
        if session := _open_session(args, target, settings):
            stack.callback(session.close, finished=False)
        subject = ServerUnderTest(
            target,
            session,
            settings,
            era=args.era,
            start_timeout=args.start_timeout,
            stderr_lines=args.stderr_lines,
        )
        reset = partial(_reset, args.reset_cmd, subject.shown, stack)
        reset()
        with subject:
            subject.start()
            return _report(args, selections, subject, reset)


def _report(
    args: Namespace,
    selections: list[Selection],
    subject: ServerUnderTest,
    reset: Callable[[], None],
) -> int:
    # Imported here, while the server starts.
    from mcpeak.runner import runner
    from mcpeak.runner.events import RunFinished
    from mcpeak.runner.run import Run

    listeners = _listeners(args, subject.shown)
    replaces = bool(args.record_session) and os.path.exists(args.record_session)
    rerun = partial(_rerun_command, args, subject.shown)
    partial_replay = bool(args.k and args.session) and not args.record_missing
    second_pass = reset if args.determinism else None
    for event in Run(selections, subject, rerun, second_pass, replaces, partial_replay):
        for listener in listeners:
            listener(event)
    assert isinstance(event, RunFinished)
    if event.stop_reason is runner.INTERRUPTED:
        return INTERRUPTED
    if event.stop_reason:
        raise UserError(event.stop_reason.message, event.stop_reason.hint)
    return 0 if event.passed else 1


def _listeners(args: Namespace, shown: Shown) -> list[Callable[[Event], None]]:
    from mcpeak.reports.terminal import TerminalReport

    stream = sys.stderr if args.json else sys.stdout
    listeners: list[Callable[[Event], None]] = [] if args.events else [TerminalReport(stream)]
    if args.json or args.events:
        from mcpeak.reports.json_report import EventReport, JsonReport

        whole = JsonReport(sys.stdout, shown, several=len(args.suites) > 1)
        listeners.append(whole if args.json else EventReport(sys.stdout, shown))
    if args.junit:
        from mcpeak.reports.junit import JunitReport

        listeners.append(JunitReport(args.junit, shown))
    return listeners


def _check_combinations(args: Namespace) -> None:
    for flag, given, partner, present in (
        ("--force", args.force, "--record-session", args.record_session),
        ("--record-missing", args.record_missing, "--session", args.session),
        ("--allow-network", args.allow_network, "--session", args.session),
    ):
        if given and not present:
            raise UserError(f"{flag} goes with {partner}.", f"Add {partner} PATH, or drop {flag}.")
    if args.determinism and (args.record_session or args.record_missing):
        raise UserError(
            "--determinism would record every call twice.",
            "Record first, then check with --determinism --session PATH.",
        )
    inputs = filter(None, (*args.suites, args.session, args.record_session))
    if args.junit and os.path.realpath(args.junit) in map(os.path.realpath, inputs):
        raise UserError(f"--junit would overwrite {args.junit}.", "Give the report its own path.")


def _open_session(args: Namespace, target: Target, settings: Settings) -> Harness | None:
    if not args.session and not args.record_session:
        return None
    from mcpeak.runner.recording import open_session_for

    return open_session_for(
        target,
        args.session or args.record_session,
        "record-missing" if args.record_missing else "replay" if args.session else "record",
        settings,
        force=args.force,
        allow_network=args.allow_network,
    )


def _reset(command: str | None, shown: Shown, stack: ExitStack) -> None:
    if command:
        from mcpeak.runner.reset import run_reset

        stack.enter_context(run_reset(command, shown))


def _rerun_command(args: Namespace, shown: Shown, path: str, case: Json) -> str:
    """Runs the one case again. It writes no report and no recording."""
    picked = ["-k=" + case["id"]] if case["id"].startswith("-") else ["-k", case["id"]]
    words = ["--session", args.session] if args.session else []
    words += ["--allow-network"] if args.allow_network else []
    words += ["--reset-cmd", shown.text(args.reset_cmd)] if args.reset_cmd else []
    return shell_join(["mcpeak", "test", path, *picked, *words, *server_words(args, shown)])


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("give a whole number, 0 or more")
    return int(text)
