"""What the operator has stored, in a file that only they can read."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

lazy import platformdirs

from mcpeak.files import json_bytes, load_json, write_atomic
from mcpeak.validation import SECRET, Shape, list_of, mapping_of, record

TOKEN_VARIABLE = "MCPEAK_BRIDGE_TOKEN"
API_KEY_VARIABLE = "POSTMAN_API_KEY"


class Settings(NamedTuple):
    source: str = ""
    environment: str = ""
    api_key: str = ""
    postman_api_url: str = ""
    base_url: str = ""
    token: str = ""
    variables: Mapping[str, str] = {}
    secrets: Mapping[str, str] = {}
    origins: Sequence[str] = []
    files: Sequence[str] = []


_SHAPES: dict[type, Shape] = {str: SECRET, dict: mapping_of(SECRET), list: list_of(SECRET)}
_FILE = record(optional={key: _SHAPES[type(empty)] for key, empty in Settings()._asdict().items()})


def default_path() -> Path:
    return platformdirs.user_config_path("mcpeak", False) / "bridge.json"


def is_file(source: str) -> bool:
    return "://" not in source and not source.startswith("postman:")


def absolute(source: str) -> str:
    return os.path.abspath(os.path.expanduser(source)) if source and is_file(source) else source


def load_settings(path: Path) -> Settings:
    document = load_json(path, "settings file") if path.exists() else {}
    _FILE.require(document, f"The settings file {path}")
    return Settings(**document)


def save_settings(path: Path, settings: Settings) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    stored = {key: value for key, value in settings._asdict().items() if value}
    write_atomic(path, json_bytes(stored), private=True)


def for_source(settings: Settings, source: str) -> Settings:
    """What was stored along with one source is not handed to another."""
    if not source or settings.source in ("", source):
        return settings._replace(source=source)
    return Settings(source, api_key=settings.api_key, postman_api_url=settings.postman_api_url)


def with_environment(settings: Settings) -> Settings:
    return settings._replace(
        token=os.environ.get(TOKEN_VARIABLE) or settings.token,
        api_key=os.environ.get(API_KEY_VARIABLE) or settings.api_key,
    )
