"""The object that an adapter's author works with, and the command line that it gets."""

import re
import sys
import threading
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NoReturn

from mcpeak.adapter import grants
from mcpeak.adapter.toolset import Toolset
from mcpeak.entry import run
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_STATE_HELP = "keep tasks, grants, traces and files in this folder"


class Adapter(Toolset):
    """An MCP server whose tools are whole business actions."""

    def main(self) -> NoReturn:
        """Run as a command: serve, or record the operator's grants."""
        sys.exit(run(partial(build_parser, self)))


def build_parser(adapter: Toolset) -> ArgumentParser:
    parser = ArgumentParser(description=f"The MCP server {adapter.name}.")
    add_serving_options(parser)
    parser.add_argument(
        "--allow-tool", action="append", metavar="NAME", help="enable one writing tool"
    )
    parser.set_defaults(run=partial(_run, adapter), action=_serve)
    commands = parser.add_subparsers(metavar="COMMAND")
    allow = commands.add_parser("allow", help="allow writing for one task or a limited time")
    allow.add_argument("--tool", metavar="NAME", help="only this tool")
    allow.add_argument("--task", metavar="ID", help="only calls with this task_id")
    allow.add_argument(
        "--for", dest="seconds", type=duration, metavar="TIME", help="only this long, as in 15m"
    )
    revoke = commands.add_parser("revoke", help="take back all that `allow` granted")
    for command, action in ((allow, _allow), (revoke, _revoke)):
        command.add_argument(
            "--state", type=Path, default=SUPPRESS, metavar="DIR", help=_STATE_HELP
        )
        command.set_defaults(action=action)
    return parser


def add_serving_options(parser: ArgumentParser) -> None:
    parser.add_argument("--allow-writes", action="store_true", help="let agents change things")
    parser.add_argument("--http", action="store_true", help="serve HTTP on loopback, not stdio")
    parser.add_argument("--port", type=int, default=0, help="the port for --http (default: any)")
    parser.add_argument("--no-token", action="store_true", help="let any local user use --http")
    parser.add_argument("--state", type=Path, metavar="DIR", help=_STATE_HELP)


def serve(adapter: Toolset, args: Namespace) -> None:
    if args.allow_writes:
        adapter.allow_writes()
    if not args.http:
        adapter.serve_stdio()
        return
    # Redaction would take the token out of the URL.
    write_in_clear = sys.stderr.write
    adapter.credentials.guard_output()
    with closing(adapter.serve_http(args.port, needs_token=not args.no_token)) as server:
        write_in_clear(f"Serving {adapter.name} at {server.url}\n")
        sys.stderr.flush()
        # An endless wait would not see Ctrl-C on Windows.
        while not threading.Event().wait(1):
            pass


def duration(text: str) -> float:
    if not (match := re.fullmatch(r"([0-9]{1,5}(?:\.[0-9]+)?)([smhd])", text)):
        raise ArgumentTypeError("expected a number and s, m, h or d, as in 15m")
    return float(match[1]) * _SECONDS[match[2]]


def _run(adapter: Toolset, args: Namespace) -> int:
    adapter.state.folder = args.state or adapter.state.folder
    args.action(adapter, args)
    return 0


def _serve(adapter: Toolset, args: Namespace) -> None:
    if args.allow_tool:
        adapter.allow_writes(*args.allow_tool)
    serve(adapter, args)


def _allow(adapter: Toolset, args: Namespace) -> None:
    if args.task is None and args.seconds is None:
        raise UserError(
            "A grant needs --task or --for.",
            "To allow writing for good, start the server with --allow-writes or --allow-tool.",
        )
    if args.tool is not None:
        adapter.check_writer(args.tool)
    grants.grant(adapter.state, args.tool, args.task, args.seconds)
    task = "" if args.task is None else f" in the task {args.task}"
    time = "" if args.seconds is None else f" for {args.seconds:g} s"
    print(f"{args.tool or 'Every tool'} may write{task}{time}.")


def _revoke(adapter: Toolset, args: Namespace) -> None:
    print(f"Took back {plural(grants.revoke(adapter.state), 'grant')}.")
