"""What `mcpeak record` and `mcpeak replay` share: both stand in for a server on stdio."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import replace
from functools import partial

from mcpeak.cli.server_options import add_url_options
from mcpeak.config import load_config
from mcpeak.model.target import Target, is_inherited, require_variables
from mcpeak.tap.conversation import Conversation
from mcpeak.tap.relay import Relay
from mcpeak.tap.servers import start_server
from mcpeak.target_secrets import learn_endpoint
from mcpeak.terminal import printable
from mcpeak_recorder import Harness, Settings, Summary
from mcpeak_recorder.base.errors import UserError


def add_tap_options(parser: ArgumentParser) -> None:
    add_url_options(parser.add_argument_group("a server that speaks HTTP").add_argument)


def tapped_target(args: Namespace) -> Target:
    """The server gets every variable, as it would from its client."""
    if not args.server_command and not args.url:
        raise UserError("No server was named.", "Put its command after --, or give --url.")
    target = Target.of(args.server_command, url=args.url or "").sending(dict(args.header_env))
    require_variables(target)
    if not target.launch:
        return target
    own = {name: value for name, value in os.environ.items() if not is_inherited(name)}
    return replace(target, launch=replace(target.launch, forwarded=own))


def settings_for(recording: str) -> Settings:
    """Clients start servers in any folder, so the file beside the recording comes first."""
    settings = load_config(os.path.dirname(recording) or ".").recorder
    return load_config().recorder if settings == Settings() else settings


def serve(command: str, target: Target, harness: Harness) -> tuple[int, Summary]:
    """Until either side leaves. Closes the harness, and gives the server's exit status."""
    say = partial(report, command)
    conversation = Conversation(
        harness, lambda miss: say(*miss.lines()), lambda error: say(error.message)
    )
    status = 0
    try:
        # Clients stop their servers with a signal, so that is an ordinary end.
        with suppress(KeyboardInterrupt):
            learn_endpoint(harness.redactor, target.endpoint)
            server = start_server(target, harness, conversation)
            # Not sys.stdin, whose lock Python needs at exit while a thread may still hold it.
            source, sink = open(0, "rb", closefd=False), open(1, "wb", closefd=False)  # noqa: SIM115
            status = Relay(conversation, server, source, sink).run()
    finally:
        conversation.end()
        summary = harness.close(finished=not conversation.failure)
    if conversation.failure:
        raise conversation.failure
    # As a shell reports a death by signal.
    return (128 - status if status < 0 else status), summary


def report(command: str, *lines: str) -> None:
    for line in lines:
        print(f"mcpeak {command}: {printable(line)}", file=sys.stderr, flush=True)
