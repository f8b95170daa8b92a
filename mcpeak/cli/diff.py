"""`mcpeak diff`: what changed between two versions of a server."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from mcpeak.cli.server_options import add_server_options, names_a_server, target_from
from mcpeak.config import load_config
from mcpeak.diff.compare import compare, live_version, open_version
from mcpeak.diff.reports import as_json, markdown_lines, terminal_lines
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak diff",
        description="Compare two of: a recording, a mock definition, a live server. "
        "No tool is called. Exit 1 for a breaking change.",
    )
    parser.add_argument("old", metavar="OLD", help="a recording or a mock definition")
    parser.add_argument("new", metavar="NEW", nargs="?", help="another, in place of a server")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the changes as JSON")
    form.add_argument("--markdown", action="store_true", help="print them for a pull request")
    add_server_options(parser)
    parser.set_defaults(run=run)
    return parser


def run(args: Namespace) -> int:
    if bool(args.new) == names_a_server(args):
        raise UserError(
            f"Name one thing to compare {args.old} with.",
            "Use mcpeak diff OLD NEW, or mcpeak diff OLD -- COMMAND ARGS…",
        )
    settings = load_config().recorder
    with ExitStack() as opened:
        old = opened.enter_context(open_version(args.old, settings))
        new = opened.enter_context(open_version(args.new, settings)) if args.new else None
        diff = compare(
            old,
            new
            or live_version(target_from(args), settings, era=args.era, timeout=args.start_timeout),
        )
    if args.json:
        print(jsontext.pretty(as_json(diff)))
    else:
        print(*(markdown_lines if args.markdown else terminal_lines)(diff), sep="\n")
    return 1 if diff.is_breaking else 0
