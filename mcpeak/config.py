"""The project's settings file, `mcpeak.toml`."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mcpeak.files import FilePath, read_text
from mcpeak.problems import InvalidFile, Problem, suggest
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonpath import JsonPath
from mcpeak_recorder.settings import Settings

FILE_NAME = "mcpeak.toml"

# A list holds strings, and so does a table.
SECTIONS: dict[str, dict[str, type]] = {
    "redaction": {"names": list, "patterns": list, "keep": list, "show_paths": list},
    "matching": {"ignore": list},
    "upstream": {"ca_file": str, "client_certificate": str},
    "suite": {
        "files": str,
        "command": list,
        "server": str,
        "url": str,
        "env": list,
        "header_env": dict,
        "session": str,
        "allow_network": bool,
    },
}
_TYPE_NAMES = {
    list: "a list of strings",
    dict: "a table of strings",
    str: "a string",
    bool: "true or false",
}


class Config(NamedTuple):
    folder: str
    recorder: Settings = Settings()
    suites: tuple[dict[str, Any], ...] = ()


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
    return Config(folder, Settings(**values), tuple(document.get("suite", ())))


def _read(path: str) -> dict[str, Any]:
    import tomllib

    try:
        document = tomllib.loads(read_text(path, "settings file", limit=1 << 20))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"The settings file {path} is not valid TOML: {error}.", "Fix it and try again."
        ) from None
    if problems := list(_check_sections(document)) or list(_check_patterns(document)):
        raise InvalidFile(f"The settings file {path}", problems)
    return document


def _check_sections(document: dict[str, Any]) -> Iterator[Problem]:
    for name, section in document.items():
        if name not in SECTIONS:
            yield Problem((name,), f"unknown section.{suggest(name, SECTIONS)}")
        elif name != "suite":
            yield from _check_table((name,), section, SECTIONS[name])
        elif isinstance(section, list):
            for index, table in enumerate(section):
                yield from _check_table((name, index), table, SECTIONS[name])
        else:
            yield Problem((name,), "write each entry under [[suite]], with two brackets.")


def _check_table(path: JsonPath, table: Any, types: dict[str, type]) -> Iterator[Problem]:
    if not isinstance(table, dict):
        yield Problem(path, f"expected a table with {', '.join(types)}.")
        return
    for key, value in table.items():
        if key not in types:
            yield Problem((*path, key), f"unknown setting.{suggest(key, types)}")
        elif not is_of_strings(value, types[key]):
            yield Problem((*path, key), f"expected {_TYPE_NAMES[types[key]]}.")


def is_of_strings(value: Any, kind: type) -> bool:
    """Whether it is of this kind, and any items that it has are strings."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, kind) and all(isinstance(item, str) for item in items)


def _check_patterns(document: dict[str, Any]) -> Iterator[Problem]:
    for index, pattern in enumerate(document.get("redaction", {}).get("patterns", ())):
        try:
            re.compile(pattern)
        except re.error as error:
            yield Problem(("redaction", "patterns", index), f"not a regular expression: {error}.")
