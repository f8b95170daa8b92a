"""`mcpeak lint`: what trips up agents in a server's tools."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from typing import Any

from mcpeak.cli.output import one_line, print_notes
from mcpeak.cli.server_options import add_server_options, names_a_server, target_from
from mcpeak.files import load_json
from mcpeak.lint.findings import Finding
from mcpeak.lint.rules import lint_tools, unusable
from mcpeak.protocol.client.client import connect
from mcpeak.terminal import paint
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural
from mcpeak_recorder.store.reader import Recording, open_recording


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak lint", description="Find what trips up agents in a server's tools."
    )
    parser.add_argument("definition", nargs="?", help="a mock definition, in place of a server")
    parser.add_argument(
        "--session", "--from-session", metavar="FILE", help="also check this recording"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    add_server_options(parser)
    parser.set_defaults(run=run)
    return parser


def run(args: Namespace) -> int:
    with open_recording(args.session) if args.session else nullcontext() as recording:
        count, findings = _lint(args, recording)
    errors = sum(finding.severity == "error" for finding in findings)
    summary = {"tools": count, "errors": errors, "advice": len(findings) - errors}
    if args.json:
        listed = [finding.as_json() for finding in findings]
        print(jsontext.pretty({"findings": listed, "summary": summary}))
    else:
        for finding in findings:
            _print(finding)
        print(f"{plural(count, 'tool')}: {plural(errors, 'error')}, {summary['advice']} advice")
    return 1 if errors else 0


def _lint(args: Namespace, recording: Recording | None) -> tuple[int, list[Finding]]:
    """How many tools there are, and what was found."""
    if args.definition and names_a_server(args):
        raise UserError("Both a definition and a server were named.", "Lint one at a time.")
    if args.definition:
        tools = _declared(args.definition)
    elif recording and not names_a_server(args):
        tools = recording.server.tools
    else:
        return _lint_server(args, recording)
    return len(tools), lint_tools(tools, recording)


def _lint_server(args: Namespace, recording: Recording | None) -> tuple[int, list[Finding]]:
    with connect(target_from(args), era=args.era, timeout=args.start_timeout) as client:
        tools = client.list_tools()
    dropped = [unusable(name, "inputSchema", fault) for name, fault in client.dropped.items()]
    return len(tools) + len(dropped), dropped + lint_tools(tools, recording, client.noise)


def _declared(path: str) -> list[Any]:
    definition = load_json(path, "mock definition")
    if not isinstance(definition, dict) or not isinstance(definition.get("tools"), list):
        raise UserError(
            f'{path} has no "tools" list.',
            "Name a mock definition, or a server with -- COMMAND ARGS…",
        )
    return list(definition["tools"])


def _print(finding: Finding) -> None:
    colour = "red" if finding.severity == "error" else "yellow"
    heading = f"{paint(finding.severity, colour, sys.stdout)}  {one_line(finding.place)}"
    print_notes(f"{heading}  [{finding.rule}]", [finding.reason, f"Fix: {finding.fix}"])
