"""`mcpeak generate`: a contract suite from a server's tool schemas."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from mcpeak.cli.output import print_notes, refuse_to_replace, stem_of
from mcpeak.cli.server_options import add_server_options, names_a_server, target_from
from mcpeak.config import load_config
from mcpeak.files import check_outputs, update_json, write_json
from mcpeak.generate.cases import named_tools
from mcpeak.generate.real import DEFAULT_FIXTURES, Arguments, load_fixtures, recorded_arguments
from mcpeak.generate.suite import generate_suite
from mcpeak.model.suite import load_suite_json
from mcpeak.protocol.client.client import connect
from mcpeak_recorder.base.plural import plural
lazy from mcpeak_recorder import open_redacted


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak generate",
        description="Derive a contract suite from a server's tool schemas. No tool is called.",
    )
    add, existing = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("--out", metavar="FILE", required=True, help="the suite to write")
    existing("--force", action="store_true", help="replace that file")
    existing("--update", action="store_true", help="add cases for new tools and fields to it")
    add("--suite-id", metavar="ID", help="the suite's id (default: from the file's name)")
    add("--name", help="the suite's name (default: its id)")
    add("--fixtures", metavar="FILE", help=f"real values for fields (default: {DEFAULT_FIXTURES})")
    add("--from-session", metavar="FILE", help="take real values from this recording")
    add("--include-destructive", action="store_true", help="write cases for destructive tools too")
    add("--baseline-only", action="store_true", help="list tools and call none, as always")
    add_server_options(parser)
    parser.set_defaults(run=run)
    return parser


def run(args: Namespace) -> int:
    check_outputs([args.fixtures or DEFAULT_FIXTURES, args.from_session], {"--out": args.out})
    before = load_suite_json(args.out) if args.update and os.path.exists(args.out) else None
    if not before:
        refuse_to_replace(args.out, args.force, "Add to it with --update, or use --force.")
    has_fixtures = args.fixtures or os.path.exists(DEFAULT_FIXTURES)
    fixtures = load_fixtures(args.fixtures or DEFAULT_FIXTURES) if has_fixtures else {}
    tools, recorded = _tools_and_calls(args)
    suite_id = args.suite_id or stem_of(args.out)
    suite, notes, coverage = generate_suite(
        tools,
        suite_id=suite_id,
        name=args.name or suite_id,
        fixtures=fixtures,
        recorded=recorded,
        include_destructive=args.include_destructive,
        update=before,
    )
    suite |= {key: value for key, value in (("id", args.suite_id), ("name", args.name)) if value}
    if not before:
        write_json(args.out, suite)
    elif suite != before:
        update_json(args.out, suite)
    print_notes("Coverage, as rules with a case out of rules found:", map(str, coverage))
    print_notes("Notes:", notes)
    added = plural(len(suite["cases"]) - len(before["cases"] if before else ()), "case")
    print(f"{'Added' if before else 'Wrote'} {added} to {args.out}.")
    return 0


def _tools_and_calls(args: Namespace) -> tuple[list[Any], dict[str, list[Arguments]]]:
    if not args.from_session:
        return _listed_tools(args), {}
    with open_redacted(args.from_session, load_config().recorder) as recording:
        tools = _listed_tools(args) if names_a_server(args) else recording.server.tools
        return tools, {name: recorded_arguments(recording, name) for name in named_tools(tools)}


def _listed_tools(args: Namespace) -> list[Any]:
    with connect(target_from(args), era=args.era, timeout=args.start_timeout) as client:
        return client.list_tools()
