"""`mcpeak record`: stands between an MCP client and its server, and records."""

from argparse import ArgumentParser, Namespace
from time import monotonic, sleep

from mcpeak.cli.tap import add_tap_options, report, serve, settings_for, tapped_target
from mcpeak.model.target import Target
from mcpeak_recorder import Harness, is_locked

HANDOVER_SECONDS = 10


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak record",
        usage="%(prog)s --out FILE [options] [--url URL] [-- COMMAND ARGS…]",
        description="Serve an MCP client on stdio, and record what its server does.",
    )
    parser.add_argument("--out", metavar="FILE", required=True, help="the recording to add to")
    parser.add_argument(
        "--show-path",
        metavar="HOST[/PREFIX]",
        action="append",
        default=[],
        help="keep these URL paths readable",
    )
    add_tap_options(parser)
    parser.set_defaults(run=run)
    return parser


def run(args: Namespace) -> int:
    target = tapped_target(args)
    status, summary = serve("record", target, _open(args, target))
    report("record", *summary.lines)
    if summary.tool_calls and target.launch:
        report("record", *summary.warnings)
    return status


def _open(args: Namespace, target: Target) -> Harness:
    """A client that restarts its server may start us while the last of us is still closing."""
    deadline = monotonic() + HANDOVER_SECONDS
    while is_locked(args.out) and monotonic() < deadline:
        sleep(0.05)
    settings = settings_for(args.out)
    return Harness(
        args.out,
        "append",
        command=args.server_command,
        forwarded=target.launch.forwarded if target.launch else {},
        settings=settings._replace(show_paths=(*settings.show_paths, *args.show_path)),
    )
