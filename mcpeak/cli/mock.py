"""`mcpeak-mock`: serve a definition as an MCP server."""

import os
import sys
import time
from argparse import ArgumentParser, HelpFormatter, Namespace
from functools import partial

from mcpeak import __version__
from mcpeak.entry import run
from mcpeak.files import check_outputs
from mcpeak.mock.answers import load_mock
from mcpeak.mock.definition import likely_typos
from mcpeak.mock.server import RESET_PATH, MockServer
from mcpeak.protocol.server.stdio import serve_stdio
from mcpeak.terminal import printable
from mcpeak_recorder.base.plural import plural
lazy from mcpeak.mock.call_log import CallLog
lazy from mcpeak.mock.watch import watched_server
lazy from mcpeak.protocol.server.http import HttpServer


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak-mock",
        description="Serve a definition as an MCP server.",
        # Given a width, argparse does not import shutil.
        formatter_class=partial(HelpFormatter, width=100),
    )
    parser.add_argument("file", metavar="FILE", help="the mock definition")
    parser.add_argument("--http", action="store_true", help="serve HTTP on loopback, not stdio")
    parser.add_argument("--port", type=int, metavar="N", help="serve HTTP on this port")
    parser.add_argument("--watch", action="store_true", help="reload FILE when it changes")
    parser.add_argument("--log", metavar="OUT", help="add each call to OUT as a line of JSON")
    parser.add_argument("--check", action="store_true", help="only validate FILE")
    parser.add_argument("--version", action="version", version=f"mcpeak-mock {__version__}")
    parser.set_defaults(run=_run)
    return parser


def main() -> None:
    sys.exit(run(build_parser))


def _run(args: Namespace) -> int:
    check_outputs([args.file], {"--log": args.log})
    server = watched_server(args.file, _report) if args.watch else MockServer(load_mock(args.file))
    if args.log and not args.check:
        server.on_call = CallLog(args.log, _report).add
    definition = server.mock.definition
    for typo in likely_typos(definition.responses):
        _report(f"Warning: {typo}")
    counts = (
        f"{plural(len(definition.tools), 'tool')}, {plural(len(definition.responses), 'response')}"
    )
    if args.check:
        print(printable(f"{args.file} is valid: {counts}."))
    elif args.http or args.port is not None:
        _serve_http(server, args.port or 0, f"Serving {args.file} ({counts}). Ctrl-C stops it.")
    else:
        if sys.stdin.isatty():
            _report(f"Waiting for an MCP client on stdio ({counts}). For a URL, add --http.")
        serve_stdio(server)
    return 0


def _serve_http(server: MockServer, port: int, greeting: str) -> None:
    actions = {RESET_PATH: server.reset}
    with HttpServer(server, port, actions=actions, on_exit=partial(os._exit, 1)) as listening:
        print(listening.url, flush=True)
        _report(greeting)
        while True:
            time.sleep(3600)


def _report(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
