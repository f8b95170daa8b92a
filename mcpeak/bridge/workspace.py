"""The one collection in memory, and what an agent has configured."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mcpeak.adapter import Failure
from mcpeak.adapter.credentials import Credentials
from mcpeak.bridge import urls
from mcpeak.bridge.base import origins_of, with_base
from mcpeak.bridge.caller import Caller
from mcpeak.bridge.documents import parse_collection, parse_environment
from mcpeak.bridge.folders import Folders
from mcpeak.bridge.model import BASE_NAMES, Collection, Values
from mcpeak.bridge.secrecy import learn, lift_credentials
from mcpeak.bridge.settings import Settings, absolute, is_file
from mcpeak.bridge.sources import Sources
from mcpeak.bridge.stack import Loaded, Operator
from mcpeak.bridge.variables import Layer, Variable, as_text, layer

Locate = Callable[[str], Path]


class Workspace:
    def __init__(self, settings: Settings, settings_path: Path, credentials: Credentials) -> None:
        self.settings, self.credentials = settings, credentials
        self.caller = Caller(credentials.found_in)
        self.folders = Folders(map(Path, settings.files), [settings_path])
        self.token: Variable | None = None
        self.configured: Layer = {}
        self._sources = Sources(settings, self.caller)
        self._changing = threading.Lock()
        credentials.add(settings.token)
        credentials.add(settings.api_key)
        addresses = {"source": settings.source, "environment": settings.environment}
        learn(credentials, Values(addresses), plain_words=True)
        environment = self._read_environment(settings.environment, Path)
        own = self._read_collection(settings.source, Path) if settings.source else None
        self.operator = Operator(settings, environment, own, credentials)
        self.loaded = self.operator.stack(settings.source, own, Values()) if own else None

    def load(self, source: str, environment: str) -> None:
        """On a failure the earlier collection stays."""
        source = self.settings.source if absolute(source) == self.settings.source else source
        environment = "" if absolute(environment) == self.settings.environment else environment
        collection = self._read_collection(source, self._locate)
        values = self._read_environment(environment, self.folders.source)
        with self._changing:
            self.loaded = self.operator.stack(source, collection, values)
            self._bind_token()

    def configure(self, base_url: str | None, token: str | None, given: Mapping[str, Any]) -> None:
        if base_url and not urls.origin_of(base_url):
            raise Failure("INVALID_REQUEST", "`base_url` must start with http:// or https://.")
        changes = {**given, **({} if base_url is None else {"baseUrl": base_url or None})}
        replaced = {*changes, *(BASE_NAMES if changes.keys() & set(BASE_NAMES) else ())}
        new = {name: Variable(as_text(v)) for name, v in changes.items() if v is not None}
        with self._changing:
            self.configured = {k: v for k, v in self.configured.items() if k not in replaced} | new
            if token is not None:
                # It may go nowhere until it is bound.
                self.token = Variable(token, frozenset()) if token else None
            self._bind_token()

    def current(self) -> Loaded:
        if not self.loaded:
            raise Failure("NO_COLLECTION", "Nothing is loaded.", "Use the load_collection tool.")
        return self.loaded

    def layers(self, loaded: Loaded | None) -> list[Layer]:
        token = dict.fromkeys(loaded.token_names, self.token) if loaded and self.token else {}
        return [layer(self.configured), token, *(loaded or self.operator).layers]

    def _bind_token(self) -> None:
        """An agent's token is for the API that it has chosen then, and not for later ones."""
        if self.token and not self.token.origins and self.loaded:
            origins = origins_of(self.loaded.collection, self.layers(self.loaded))
            self.token = self.token._replace(origins=origins)

    def _read_collection(self, source: str, locate: Locate) -> Collection:
        text = self._read(source, "collection", locate)
        address = "" if is_file(source) else source
        return with_base(lift_credentials(parse_collection(text, "The source", address)))

    def _read_environment(self, source: str, locate: Locate) -> Values:
        if not source:
            return Values()
        return parse_environment(self._read(source, "environment", locate), "The environment")

    def _read(self, source: str, kind: str, locate: Locate) -> str:
        text = self._sources.read(source, kind, locate)
        if is_file(source):
            self.folders.private.add(locate(source).resolve())
        return text

    def _locate(self, name: str) -> Path:
        return Path(name) if name == self.settings.source else self.folders.source(name)
