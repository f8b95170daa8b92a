"""`mcpeak faults`: find how a server fails when its API does."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from mcpeak.cli.server_options import (
    add_server_options,
    names_a_server,
    positive_count,
    seconds,
    server_words,
    target_from,
    unicode_text,
)
from mcpeak.config import FILE_NAME, Config, load_config
from mcpeak.faults import report
from mcpeak.faults.cases import as_case, save_cases
from mcpeak.faults.model import DEFAULT_PATIENCE, Plan, Trial
from mcpeak.faults.plan import make_plan
from mcpeak.faults.trials import DEFAULT_JOBS, Options, Trials
from mcpeak.files import check_outputs
from mcpeak.model.suite import load_suite
from mcpeak.model.suite_format import API_FAULTS
from mcpeak.output_redaction import OutputRedactor
from mcpeak.runner.selection import pick_cases
from mcpeak.runner.setup import Selection, Setup, configured_setup, entry_for
from mcpeak.target_secrets import redactor_for
from mcpeak.terminal import paint, printable, shell_join
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak faults",
        usage="%(prog)s SUITE --session PATH [options] [-- COMMAND ARGS… | --server NAME]",
        description="Replay a suite with each route failing in each way, and judge the answers.",
        allow_abbrev=False,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add_many = partial(add, action="append", default=[], type=unicode_text)
    add("suite", metavar="SUITE", help="the suite that was recorded")
    add("--session", metavar="PATH", help=f"its recording (default: that of {FILE_NAME})")
    add_many("--fault", metavar="NAME", choices=API_FAULTS, help=", ".join(API_FAULTS))
    add_many("--tool", metavar="NAME", help="try only this tool")
    add_many("-k", metavar="TEXT", help="pick cases by id or name")
    add(
        "--patience",
        metavar="SECONDS",
        type=seconds,
        default=DEFAULT_PATIENCE,
        help="how long to wait for an answer (default: %(default).0f)",
    )
    add("--include-destructive", action="store_true", help="also call tools with destructiveHint")
    add(
        "-j",
        "--jobs",
        metavar="N",
        type=positive_count,
        default=DEFAULT_JOBS,
        help="run at most N copies of the server (default: %(default)s)",
    )
    add("--save", metavar="SUITE", help="add the findings to this suite as cases")
    add("--json", action="store_true", help="print a JSON report; the usual one goes to stderr")
    add("--junit", metavar="PATH", help="write JUnit XML")
    add_server_options(parser)
    return parser


def run(args: Namespace) -> int:
    config = load_config()
    setup = _setup(args, config)
    check_outputs([setup.recording], {"--save": args.save, "--junit": args.junit})
    check_outputs([args.suite], {"--junit": args.junit})
    if args.save and os.path.exists(args.save):
        load_suite(args.save)
    [(suite, cases)] = pick_cases([load_suite(args.suite)], args.k, [])
    selection = Selection(suite=suite, cases=cases, setup=setup)
    faults = [fault for fault in API_FAULTS if fault in (args.fault or API_FAULTS)]
    plan = make_plan(selection, faults, args.tool, include_destructive=args.include_destructive)
    options = Options(patience=args.patience, jobs=args.jobs, allowances=config.allowed_faults)
    ended = _with_progress(Trials(plan, selection, options), plan)
    output = OutputRedactor(redactor_for(setup.target, setup.settings))
    results = report.Results.of(plan, ended, partial(_rerun_command, args, output))
    stream = sys.stderr if args.json else sys.stdout
    for line in report.terminal_lines(results, partial(paint, stream=stream)):
        print(line, file=stream)
    if args.save:
        found = [as_case(trial, args.patience) for trial in results.trials if trial.fails]
        added = plural(save_cases(args.save, found), "case")
        print(printable(f"Added {added} to {args.save}."), file=stream)
    if args.json:
        print(jsontext.pretty(report.as_json(results)))
    if args.junit:
        report.save_junit(results, args.junit)
    return 0 if results.passed else 1


def _setup(args: Namespace, config: Config) -> Setup:
    entry = None if names_a_server(args) else entry_for(args.suite, config)
    if entry is None:
        setup = Setup(target=target_from(args, replaying=True), settings=config.recorder)
    else:
        setup = configured_setup(entry, config)
    if not (recording := args.session or setup.recording):
        raise UserError(
            "No recording was named.",
            "Record the suite with `mcpeak test --record-session PATH`, and give --session PATH.",
        )
    return replace(
        setup,
        recording=recording,
        allow_network=False,
        era=args.era,
        start_timeout=args.start_timeout,
    )


def _with_progress(trials: Iterable[Trial], plan: Plan) -> list[Trial]:
    routes, total = len(plan.dependencies), len(plan.dependencies) * len(plan.faults)
    heading = f"Trying {plural(len(plan.faults), 'fault')} on {plural(routes, 'route')}…"
    print(heading, file=sys.stderr, flush=True)
    ended = []
    for trial in trials:
        ended.append(trial)
        if sys.stderr.isatty():
            line = f"{len(ended)} of {total}: {report.summary_line(ended).partition('  (')[0]}"
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
    print("\r\x1b[K" if sys.stderr.isatty() else "", file=sys.stderr)
    return ended


def _rerun_command(args: Namespace, output: OutputRedactor, trial: Trial) -> str:
    words = ["mcpeak", "faults", args.suite]
    if args.session:
        words += ["--session", args.session]
    words += ["--tool", trial.dependency.tool, "--fault", trial.fault]
    if args.patience != DEFAULT_PATIENCE:
        words += ["--patience", f"{args.patience:g}"]
    if args.include_destructive:
        words.append("--include-destructive")
    return shell_join([*words, *server_words(args, output)])
