"""The one collection in memory, and what an agent has configured."""

import threading
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

from mcpeak.adapter import Failure
from mcpeak.adapter.credentials import Credentials
from mcpeak.bridge import sources
from mcpeak.bridge.allowed_files import AllowedFiles
from mcpeak.bridge.base import with_base
from mcpeak.bridge.catalog import Catalog
from mcpeak.bridge.credentials.binding import Bound, Operator, origins_of
from mcpeak.bridge.credentials.lifting import lift_credentials
from mcpeak.bridge.credentials.recognition import learn_variables
from mcpeak.bridge.credentials.tokens import with_token
from mcpeak.bridge.formats.documents import parse_collection, parse_environment
from mcpeak.bridge.model import BASE_NAMES, Collection, Values, as_text
from mcpeak.bridge.sending.caller import Caller
from mcpeak.bridge.settings import Settings, absolute, is_file
from mcpeak.bridge.variables import Layer, Variable, layer
from mcpeak.files import read_text
from mcpeak.net.addresses import origin_of
from mcpeak_recorder import BODY_LIMIT
from mcpeak_recorder.base.errors import UserError


class Loaded(NamedTuple):
    source: str
    collection: Collection
    catalog: Catalog
    bound: Bound


class Workspace:
    def __init__(self, settings: Settings, settings_path: Path, credentials: Credentials) -> None:
        self.settings = settings
        self.caller = Caller(credentials)
        self.files = AllowedFiles(map(Path, settings.files), settings_path, credentials)
        self.token: Variable | None = None
        self.configured: Layer = {}
        self._changing = threading.Lock()
        self._operators = {"collection": settings.source, "environment": settings.environment}
        credentials.add(settings.token)
        credentials.add(settings.api_key)
        learn_variables(credentials, Values(self._operators))
        environment = self._read_environment(settings.environment)
        collection = self._read_collection(settings.source) if settings.source else None
        self.operator = Operator(settings, environment, collection, credentials)
        self.loaded = self._bind(settings.source, collection, Values()) if collection else None

    def load(self, source: str, environment: str) -> None:
        """On a failure the earlier collection stays."""
        source = self.settings.source if absolute(source) == self.settings.source else source
        environment = "" if absolute(environment) == self.settings.environment else environment
        collection, values = self._read_collection(source), self._read_environment(environment)
        with self._changing:
            self.loaded = self._bind(source, collection, values)
            self._bind_token()

    def configure(self, base_url: str | None, token: str | None, given: Mapping[str, Any]) -> None:
        if base_url and not origin_of(base_url):
            raise Failure("INVALID_REQUEST", "`base_url` must be an http:// or https:// address.")
        changes = dict(given)
        if base_url is not None:
            changes["baseUrl"] = base_url or None
        if changes.keys() & BASE_NAMES:
            changes = dict.fromkeys(BASE_NAMES) | changes
        new = {name: Variable(as_text(v)) for name, v in changes.items() if v is not None}
        with self._changing:
            self.configured = {k: v for k, v in self.configured.items() if k not in changes} | new
            if token is not None:
                # It may go nowhere until it is bound.
                self.token = Variable(token, frozenset()) if token else None
            self._bind_token()

    def current(self) -> Loaded:
        if not self.loaded:
            raise Failure("NO_COLLECTION", "Nothing is loaded.", "Use the load_collection tool.")
        return self.loaded

    def layers(self, loaded: Loaded | None) -> list[Layer]:
        """All variables but a call's own, the strongest first."""
        if not loaded:
            return [layer(self.configured), *self.operator.layers]
        token = self.token
        tokens = dict.fromkeys(loaded.bound.token_names, token) if token else {}
        return [layer(self.configured), tokens, *loaded.bound.layers]

    def check_origin(self, loaded: Loaded, layers: Sequence[Layer], origin: str) -> None:
        """With the base moved, as to staging, a request must not reach production unnoticed."""
        if origin in loaded.bound.home.left_behind(layers, self.settings.origins):
            raise Failure(
                "ORIGIN_NOT_ALLOWED",
                f"This request names {origin}, but the base URL has been moved away from the "
                "source's own, so nothing was sent.",
                "The operator can add that origin with --allow-origin.",
            )

    def _bind(self, source: str, collection: Collection, environment: Values) -> Loaded:
        bound = self.operator.bind(source, collection, environment)
        return Loaded(source, collection, Catalog(collection.requests), bound)

    def _bind_token(self) -> None:
        """An agent's token is for the API that it has chosen then, and not for later ones."""
        if self.token and not self.token.origins and self.loaded:
            origins = origins_of(self.loaded.collection, self.layers(self.loaded))
            self.token = self.token._replace(origins=origins)

    def _read_collection(self, source: str) -> Collection:
        address = "" if is_file(source) else source
        text = self._read(source, "collection")
        collection = parse_collection(text, address, partial(self._read_beside, source))
        return with_token(with_base(lift_credentials(collection)))

    def _read_environment(self, source: str) -> Values:
        return parse_environment(self._read(source, "environment")) if source else Values()

    def _read(self, source: str, kind: str) -> str:
        if not is_file(source):
            return sources.fetch(source, kind, self.settings, self.caller)
        return self._read_file(self._path_of(source, kind), kind)

    def _read_beside(self, source: str, reference: str) -> str:
        """A description can name any path, and agents see what it leads to."""
        if not is_file(source):
            url = urljoin(source, reference)
            if origin_of(url) != origin_of(source):
                raise UserError("It is on another origin than the source.")
            return sources.fetch(url, "file", self.settings, self.caller)
        if "://" in reference:
            raise UserError("Only files beside the source are followed.")
        folder = self._path_of(source, "collection").resolve().parent
        return self._read_file(self.files.beside(folder, unquote(reference)), "file")

    def _path_of(self, source: str, kind: str) -> Path:
        return Path(source) if source == self._operators[kind] else self.files.source(source)

    def _read_file(self, path: Path, kind: str) -> str:
        text = read_text(path, kind, BODY_LIMIT)
        self.files.private.add(path.resolve())
        return text
