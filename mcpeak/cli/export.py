"""`mcpeak session export --mock` and `--suite`.

`mcpeak session show` loads this for its flags, so each export imports what it needs.
"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from mcpeak.cli.output import print_notes, refuse_to_replace, stem_of
from mcpeak.cli.server_options import add_server_options, names_a_server, target_from
from mcpeak.files import write_json
from mcpeak.generate.cases import Case
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural
from mcpeak_recorder.store.reader import Recording, open_recording

if TYPE_CHECKING:
    from mcpeak.export.calls import Exported
    from mcpeak.runner.events import CaseFinished


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--mock", metavar="OUT", help="write a mock definition with the real tools and answers")
    add("--suite", metavar="OUT", help="write a regression suite; name the server to loosen it")
    add("--force", action="store_true", help="replace a file that exists")
    add("--include-destructive", action="store_true", help="replay destructive tools too")
    add("--allow-network", action="store_true", help="let the server reach local services")
    add_server_options(parser)


def run(args: Namespace) -> int:
    if names_a_server(args) and not args.suite:
        raise UserError("A server is only needed for --suite.", "Leave it out, or add --suite.")
    paths = [path for path in (args.mock, args.suite) if path]
    if len({os.path.realpath(path) for path in (args.recording, *paths)}) <= len(paths):
        raise UserError("One file was named twice.", "Give each export a file of its own.")
    for path in paths:
        refuse_to_replace(path, args.force)
    with open_recording(args.recording) as recording:
        if args.mock:
            _write(args.mock, _mock(recording), "tools", "responses")
        if args.suite:
            _write(args.suite, _suite(args, recording), "cases")
    return 0


def _mock(recording: Recording) -> Exported:
    from mcpeak.export.mock import mock_from_recording

    return mock_from_recording(recording)


def _suite(args: Namespace, recording: Recording) -> Exported:
    from mcpeak.export.suite import suite_from_recording

    return suite_from_recording(
        recording,
        suite_id=stem_of(args.suite),
        replay=partial(_replay, args) if names_a_server(args) else None,
        include_destructive=args.include_destructive,
    )


def _replay(args: Namespace, cases: list[Case]) -> Iterator[CaseFinished]:
    from mcpeak.config import load_config
    from mcpeak.model.suite import DEFAULT_TIMEOUT_MS
    from mcpeak.runner.case import run_case
    from mcpeak.runner.recording import open_session_for
    from mcpeak.runner.server_under_test import ServerUnderTest

    target, settings = target_from(args, replaying=True), load_config().recorder
    session = open_session_for(
        target, args.recording, "replay", settings, allow_network=args.allow_network
    )
    try:
        subject = ServerUnderTest(
            target, session, settings, era=args.era, start_timeout=args.start_timeout
        )
        with subject:
            for case in cases:
                result = run_case(case, DEFAULT_TIMEOUT_MS, subject, lambda: "")
                yield result._replace(answer=session.redactor.value(result.answer))
    finally:
        summary = session.close(finished=True)
    if summary.misses:
        print_notes("The replay warns:", summary.warnings)


def _write(path: str, exported: Exported, *lists: str) -> None:
    write_json(path, exported.document)
    print_notes(f"Notes on {path}:", exported.notes)
    counts = (plural(len(exported.document[key]), key.removesuffix("s")) for key in lists)
    print(f"Wrote {' and '.join(counts)} to {path}.")
