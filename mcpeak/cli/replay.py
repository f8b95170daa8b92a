"""`mcpeak replay`: the real server for any MCP client, with its HTTP answered from a recording."""

from argparse import ArgumentParser, Namespace

from mcpeak.cli.tap import add_tap_options, report, serve, settings_for, tapped_target
from mcpeak_recorder import Harness
from mcpeak_recorder.base.errors import UserError

MISSED = 1


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak replay",
        usage="%(prog)s --session FILE [options] [--url URL] -- COMMAND ARGS…",
        description="Serve an MCP client on stdio, and answer the server's HTTP from a recording.",
        epilog="Exits with 1 after a request that the recording lacks.",
    )
    parser.add_argument("--session", metavar="FILE", required=True, help="the recording")
    parser.add_argument(
        "--allow-network", action="store_true", help="let the server use the network, except HTTP"
    )
    add_tap_options(parser)
    parser.set_defaults(run=run)
    return parser


def run(args: Namespace) -> int:
    target = tapped_target(args)
    if not target.launch:
        raise UserError(
            "A replay needs the server's command, after --.",
            "To do without the server, export a mock with: mcpeak session export FILE --mock OUT",
        )
    harness = Harness(
        args.session,
        "replay",
        command=target.launch.command,
        forwarded=target.launch.forwarded,
        settings=settings_for(args.session),
        allow_network=args.allow_network,
    )
    status, summary = serve("replay", target, harness)
    report("replay", *summary.lines)
    if summary.tool_calls or summary.misses:
        report("replay", *summary.warnings)
    return MISSED if summary.misses else status
