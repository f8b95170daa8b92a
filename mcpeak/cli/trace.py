"""`mcpeak trace`: an adapter's calls, as a list, a suite case or an audit log."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from mcpeak.adapter import traces
from mcpeak.adapter.adapter import duration
from mcpeak.adapter.state import default_folder
from mcpeak.files import write_atomic, write_json
from mcpeak.model.suite import load_suite_json
from mcpeak.terminal import printable
from mcpeak_recorder import holds_placeholder
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="mcpeak trace", description="Read an adapter's traces.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    listing = commands.add_parser("list", help="list calls")
    case = commands.add_parser("case", help="export a failed call as a suite case")
    audit = commands.add_parser("audit", help="export writing calls as JSON lines")
    for command, run in ((listing, _list), (case, _case), (audit, _audit)):
        command.add_argument("adapter", help="the adapter's name, or its state folder")
        command.add_argument("--since", type=_moment, help="an ISO time or date, or an age like 2h")
        command.add_argument("--until", type=_moment, help="the same; this moment is left out")
        command.set_defaults(run=run)
    listing.add_argument("--failed", action="store_true", help="only failed calls")
    case.add_argument("id", nargs="?", help="a trace id or task id (default: the last failure)")
    case.add_argument("--out", type=Path, metavar="SUITE", help="add the case to this suite file")
    case.add_argument(
        "--expect-failure", action="store_true", help="expect the same failure, not a success"
    )
    audit.add_argument("--out", type=Path, metavar="FILE", help="write to this new file")
    return parser


def _list(args: Namespace) -> int:
    for trace in _traces(args):
        if trace["code"] != traces.OK or not args.failed:
            row = "{id}  {time}  {code:<18} {duration_ms:>9.1f} ms  {tool}".format_map(trace)
            task = f"  task {jsontext.compact(trace['task_id'])}" if trace["task_id"] else ""
            print(printable(row + task).replace("\n", " "))
    return 0


def _case(args: Namespace) -> int:
    failed = (trace for trace in _traces(args) if trace["code"] != traces.OK)
    matching = [trace for trace in failed if args.id in (None, trace["id"], trace["task_id"])]
    if not matching:
        raise UserError("No failed call matches.", "`mcpeak trace list --failed` shows them all.")
    case = traces.as_case(matching[-1], expect_failure=args.expect_failure)
    suite: dict[str, Any] = {"schemaVersion": 1, "id": "traces", "name": "Traces", "cases": []}
    if args.out and args.out.exists():
        suite = load_suite_json(args.out)
    if any(other["id"] == case["id"] for other in suite["cases"]):
        raise UserError(f"{args.out} already holds {case['id']}.", "Remove it to export it again.")
    suite["cases"].append(case)
    if args.out:
        write_json(args.out, suite)
        print(f"Added {case['id']} to {args.out}.")
    else:
        print(printable(jsontext.pretty(suite)))
    if holds_placeholder(case):
        print("Its input holds redacted values: put test values there.", file=sys.stderr)
    return 0


def _audit(args: Namespace) -> int:
    lines = [printable(jsontext.compact(t)) + "\n" for t in _traces(args) if t["writes"]]
    if not args.out:
        sys.stdout.writelines(lines)
    elif args.out.exists():
        raise UserError(f"{args.out} already exists.", "Name a new file; a log is never replaced.")
    else:
        write_atomic(args.out, map(jsontext.to_bytes, lines))
        print(f"Wrote {plural(len(lines), 'writing call')} to {args.out}.")
    return 0


def _traces(args: Namespace) -> Iterator[traces.Trace]:
    for folder in (Path(args.adapter), default_folder(args.adapter)):
        if (folder / "traces").is_dir():
            return traces.read(folder, args.since, args.until)
    raise UserError(
        f"Found no traces of {args.adapter}.",
        "Give the adapter's name, or the folder that it was started with as --state.",
    )


def _moment(text: str) -> datetime:
    try:
        return datetime.now(UTC) - timedelta(seconds=duration(text))
    except ArgumentTypeError:
        pass
    try:
        return datetime.fromisoformat(text).astimezone()
    except ValueError, OverflowError:
        raise ArgumentTypeError("expected a time such as 2027-01-31T09:00Z, or 2h") from None
