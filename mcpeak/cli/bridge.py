"""`mcpeak-bridge`: serve a Postman collection or an OpenAPI description, and set that up."""

import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mcpeak.adapter.adapter import add_serving_options, serve
from mcpeak.bridge import settings as stored
from mcpeak.bridge import setup, views
from mcpeak.bridge.settings import Settings, absolute
from mcpeak.bridge.tools import NAME, Bridge
from mcpeak.entry import run
from mcpeak.net.addresses import origin_of
from mcpeak.terminal import printable
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural

_SOURCE_HELP = "a collection or description: a file, a URL or postman:ID"


def main() -> None:
    is_command = sys.argv[1:2] in (["setup"], ["register"], ["status"])
    sys.exit(run(build_commands if is_command else build_parser))


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog=NAME,
        description="Serve a Postman collection or an OpenAPI description as MCP tools.",
        epilog=f"See also `{NAME} setup`, `{NAME} register` and `{NAME} status`.",
    )
    parser.add_argument("source", nargs="?", metavar="SOURCE", help=_SOURCE_HELP)
    add_serving_options(parser)
    _add_source_options(parser)
    _add_settings_option(parser)
    parser.set_defaults(run=_serve)
    return parser


def build_commands() -> ArgumentParser:
    parser = ArgumentParser(prog=NAME)
    commands = parser.add_subparsers(required=True)
    configure = commands.add_parser("setup", description="Store settings. Without flags, ask.")
    configure.add_argument("--source", help=_SOURCE_HELP)
    _add_source_options(configure)
    configure.add_argument("--token-env", metavar="VAR", help="read the API's token from VAR")
    configure.add_argument("--api-key-env", metavar="VAR", help="read the Postman API key from VAR")
    configure.add_argument("--postman-api-url", metavar="URL", help="another Postman API region")
    configure.add_argument("--var", action="append", metavar="NAME=VALUE", help="set a variable")
    configure.add_argument(
        "--secret-env", action="append", metavar="NAME=VAR", help="read a secret variable from VAR"
    )
    register = commands.add_parser("register", description="Add the server to Claude Code.")
    register.add_argument("--name", default=NAME, help="the server's name in the client")
    register.add_argument("--scope", choices=["local", "project", "user"], default="local")
    register.add_argument("--allow-writes", action="store_true", help="let agents change things")
    register.add_argument("--print", action="store_true", help="only print the configuration")
    status = commands.add_parser("status", description="Show the settings and load the source.")
    for command, action in ((configure, _setup), (register, _register), (status, _status)):
        _add_settings_option(command)
        command.set_defaults(run=action)
    return parser


def _add_source_options(parser: ArgumentParser) -> None:
    parser.add_argument("--environment", help="a Postman environment, named like a source")
    parser.add_argument("--base-url", metavar="URL", help="where requests go")
    parser.add_argument(
        "--allow-origin", action="append", metavar="URL", help="credentials may also go here"
    )
    parser.add_argument(
        "--files", action="append", metavar="DIR", help="uploads may come from here"
    )


def _add_settings_option(parser: ArgumentParser) -> None:
    parser.add_argument("--settings", type=Path, metavar="FILE", help="use this settings file")


def _settings_path(args: Namespace) -> Path:
    return (args.settings or stored.default_path()).absolute()


def _load(args: Namespace) -> Settings:
    if args.settings and not args.settings.exists():
        raise UserError(
            f"There is no settings file {args.settings}.", f"Run `{NAME} setup` for it."
        )
    return stored.load_settings(_settings_path(args))


def _serve(args: Namespace) -> int:
    settings = _load(args)
    if args.source:
        settings = stored.for_source(settings, absolute(args.source))
    settings = stored.with_environment(settings)._replace(
        environment=absolute(args.environment or settings.environment),
        base_url=args.base_url or settings.base_url,
        origins=[*settings.origins, *(args.allow_origin or ())],
        files=[*settings.files, *(args.files or ())],
    )
    serve(Bridge(_checked(settings), _settings_path(args), args.state).adapter, args)
    return 0


def _checked(settings: Settings) -> Settings:
    for url in filter(None, (settings.base_url, settings.postman_api_url, *settings.origins)):
        if not origin_of(url):
            raise UserError(
                "A base URL or origin is not valid.", "Start it with http:// or https://."
            )
    for folder in settings.files:
        if not Path(folder).is_dir():
            raise UserError(f"{folder} is not a folder.", "Name an existing one with --files.")
    return settings


def _setup(args: Namespace) -> int:
    path = _settings_path(args)
    current = stored.load_settings(path)
    settings = setup.from_flags(current, args) or setup.from_prompts(current)
    stored.save_settings(path, _checked(settings))
    print(f"Saved {path}, which only you can read.")
    if settings.source and current.source not in ("", settings.source):
        print("Of the settings for the earlier source, only those of the Postman API were kept.")
    print(f"Check it with `{NAME} status`, and add it to a client with `{NAME} register`.")
    return 0


def _register(args: Namespace) -> int:
    _load(args)
    # Without -P, modules in the client's working folder would run with the stored credentials.
    arguments = ["-P", "-m", "mcpeak.cli.bridge"]
    arguments += ["--allow-writes"] if args.allow_writes else []
    arguments += ["--settings", str(_settings_path(args))] if args.settings else []
    claude = None if args.print else shutil.which("claude")
    if not claude:
        if not args.print:
            print("`claude` is not on PATH. Add this to your client's settings:", file=sys.stderr)
        server = {"command": sys.executable, "args": arguments}
        print(jsontext.pretty({"mcpServers": {args.name: server}}))
        return 0
    add = [claude, "mcp", "add", "--transport", "stdio", "--scope", args.scope, args.name]
    if status := subprocess.call([*add, "--", sys.executable, *arguments]):
        raise UserError(
            f"`claude mcp add` ended with status {status}.",
            "If the name is taken, choose another with --name. --print gives the configuration.",
        )
    return 0


def _status(args: Namespace) -> int:
    path, settings = _settings_path(args), stored.with_environment(_load(args))
    _row("Settings", f"{path}{'' if path.exists() else f' (none yet: run `{NAME} setup`)'}")
    _row("Postman API key", settings.api_key and "set")
    _row("Token", settings.token and "set")
    _row("Variables", ", ".join([*settings.variables, *settings.secrets]))
    _row("Upload folders", ", ".join(settings.files))
    bridge = Bridge(_checked(settings), path)
    state = bridge.adapter.credentials.hide_in(views.status(bridge.workspace))
    if loaded := state["collection"]:
        _row("Collection", f"{loaded['name']} ({plural(loaded['requests'], 'request')})")
        for path in loaded.get("paths_left_out", {"items": ()})["items"]:
            _row("Left out", path)
    _row("Source", loaded and loaded["source"])
    _row("Base URL", state["base_url"])
    _row("Credentials go to", ", ".join(state["trusted_origins"]))
    return 0


def _row(label: str, value: str | None) -> None:
    print(f"{label:<19}{printable(value or 'none')}")


if __name__ == "__main__":
    main()
