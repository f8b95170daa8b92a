"""`mcpeak lint`: what trips up agents in what a server offers."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from dataclasses import replace

from mcpeak.cli.output import one_line, print_notes
from mcpeak.cli.server_options import add_server_options, names_a_server, target_from
from mcpeak.files import load_json
from mcpeak.lint.findings import Finding
from mcpeak.lint.rules import lint_server
from mcpeak.protocol.client.client import connect
from mcpeak.protocol.revisions import LISTINGS, member
from mcpeak.terminal import paint
from mcpeak_recorder import Recording, ServerDescription, open_recording
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak lint", description="Find what trips up agents in what a server offers."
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
        server, findings = _lint(args, recording)
    errors = sum(finding.severity == "error" for finding in findings)
    others = {
        "resource": server.resources,
        "template": server.resource_templates,
        "prompt": server.prompts,
    }
    counts = {"tool": len(server.tools)} | {kind: len(of) for kind, of in others.items() if of}
    summary = {f"{kind}s": count for kind, count in counts.items()}
    summary |= {"errors": errors, "advice": len(findings) - errors}
    if args.json:
        listed = [finding.as_json() for finding in findings]
        print(jsontext.pretty({"findings": listed, "summary": summary}))
    else:
        for finding in findings:
            _print(finding)
        checked = ", ".join(plural(count, kind) for kind, count in counts.items())
        print(f"{checked}: {plural(errors, 'error')}, {summary['advice']} advice")
    return 1 if errors else 0


def _lint(args: Namespace, recording: Recording | None) -> tuple[ServerDescription, list[Finding]]:
    if args.definition and names_a_server(args):
        raise UserError("Both a definition and a server were named.", "Lint one at a time.")
    if args.definition:
        server = _declared(args.definition)
    elif recording and not names_a_server(args):
        server = recording.server
    else:
        return _lint_live(args, recording)
    return server, lint_server(server, recording=recording)


def _lint_live(
    args: Namespace, recording: Recording | None
) -> tuple[ServerDescription, list[Finding]]:
    with connect(target_from(args), era=args.era, timeout=args.start_timeout) as client:
        server = client.describe()
    server = replace(server, tools=[*server.tools, *client.dropped_tools])
    findings = lint_server(server, client.protocol_version, recording, client.noise)
    items_are_wrong = any(finding.rule.startswith("invalid-") for finding in findings)
    for method, breach in client.breaches.items():
        if method not in LISTINGS or not items_are_wrong:
            findings.insert(0, Finding("invalid-message", "", breach.message))
    return server, findings


def _declared(path: str) -> ServerDescription:
    definition = load_json(path, "mock definition")
    lists = {key: member(definition, key) for key in LISTINGS.values()}
    lists = {key: items for key, items in lists.items() if isinstance(items, list)}
    if not lists:
        raise UserError(
            f'{path} has no "tools" list.',
            "Name a mock definition, or a server with -- COMMAND ARGS…",
        )
    return ServerDescription(
        tools=lists.get("tools", []),
        resources=lists.get("resources"),
        resource_templates=lists.get("resourceTemplates"),
        prompts=lists.get("prompts"),
    )


def _print(finding: Finding) -> None:
    colour = "red" if finding.severity == "error" else "yellow"
    heading = f"{paint(finding.severity, colour, sys.stdout)}  {one_line(finding.place)}"
    print_notes(f"{heading}  [{finding.rule}]", [finding.reason, f"Fix: {finding.fix}"])
