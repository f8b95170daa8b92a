"""What every command does around its work: parse, and end without a traceback."""

import atexit
import gc
import io
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence

from mcpeak.terminal import paint, printable
from mcpeak_recorder.base.errors import UserError
lazy from mcpeak.debug_log import start_debug_log

COULD_NOT_RUN = 2
INTERRUPTED = 130


def run(build_parser: Callable[[], ArgumentParser], argv: Sequence[str] | None = None) -> int:
    """Call the `run` default of the parsed arguments, and give the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    end = words.index("--") if "--" in words else len(words)
    # Collecting garbage during imports, and at exit, each take a tenth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Both unwind like Ctrl-C, so that children end and recordings close.
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    sys.stdout = sys.stdout or io.StringIO()  # It is None when the caller closed it.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        args = _parse(build_parser(), words[:end])
        args.argv, args.server_command = words, words[end + 1 :]
        status: int = args.run(args)
        sys.stdout.flush()
    except UserError as error:
        return _fail(error)
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return COULD_NOT_RUN
    except OSError as error:
        return _fail(UserError(f"The system refused: {error}.", "Remove the cause and try again."))
    except KeyboardInterrupt:
        return INTERRUPTED
    return status


def _parse(parser: ArgumentParser, words: list[str]) -> Namespace:
    """`--verbose` is taken out first, so that it may also stand after a subcommand."""
    parser.add_argument("--verbose", action="store_true", help="write a redacted debug log")
    words = _attach_server_arguments(words)
    if "--verbose" in words:
        start_debug_log()
    return parser.parse_args([word for word in words if word != "--verbose"])


def _attach_server_arguments(words: list[str]) -> list[str]:
    """Turn `--arg -y` into `--arg=-y`, since argparse would take `-y` for an option."""
    rest = iter(words)
    return [f"--arg={next(rest, '')}" if word == "--arg" else word for word in rest]


def _fail(error: UserError) -> int:
    print(paint("Error:", "red", sys.stderr), printable(str(error)), file=sys.stderr)
    return COULD_NOT_RUN
