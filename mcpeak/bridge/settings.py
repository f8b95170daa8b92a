"""What the operator has stored, in a file that only they can read."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mcpeak.config import is_of_strings
from mcpeak.files import json_bytes, load_json, write_atomic
from mcpeak.problems import suggest
from mcpeak_recorder.base.errors import UserError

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


def default_path() -> Path:
    import platformdirs

    return platformdirs.user_config_path("mcpeak", False) / "bridge.json"


def is_file(source: str) -> bool:
    return "://" not in source and not source.startswith("postman:")


def absolute(source: str) -> str:
    return os.path.abspath(os.path.expanduser(source)) if source and is_file(source) else source


def load_settings(path: Path) -> Settings:
    document = load_json(path, "settings file") if path.exists() else {}
    hint = "Correct it, or delete the file and run `mcpeak-bridge setup`."
    if not isinstance(document, dict):
        raise UserError(f"The settings file {path} is not a JSON object.", hint)
    defaults = Settings()._asdict()
    for key, value in document.items():
        if key not in defaults:
            raise UserError(f"{path} has an unknown setting {key}.{suggest(key, defaults)}", hint)
        if not is_of_strings(value, type(defaults[key])):
            raise UserError(f"In {path}, the setting {key} has the wrong type.", hint)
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
