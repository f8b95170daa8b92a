"""The options that name a server, shared by every command that talks to one."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable

from mcpeak.model.server_list import configured_server
from mcpeak.model.target import Target, require_variables
from mcpeak.output_redaction import OutputRedactor
from mcpeak.protocol.client.client import ERAS, START_SECONDS
from mcpeak_recorder.base.errors import UserError

_WAYS = "Use -- COMMAND ARGS…, --url URL, both together, or --server NAME."
_MAX_SECONDS = 86_400


def add_server_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("server", f"{_WAYS} No shell is used.").add_argument
    add("--command", metavar="EXE", help="the server's program, in place of --")
    add("--arg", metavar="VALUE", action="append", default=[], help="an argument for --command")
    add_url_options(add)
    add(
        "--server",
        metavar="NAME",
        type=unicode_text,
        help="a server from .mcp.json or .vscode/mcp.json",
    )
    add(
        "--env",
        metavar="NAME",
        type=_variable,
        action="append",
        default=[],
        help="pass this variable on to the command",
    )
    add("--era", choices=ERAS, default="auto", help="force legacy or modern (2026-07-28) MCP")
    add(
        "--start-timeout",
        metavar="SECONDS",
        type=seconds,
        default=START_SECONDS,
        help="how long the server may take to give its first answer (default: %(default).0f)",
    )


def add_url_options(add: Callable[..., object]) -> None:
    add("--url", help="a Streamable HTTP endpoint; with a command, where that will listen")
    add(
        "--header-env",
        metavar="HEADER=VARIABLE",
        type=_header_variable,
        action="append",
        default=[],
        help="send an HTTP header whose value is in this variable",
    )


def names_a_server(args: Namespace) -> bool:
    return bool(args.server) or _is_spelt_out(args)


def target_from(args: Namespace, *, replaying: bool = False) -> Target:
    """A replay needs no credentials, so its variables may be unset."""
    target = _named_target(args)
    if args.header_env and not target.endpoint:
        raise UserError("--header-env is for HTTP servers.", "Use --env NAME with a command.")
    if args.env and not target.launch:
        raise UserError("--env is for a command.", "Use --header-env HEADER=VARIABLE.")
    target = target.forwarding(args.env).sending(dict(args.header_env))
    if not replaying:
        require_variables(target)
    return target


def server_words(args: Namespace, output: OutputRedactor) -> list[str]:
    """The options that name the same server again, redacted, for the end of a command line."""
    words = [word for name in args.env for word in ("--env", name)]
    words += [word for pair in args.header_env for word in ("--header-env", "=".join(pair))]
    words += ["--era", args.era] if args.era != "auto" else []
    if args.start_timeout != START_SECONDS:
        words += ["--start-timeout", f"{args.start_timeout:g}"]
    if args.server:
        return [*words, "--server", args.server]
    if not names_a_server(args):
        return words
    return words + output.command(_named_target(args).words())


def unicode_text(word: str) -> str:
    """For a word that is compared with a file's text. An ASCII locale leaves it undecoded."""
    return word.encode(errors="surrogateescape").decode(errors="replace")


def _named_target(args: Namespace) -> Target:
    if not names_a_server(args):
        raise UserError("No server was named.", _WAYS)
    if (args.server_command and args.command) or (args.server and _is_spelt_out(args)):
        raise UserError("More than one server was named.", _WAYS)
    if args.arg and not args.command:
        raise UserError("--arg goes with --command.", _WAYS)
    if args.server:
        return configured_server(".", args.server)
    command = [args.command, *args.arg] if args.command else args.server_command
    return Target.of(command, url=args.url or "")


def _is_spelt_out(args: Namespace) -> bool:
    return bool(args.server_command or args.command or args.url)


def _variable(text: str) -> str:
    # The text is not repeated, since it may be the secret itself.
    if not text.isidentifier():
        raise ArgumentTypeError("give a variable's name; its value stays off the command line")
    return text


def _header_variable(text: str) -> tuple[str, str]:
    header, _, variable = text.partition("=")
    if not header or not variable:
        raise ArgumentTypeError("write it as HEADER=VARIABLE, as in Authorization=API_TOKEN")
    return header, _variable(variable)


def positive_count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= _MAX_SECONDS:
        raise ArgumentTypeError(f"give a number of seconds above 0, up to {_MAX_SECONDS}")
    return float(text)
