"""`mcpeak`: hands over to one command, and imports no other."""

import sys
from argparse import ArgumentParser
from importlib import import_module

from mcpeak import __version__
from mcpeak.entry import run

COMMANDS = {
    "test": "run suites against a server: live, recording or replaying",
    "faults": "find how a server fails when its API does",
    "generate": "derive a contract suite from a server's tool schemas",
    "lint": "find what trips up agents in a server's tools",
    "record": "record a server while an MCP client uses it",
    "replay": "give an MCP client the real server, its HTTP answered from a recording",
    "session": "show a recording, or export it as HAR, a mock or a suite",
    "diff": "compare two of: a recording, a mock definition, a live server",
    "trace": "turn an adapter's traces into suite cases or an audit log",
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak",
        description="Test, record, replay and mock MCP servers.",
        epilog="See also mcpeak-dashboard, mcpeak-mock and mcpeak-bridge.",
    )
    parser.add_argument("--version", action="version", version=f"mcpeak {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def main() -> None:
    name, *words = sys.argv[1:] or ["--help"]
    if name in COMMANDS:
        sys.exit(run(lambda: import_module(f"mcpeak.cli.{name}").build_parser(), words))
    sys.exit(run(build_parser, [name, *words]))
