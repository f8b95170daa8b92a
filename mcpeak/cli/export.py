"""`mcpeak session export`: a recording as a HAR file, a mock definition or a suite."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from functools import partial

from mcpeak.cli.output import print_notes, refuse_to_replace, stem_of
from mcpeak.cli.server_options import add_server_options, names_a_server, target_from
from mcpeak.files import check_outputs, load_json, update_json, write_atomic, write_json
from mcpeak.protocol.revisions import Json
from mcpeak.terminal import printable
from mcpeak_recorder import Recording, open_redacted
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural
lazy from mcpeak.config import load_config
lazy from mcpeak.export.merge import merged
lazy from mcpeak.export.mock import mock_from_recording
lazy from mcpeak.export.source import Exported
lazy from mcpeak.export.suite import suite_from_recording
lazy from mcpeak.mock.definition import WHAT, Definition
lazy from mcpeak.model.suite import Case, Suite
lazy from mcpeak.runner.case import run_case
lazy from mcpeak.runner.setup import Selection, Setup, open_server
lazy from mcpeak_recorder import har_chunks


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", metavar="FILE")
    add("--har", metavar="OUT", help="write the HTTP calls as a HAR file")
    add("--mock", metavar="OUT", help="write or update a mock definition with the real answers")
    add("--suite", metavar="OUT", help="write a regression suite; name the server to loosen it")
    add("--force", action="store_true", help="replace a file that exists")
    add("--include-destructive", action="store_true", help="replay destructive tools too")
    add("--allow-network", action="store_true", help="let the server reach local services")
    add_server_options(parser)
    parser.set_defaults(run=_run)


def _run(args: Namespace) -> int:
    if not (args.har or args.mock or args.suite):
        raise UserError("Nothing to export.", "Add --har OUT, --mock OUT or --suite OUT.")
    if names_a_server(args) and not args.suite:
        raise UserError("A server is only needed for --suite.", "Leave it out, or add --suite.")
    check_outputs([args.recording], {"--har": args.har, "--mock": args.mock, "--suite": args.suite})
    for path in filter(None, (args.har, args.suite)):
        refuse_to_replace(path, args.force)
    with open_redacted(args.recording, load_config().recorder) as recording:
        if args.mock:
            _export_mock(recording, args.mock, args.force)
        if args.suite:
            _export_suite(recording, args)
        if args.har:
            write_atomic(args.har, har_chunks(recording))
            calls = plural(recording.counts().http_calls, "HTTP call")
            print(printable(f"Wrote {calls} to {args.har}."))
    return 0


def _export_mock(recording: Recording, path: str, force: bool) -> None:
    exported = mock_from_recording(recording)
    if force or not os.path.exists(path):
        write_json(path, exported.document)
    else:
        document, notes = merged(_definition_at(path), exported.document, f"{path}, once updated,")
        exported = Exported(document, exported.notes + notes)
        update_json(path, document)
    _report(path, exported, "tools", "responses")


def _definition_at(path: str) -> Json:
    try:
        document: Json = load_json(path, WHAT)
        Definition(document).require_valid(f"The {WHAT} {path}")
    except UserError as error:
        hint = "Mend it to export into it, or use --force to replace it."
        raise UserError(error.message, hint) from None
    return document


def _export_suite(recording: Recording, args: Namespace) -> None:
    exported = suite_from_recording(
        recording,
        suite_id=stem_of(args.suite),
        replay=partial(_replay, args) if names_a_server(args) else None,
        include_destructive=args.include_destructive,
    )
    write_json(args.suite, exported.document)
    _report(args.suite, exported, "cases")


def _replay(args: Namespace, cases: Sequence[Case]) -> Iterator[list[Json | str]]:
    setup = Setup(
        target=target_from(args, replaying=True),
        settings=load_config().recorder._replace(real_clock=True),
        recording=args.recording,
        allow_network=args.allow_network,
        era=args.era,
        start_timeout=args.start_timeout,
    )
    suite = Suite(id=stem_of(args.suite), name="", cases=cases)
    with open_server([Selection(suite=suite, cases=cases, setup=setup)]) as server:
        for case in cases:
            outcomes: list[Json | str] = []
            for step in run_case(suite, case, server).steps[: len(case.steps)]:
                if fault := next(filter(None, (step.operation_fault, *step.faults)), None):
                    outcomes.append(" ".join([fault.message, *fault.details]))
                elif step.answer is None:
                    outcomes.append("An earlier step failed.")
                else:
                    outcomes.append(server.output.redactor.value(step.answer))
            yield outcomes
        server.stop()
        assert server.harness
        summary = server.harness.close(finished=True)
    if summary.misses:
        print_notes("The replay warns:", summary.warnings)


def _report(path: str, exported: Exported, *lists: str) -> None:
    print_notes(f"Notes on {path}:", exported.notes)
    counts = (plural(len(exported.document[key]), key.removesuffix("s")) for key in lists)
    print(printable(f"Wrote {' and '.join(counts)} to {path}."))
