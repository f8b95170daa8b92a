"""`mcpeak session`: look inside a recording, or export it."""

from argparse import ArgumentParser, Namespace

from mcpeak.cli import export
from mcpeak.cli.session_text import call_lines, recording_lines
from mcpeak.files import check_outputs
from mcpeak.terminal import printable
from mcpeak_recorder.base.plural import plural
from mcpeak_recorder.store.editing import convert
from mcpeak_recorder.store.reader import open_recording


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak session", description="Show, export or convert a recording."
    )
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    show = actions.add_parser("show", help="list the calls, what was hidden and what remains")
    show.add_argument("recording", metavar="FILE")
    show.add_argument("--call", type=int, metavar="N", help="print HTTP call N in full")
    show.set_defaults(run=_show)

    export.add_arguments(actions.add_parser("export", help="write a HAR file, a mock or a suite"))

    converter = actions.add_parser("convert", help="between SQLite and the text form")
    converter.add_argument("source", metavar="SRC")
    converter.add_argument(
        "target", metavar="DST", help="NAME.session.db, or a folder NAME.session"
    )
    converter.add_argument("--force", action="store_true", help="replace DST if it exists")
    converter.set_defaults(run=_convert)
    return parser


def _show(args: Namespace) -> int:
    with open_recording(args.recording) as recording:
        is_list = args.call is None
        for line in recording_lines(recording) if is_list else call_lines(recording, args.call):
            print(printable(line))
    return 0


def _convert(args: Namespace) -> int:
    check_outputs([args.source], {"DST": args.target})
    convert(args.source, args.target, force=args.force)
    with open_recording(args.target) as recording:
        calls = plural(recording.counts().http_calls, "HTTP call")
    print(printable(f"Wrote {calls} to {args.target}."))
    return 0
