"""`mcpeak session`: review, redact, export or convert a recording."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from mcpeak.cli import export
from mcpeak.cli.session_text import CallFilter, RecordingText, total_lines
from mcpeak.config import load_config
from mcpeak.files import check_outputs
from mcpeak.terminal import printable
from mcpeak_recorder import convert, open_recording, open_redacted, redact_recording
from mcpeak_recorder.base.plural import plural


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak session", description="Show, redact, export or convert a recording."
    )
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    show = actions.add_parser(
        "show", help="review what was hidden and what remains, and list the calls"
    )
    show.add_argument("recording", metavar="FILE")
    show.add_argument("--call", type=int, metavar="N", help="print HTTP call N in full")
    show.add_argument("--case", metavar="ID", help="list only the calls of this case")
    show.add_argument("--tool", metavar="NAME", help="list only the calls of this tool")
    show.add_argument(
        "--status", type=_status, help="list only HTTP calls that ended so: 404, 5xx, failed"
    )
    show.add_argument("--all", action="store_true", help="shorten nothing")
    show.set_defaults(run=_show)

    redact = actions.add_parser("redact", help="apply today's rules and settings, and hide more")
    redact.add_argument("recording", metavar="FILE")
    for flag, metavar, help in (
        ("--name", "FIELD", "hide the values of fields whose name ends so"),
        ("--pattern", "REGEX", "hide what this matches, or its first group"),
        ("--value", "TEXT", "hide this text; - reads one a line from standard input"),
    ):
        redact.add_argument(flag, action="append", default=[], metavar=metavar, help=help)
    redact.set_defaults(run=_redact)

    export.add_arguments(actions.add_parser("export", help="write a HAR file, a mock or a suite"))

    converter = actions.add_parser("convert", help="between SQLite and the text form")
    converter.add_argument("source", metavar="SRC")
    converter.add_argument(
        "target", metavar="DST", help="NAME.session.db, or a folder NAME.session"
    )
    converter.add_argument("--force", action="store_true", help="replace DST if it exists")
    converter.set_defaults(run=_convert)
    return parser


def _status(text: str) -> str:
    if not re.fullmatch(r"[1-5](\d\d|xx)|failed|unfinished", text.lower()):
        raise ArgumentTypeError(
            "give a code such as 404, a class such as 5xx, failed or unfinished"
        )
    return text.lower()


def _show(args: Namespace) -> int:
    with open_redacted(args.recording, load_config().recorder) as recording:
        text = RecordingText(recording, whole=args.all)
        chosen = CallFilter(case=args.case, tool=args.tool, status=args.status)
        for line in text.overview(chosen) if args.call is None else text.http_call(args.call):
            print(printable(line))
    return 0


def _redact(args: Namespace) -> int:
    values = [value for value in args.value if value != "-"]
    if "-" in args.value:
        values += filter(None, sys.stdin.read().splitlines())
    settings = load_config().recorder
    found = redact_recording(args.recording, settings, args.name, args.pattern, values)
    lines = [f"Found nothing more to hide in {args.recording}."]
    if found:
        lines = [
            f"Hid more in {args.recording}:",
            *total_lines(found),
            "If the file was ever committed or shared, rotate these: old copies hold them.",
        ]
    for line in lines:
        print(printable(line))
    return 0


def _convert(args: Namespace) -> int:
    check_outputs([args.source], {"DST": args.target})
    convert(args.source, args.target, force=args.force)
    with open_recording(args.target) as recording:
        calls = plural(recording.counts().http_calls, "HTTP call")
    print(printable(f"Wrote {calls} to {args.target}."))
    return 0
