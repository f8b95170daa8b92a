"""`mcpeak lint`: what trips up agents in a server's tools."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from typing import Any

from mcpeak import jsontext
from mcpeak.cli.server_options import add_server_options, names_a_server, target_from
from mcpeak.files import load_json
from mcpeak.lint.findings import Finding
from mcpeak.lint.rules import lint_tools
from mcpeak.protocol.client import connect
from mcpeak.terminal import paint, plural, printable
from mcpeak_recorder.errors import UserError
from mcpeak_recorder.store.reader import Recording, open_recording


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak lint", description="Find what trips up agents in a server's tools."
    )
    parser.add_argument("definition", nargs="?", help="a mock definition, in place of a server")
    parser.add_argument(
        "--session", "--from-session", metavar="FILE", help="also check this recording's answers"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    add_server_options(parser)
    parser.set_defaults(run=run)
    return parser


def run(args: Namespace) -> int:
    with open_recording(args.session) if args.session else nullcontext() as recording:
        tools, noise = _tools_and_noise(args, recording)
        findings = lint_tools(tools, recording, noise)
    errors = sum(finding.severity == "error" for finding in findings)
    summary = {"tools": len(tools), "errors": errors, "advice": len(findings) - errors}
    if args.json:
        print(
            jsontext.pretty({"findings": [one.as_json() for one in findings], "summary": summary})
        )
    else:
        print("".join(map(_paragraph, findings)), end="")
        print(
            f"{plural(len(tools), 'tool')}: {plural(errors, 'error')}, {summary['advice']} advice"
        )
    return 1 if errors else 0


def _tools_and_noise(args: Namespace, recording: Recording | None) -> tuple[list[Any], list[str]]:
    if args.definition and names_a_server(args):
        raise UserError("Both a definition and a server were named.", "Lint one at a time.")
    if args.definition:
        definition = load_json(args.definition, "mock definition")
        if not isinstance(definition, dict) or not isinstance(definition.get("tools"), list):
            raise UserError(
                f'{args.definition} has no "tools" list.',
                "Name a mock definition, or a server with -- COMMAND ARGS…",
            )
        return definition["tools"], []
    if recording and not names_a_server(args):
        return recording.origin.tools, []
    with connect(target_from(args), era=args.era, timeout=args.start_timeout) as client:
        tools = client.list_tools()
    return tools, client.noise


def _paragraph(finding: Finding) -> str:
    severity = paint(
        finding.severity, "red" if finding.severity == "error" else "yellow", sys.stdout
    )
    lines = (f"{finding.place}  [{finding.rule}]", finding.reason, f"Fix: {finding.fix}")
    return (
        f"{severity}  " + "\n  ".join(printable(line).replace("\n", " ") for line in lines) + "\n\n"
    )
