"""`mcpeak record`: stands between an MCP client and its stdio server, and records."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from subprocess import PIPE
from time import monotonic, sleep

from mcpeak.config import load_config
from mcpeak.model.target import is_inherited
from mcpeak.process.tree import ProcessTree
from mcpeak.tap.conversation import Conversation
from mcpeak.tap.relay import Relay
from mcpeak.terminal import printable
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.harness import Harness
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.files import is_locked

HANDOVER_SECONDS = 10


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak record",
        usage="%(prog)s --out FILE [--show-path HOST[/PREFIX]] -- COMMAND ARGS…",
        description="Run a stdio server for an MCP client, and record its tool and HTTP calls.",
    )
    parser.add_argument("--out", metavar="FILE", required=True, help="the recording to add to")
    parser.add_argument(
        "--show-path",
        metavar="HOST[/PREFIX]",
        action="append",
        default=[],
        help="keep these URL paths readable",
    )
    parser.set_defaults(run=run)
    return parser


def run(args: Namespace) -> int:
    if not args.server_command:
        raise UserError("No server was named.", "Put its command after --.")
    session, status = _open(args), 0
    relay = Relay(Conversation(session))
    try:
        # Clients stop their servers with a signal, so that is an ordinary end.
        with suppress(KeyboardInterrupt):
            pipes = {"stdin": PIPE, "stdout": PIPE}
            with ProcessTree(args.server_command, os.environ, session.spawn, **pipes) as tree:
                status = relay.run(tree)
    finally:
        summary = session.close(finished=not relay.failure)
    if relay.failure:
        raise relay.failure
    for line in summary.lines + (summary.warnings if summary.tool_calls else []):
        print(f"mcpeak record: {printable(line)}", file=sys.stderr)
    # As a shell reports a death by signal.
    return 128 - status if status < 0 else status


def _open(args: Namespace) -> Harness:
    """A client that restarts its server may start us while the last of us is still closing."""
    deadline = monotonic() + HANDOVER_SECONDS
    while is_locked(args.out) and monotonic() < deadline:
        sleep(0.05)
    command, settings = args.server_command, _settings(args)
    return Harness(
        args.out, "append", command=command, forwarded=_own_variables(), settings=settings
    )


def _settings(args: Namespace) -> Settings:
    """Clients start servers in any folder, so the one beside the recording comes first."""
    settings = load_config(os.path.dirname(args.out) or ".").recorder
    settings = load_config().recorder if settings == Settings() else settings
    return settings._replace(show_paths=(*settings.show_paths, *args.show_path))


def _own_variables() -> dict[str, str]:
    """Those that a replay may have to ask for. The server gets every variable."""
    return {name: value for name, value in os.environ.items() if not is_inherited(name)}
