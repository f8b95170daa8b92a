"""The `mcpeak-dashboard` command."""

import sys
import threading
import time
import webbrowser
from argparse import ArgumentParser, Namespace
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from mcpeak.entry import COULD_NOT_RUN, run
from mcpeak.terminal import paint, printable
from mcpeak_dashboard.server import Dashboard
lazy from mcpeak_dashboard.demo import demo_project

DEFAULT_PORT = 7357


def main() -> None:
    sys.exit(run(build_parser))


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mcpeak-dashboard",
        description="Call a server, and work on the suites, recordings and mocks of this folder.",
    )
    parser.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        metavar="N",
        help="the port on 127.0.0.1 (default: %(default)s; 0 takes a free one)",
    )
    parser.add_argument("--no-open", action="store_true", help="do not open the browser")
    parser.add_argument(
        "--demo", action="store_true", help="record an example server in a new folder and open that"
    )
    parser.set_defaults(run=serve)
    return parser


def serve(args: Namespace) -> int:
    dashboard = Dashboard(args.port)
    with _project(args.demo) as folder, suppress(KeyboardInterrupt):
        print(f"MCPeak dashboard for {printable(str(folder))}\n")
        print(f"  {paint(dashboard.link, 'cyan', sys.stdout)}\n")
        print("Press Ctrl-C to stop.", flush=True)
        if not args.no_open:
            link = dashboard.single_use_link
            # A text-mode browser does not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        with dashboard.serving(folder) as server:
            # On Windows, Ctrl-C does not interrupt a join.
            while server.is_alive():
                time.sleep(0.5)
        return COULD_NOT_RUN
    return 0


def _project(demo: bool) -> AbstractContextManager[Path]:
    return demo_project() if demo else nullcontext(Path.cwd())
