"""`mcpeak-bridge setup`: new settings, from flags or prompts."""

import os
import sys
from argparse import Namespace
from collections.abc import Mapping
from getpass import getpass

from mcpeak.bridge.credentials.recognition import without_credentials
from mcpeak.bridge.settings import Settings, absolute, for_source
from mcpeak_recorder.base.errors import UserError


def from_flags(settings: Settings, args: Namespace) -> Settings | None:
    """None if no flag was given. An empty value removes a setting."""
    if args.source:
        settings = for_source(settings, absolute(args.source))
    changes = {
        "source": args.source and settings.source,
        "environment": args.environment and absolute(args.environment),
        "base_url": args.base_url,
        "postman_api_url": args.postman_api_url,
        "token": args.token_env and _secret(args.token_env),
        "api_key": args.api_key_env and _secret(args.api_key_env),
        "variables": args.var and _merged(settings.variables, _assignments(args.var, "--var")),
        "secrets": args.secret_env and _merged(settings.secrets, _secrets(args.secret_env)),
        "origins": args.allow_origin and [origin for origin in args.allow_origin if origin],
        "files": args.files and [absolute(folder) for folder in args.files if folder],
    }
    given = {key: value for key, value in changes.items() if value is not None}
    return settings._replace(**given) if given else None


def from_prompts(settings: Settings) -> Settings:
    print("Enter keeps a value, and - removes it.")
    try:
        source = absolute(_ask("Source (file, URL or postman:ID)", settings.source))
        settings = for_source(settings, source)
        api_key = _ask("Postman API key", settings.api_key, is_secret=True)
        base_url = _ask("Base URL", settings.base_url)
        token = _ask("Token", settings.token, is_secret=True)
        lines = list(iter(lambda: input("Variable (NAME=VALUE, or Enter to finish): ").strip(), ""))
    except EOFError:
        raise UserError(
            "The input ended before the last question, so nothing was saved.",
            "In a script, use flags: see `mcpeak-bridge setup --help`.",
        ) from None
    variables = _merged(settings.variables, _assignments(lines, "A variable"))
    return settings._replace(api_key=api_key, base_url=base_url, token=token, variables=variables)


def _ask(question: str, current: str, *, is_secret: bool = False) -> str:
    shown = "set" if is_secret else without_credentials(current)
    prompt = f"{question} [{shown}]: " if current else f"{question}: "
    answer = (getpass if is_secret and sys.stdin.isatty() else input)(prompt).strip()
    return "" if answer == "-" else answer or current


def _assignments(words: list[str], what: str) -> dict[str, str]:
    if not all("=" in word[1:] for word in words):
        raise UserError(f"{what} is not of the form NAME=VALUE.", "Nothing was saved.")
    return dict(word.split("=", 1) for word in words)


def _secrets(words: list[str]) -> dict[str, str]:
    sources = _assignments(words, "--secret-env")
    return {name: variable and _secret(variable) for name, variable in sources.items()}


def _secret(variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise UserError(
            "An environment variable that a flag names is not set.",
            "Export the secret, and give the variable's name, never the secret itself.",
        )
    return value


def _merged(old: Mapping[str, str], new: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in {**old, **new}.items() if value}
