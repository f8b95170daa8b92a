"""The project's settings file, `mcpeak.toml`."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
lazy import tomllib

from mcpeak.files import FilePath, read_text
from mcpeak.problems import Problem
from mcpeak.validation import BOOLEAN, SECRET, STRING, TEXT, Shape, list_of, mapping_of, record
from mcpeak_recorder import Settings
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonpath import JsonPath
lazy from mcpeak_recorder import Rule

FILE_NAME = "mcpeak.toml"


def _check_pattern(pattern: str, path: JsonPath) -> Iterator[Problem]:
    try:
        re.compile(pattern)
    except re.error as error:
        yield Problem(path, f"not a regular expression: {error}.")


def _check_rule(rule: str, path: JsonPath) -> Iterator[Problem]:
    try:
        Rule(rule)
    except ValueError:
        examples = '"query.at" or "POST /v1/orders body.items[*].at"'
        yield Problem(path, f"not a rule. It names a field, as in {examples}.")


_STRINGS = list_of(STRING, "a list of strings")
_ALLOWANCE = record(
    {"tool": TEXT, "reason": TEXT},
    {"verdict": TEXT, "fault": TEXT, "route": TEXT},
    expected="a table",
)

SECTIONS: dict[str, dict[str, Shape]] = {
    "redaction": {
        "names": _STRINGS,
        "patterns": list_of(STRING.then(_check_pattern), _STRINGS.expected),
        "keep": _STRINGS,
        "show_paths": _STRINGS,
    },
    "faults": {"allow": list_of(_ALLOWANCE, "each entry under [[faults.allow]]")},
    "matching": {
        "ignore": list_of(STRING.then(_check_rule), _STRINGS.expected),
        "background": _STRINGS,
    },
    "upstream": {"ca_file": STRING, "client_certificate": STRING},
    "suite": {
        "files": STRING,
        "command": _STRINGS,
        "server": STRING,
        "url": STRING,
        "env": list_of(SECRET, _STRINGS.expected),
        "header_env": mapping_of(SECRET, "a table of strings"),
        "session": STRING,
        "allow_network": BOOLEAN,
    },
}
_TABLES = {name: record(optional=keys, expected="a table") for name, keys in SECTIONS.items()}
_SUITES = list_of(_TABLES["suite"], "each entry under [[suite]], with two brackets")
_FILE = record(optional=_TABLES | {"suite": _SUITES})


class Config(NamedTuple):
    folder: str
    recorder: Settings = Settings()
    suites: tuple[dict[str, Any], ...] = ()
    allowed_faults: tuple[dict[str, Any], ...] = ()


def load_config(start: FilePath = ".") -> Config:
    """Read the nearest settings file at or above a folder, within its repository."""
    folder = os.path.abspath(start)
    while not os.path.exists(os.path.join(folder, FILE_NAME)):
        parent = os.path.dirname(folder)
        if parent == folder or os.path.exists(os.path.join(folder, ".git")):
            return Config(os.path.abspath(start))
        folder = parent
    document = _read(os.path.join(folder, FILE_NAME))
    lists = document.get("redaction", {}) | document.get("matching", {})
    files = {key: os.path.join(folder, name) for key, name in document.get("upstream", {}).items()}
    values: dict[str, Any] = {key: tuple(items) for key, items in lists.items()} | files
    allowed = tuple(document.get("faults", {}).get("allow", ()))
    return Config(folder, Settings(**values), tuple(document.get("suite", ())), allowed)


def _read(path: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(read_text(path, "settings file", limit=1 << 20))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"The settings file {path} is not valid TOML: {error}.", "Fix it and try again."
        ) from None
    _FILE.require(document, f"The settings file {path}")
    return document
