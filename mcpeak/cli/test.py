"""`mcpeak test`: run suites against a server, live, recording or replaying."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, HelpFormatter, Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from mcpeak.cli.server_options import (
    add_server_options,
    names_a_server,
    positive_count,
    server_words,
    target_from,
    unicode_text,
)
from mcpeak.config import FILE_NAME, Config, load_config
from mcpeak.entry import INTERRUPTED
from mcpeak.files import check_outputs
from mcpeak.model.suite import Case, Suite
from mcpeak.model.target import Target
from mcpeak.output_redaction import OutputRedactor
from mcpeak.protocol.client.client import STDERR_LINES
from mcpeak.runner import run
from mcpeak.runner.events import Event, RunFinished
from mcpeak.runner.selection import load_suites, pick_cases
from mcpeak.runner.setup import (
    Selection,
    Setup,
    check_variables,
    configured_setup,
    configured_suites,
    entry_for,
)
from mcpeak.terminal import shell_join
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak.reports.json_report import EventReport, JsonReport
lazy from mcpeak.reports.junit import JunitReport
lazy from mcpeak.reports.terminal import TerminalReport
lazy from mcpeak_recorder import Mode

_NAME_A_SERVER = (
    f"Name it after --, with --url or with --server, or add a [[suite]] entry to {FILE_NAME}."
)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak test",
        usage="%(prog)s [SUITE…] [options] [-- COMMAND ARGS… | --url URL | --server NAME]",
        description="Run suites against a server: live, recording or replaying.",
        allow_abbrev=False,
        # Given a width, argparse does not import shutil, which would delay the server's start.
        formatter_class=partial(HelpFormatter, max_help_position=34, width=100),
    )
    parser.set_defaults(run=run_tests)
    add = parser.add_argument
    add("suites", metavar="SUITE", nargs="*", help=f"a suite file (default: those of {FILE_NAME})")
    add(
        "-k",
        metavar="TEXT",
        type=unicode_text,
        action="append",
        default=[],
        help="pick cases by id or name",
    )
    add(
        "--case",
        metavar="ID",
        type=unicode_text,
        action="append",
        default=[],
        help="pick the case with exactly this id",
    )
    add("-j", "--jobs", metavar="N", type=positive_count, default=1, help="run N suites at once")
    add("--update", action="store_true", help="write what came into failed bodyEquals assertions")
    add("--determinism", action="store_true", help="run twice and report what differs")
    add("--reset-cmd", metavar="CMD", help="a shell command to run before each pass")
    add_server_options(parser)
    _add_recording_options(parser)
    _add_report_options(parser)
    return parser


def _add_recording_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("recording")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--record-session",
        metavar="PATH",
        nargs="?",
        const="",
        help=f"record the server's HTTP calls (default: in the session of {FILE_NAME})",
    )
    add("--live", action="store_true", help=f"leave the session of {FILE_NAME} aside")
    add("--session", metavar="PATH", help="answer the server's HTTP calls from a recording")
    add = group.add_argument
    add("--force", action="store_true", help="let a finished recording replace an existing one")
    add("--record-missing", action="store_true", help="with --session, record what is new")
    add(
        "--include-destructive",
        action="store_true",
        help="when recording, also rerun destructive tools offline to learn their random ids",
    )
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
    config = load_config()
    paths = args.suites or _configured_paths(config)
    _check_combinations(args, config)
    _check_outputs(args, [*paths, os.path.join(config.folder, FILE_NAME)])
    picked = pick_cases(load_suites(paths), args.k, args.case)
    setups: dict[int, Setup] = {}
    selections = [
        Selection(suite=suite, cases=cases, setup=_setup_for(suite, args, config, setups))
        for suite, cases in picked
    ]
    check_outputs([setup.recording for setup in setups.values()], {"--junit": args.junit})
    options = run.RunOptions(
        jobs=args.jobs,
        some_cases=bool(args.k or args.case),
        update=args.update,
        include_destructive=args.include_destructive,
        determinism=args.determinism,
        reset_command=args.reset_cmd,
        rerun=partial(_rerun_command, args),
    )
    with run.Run(selections, options) as events:
        listeners = _listeners(args, several=len(paths) > 1)
        for event in events:
            for listener in listeners:
                listener(event)
    assert isinstance(event, RunFinished)
    if event.stop_reason is run.INTERRUPTED:
        return INTERRUPTED
    if event.stop_reason:
        raise UserError(event.stop_reason.message, event.stop_reason.hint)
    return 0 if event.passed else 1


def _configured_paths(config: Config) -> list[str]:
    if not config.suites:
        raise UserError(
            "No suite was named.", f"Name a suite file, or add a [[suite]] entry to {FILE_NAME}."
        )
    if not (paths := configured_suites(config)):
        raise UserError(
            f"No *.suite.json file matches a [[suite]] entry of {FILE_NAME}.",
            "Correct the entry's `files`, or name a suite file.",
        )
    return paths


def _check_outputs(args: Namespace, inputs: Sequence[str]) -> None:
    """A flag whose path was forgotten takes the first suite for it."""
    outputs = {"--junit": args.junit, "--record-session": args.record_session}
    check_outputs([*inputs, args.session], outputs)
    for flag, path in outputs.items():
        if path and os.path.isfile(path) and _is_of_another_kind(path, flag):
            raise UserError(
                f"{flag} would overwrite {path}, a file of another kind. Is its path missing?",
                f"Give {flag} a path of its own.",
            )


def _is_of_another_kind(path: str, flag: str) -> bool:
    with open(path, "rb") as file:
        start = file.read(256).lstrip()
    if flag == "--junit":
        return bool(start) and not start.startswith(b"<")
    return path.endswith(".json") and not start.startswith(b"SQLite")


def _setup_for(suite: Suite, args: Namespace, config: Config, known: dict[int, Setup]) -> Setup:
    """Suites that have one entry, or the server of the command line, share their setup."""
    entry = None if names_a_server(args) else entry_for(suite.path, config)
    if id(entry) in known:
        return known[id(entry)]
    if entry is not None:
        setup = configured_setup(entry, config)
        setup = replace(setup, target=_with_variables(setup.target, args))
    elif names_a_server(args):
        setup = Setup(target=target_from(args, replaying=True), settings=config.recorder)
    else:
        raise UserError(f"No server was named for {suite.path}.", _NAME_A_SERVER)
    setup = _with_options(setup, args)
    check_variables(setup)
    if setup.writes_recording and setup.recording in (each.recording for each in known.values()):
        # It adds its cases to what an earlier entry has just recorded.
        setup = replace(setup, force=True)
    known[id(entry)] = setup
    return setup


def _with_variables(target: Target, args: Namespace) -> Target:
    return target.forwarding(args.env).sending(dict(args.header_env))


def _with_options(setup: Setup, args: Namespace) -> Setup:
    configured = setup.recording and os.path.relpath(setup.recording)
    recording = None if args.live else args.session or args.record_session or configured
    mode: Mode = "record-missing" if args.record_missing else "replay"
    if args.record_session is not None:
        mode = "record"
    show_paths = (*setup.settings.show_paths, *args.show_path)
    return replace(
        setup,
        settings=setup.settings._replace(show_paths=show_paths),
        recording=recording,
        mode=mode,
        force=args.force,
        allow_network=setup.allow_network or args.allow_network,
        era=args.era,
        start_timeout=args.start_timeout,
        stderr_lines=args.stderr_lines,
    )


def _check_combinations(args: Namespace, config: Config) -> None:
    is_configured = not names_a_server(args) and any("session" in each for each in config.suites)
    records = args.record_session is not None
    if args.record_session == "" and not is_configured:
        raise UserError(
            "--record-session needs a path.",
            f"Give one, or a `session` in the [[suite]] entry of {FILE_NAME}.",
        )
    replays = args.session or (is_configured and not records and not args.live)
    for flag, given, partner, present in (
        ("--force", args.force, "--record-session", records),
        ("--record-missing", args.record_missing, "--session", replays),
        ("--allow-network", args.allow_network, "--session", replays),
    ):
        if given and not present:
            raise UserError(f"{flag} goes with {partner}.", f"Add {partner} PATH, or drop {flag}.")
    if args.determinism and (records or args.record_missing):
        raise UserError(
            "--determinism would record every call twice.",
            "Record first, then check with --determinism --session PATH.",
        )
    if args.determinism and args.update:
        raise UserError(
            "--update and --determinism do not go together.", "Run one, then the other."
        )


def _listeners(args: Namespace, *, several: bool) -> list[Callable[[Event], None]]:
    listeners: list[Callable[[Event], None]] = []
    if args.events:
        listeners.append(EventReport(sys.stdout))
    else:
        stream = sys.stderr if args.json else sys.stdout
        listeners.append(TerminalReport(stream, updates=args.update))
    if args.json:
        listeners.append(JsonReport(sys.stdout, several=several))
    if args.junit:
        listeners.append(JunitReport(args.junit))
    return listeners


def _rerun_command(args: Namespace, suite: Suite, case: Case, output: OutputRedactor) -> str:
    """Runs the one case again. It writes no report and no recording."""
    words = ["mcpeak", "test", suite.path]
    words += [f"-k={case.id}"] if case.id.startswith("-") else ["-k", case.id]
    if args.session:
        words += ["--session", args.session]
    elif not names_a_server(args) and (args.live or args.record_session is not None):
        words.append("--live")
    if args.allow_network:
        words.append("--allow-network")
    if args.reset_cmd:
        words += ["--reset-cmd", output.text(args.reset_cmd)]
    return shell_join([*words, *server_words(args, output)])


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("give a whole number, 0 or more")
    return int(text)
