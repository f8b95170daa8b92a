"""The order of stored variables, and the origins to which each secret one is bound."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from mcpeak.adapter import Failure
from mcpeak.adapter.credentials import Credentials
from mcpeak.bridge import urls
from mcpeak.bridge.credentials.recognition import (
    could_be_key,
    learn_variables,
    secret_names,
)
from mcpeak.bridge.credentials.tokens import token_variables
from mcpeak.bridge.model import BASE, BASE_NAMES, Collection, Values, header_values
from mcpeak.bridge.settings import Settings
from mcpeak.bridge.variables import Layer, Scope, Variable, layer, unbound
from mcpeak.net.addresses import origin_of
from mcpeak_recorder import credentials_in


class Home(NamedTuple):
    """Where a source points by itself: the origin of its base, and those of all its requests."""

    base: str
    origins: frozenset[str]

    def left_behind(self, layers: Sequence[Layer], allowed: Iterable[str]) -> frozenset[str]:
        """The origins that these variables were meant to move the requests away from."""
        base = _base_origin(layers)
        if base in ("", self.base):
            return frozenset()
        return self.origins - {base, *map(origin_of, allowed)}


def _home(collection: Collection | None, *environments: Values) -> Home:
    """An environment moves nothing, since Postman also sends a request where it is written to."""
    own = unbound(collection.values.variables if collection else {})
    layers = [*(unbound(values.variables) for values in environments), own]
    return Home(_base_origin(layers), origins_of(collection, [own]))


def _base_origin(layers: Sequence[Layer]) -> str:
    with suppress(Failure):
        return origin_of(urls.with_scheme(Scope(layers).fill(BASE).strip()))
    return ""


class Bound(NamedTuple):
    """The stored variables for a collection, and the names of those that a token replaces."""

    layers: list[Layer]
    token_names: set[str]
    home: Home


class Operator:
    """What the operator set. Nothing that an agent does adds to `origins`."""

    def __init__(
        self,
        settings: Settings,
        environment: Values,
        collection: Collection | None,
        credentials: Credentials,
    ) -> None:
        self._settings, self._credentials = settings, credentials
        base = dict.fromkeys(BASE_NAMES, settings.base_url) if settings.base_url else {}
        stored = Values(
            {**settings.variables, **settings.secrets, **base}, frozenset(settings.secrets)
        )
        everything = [stored, environment, collection.values if collection else Values()]
        layers = [unbound(values.variables) for values in everything]
        reached = origins_of(collection, layers)
        reached -= _home(collection, environment).left_behind(layers, settings.origins)
        self.origins = reached.union(map(origin_of, settings.origins))
        secret = secret_names(everything)
        self._values = [values._replace(secret=secret) for values in (stored, environment)]
        for values in self._values:
            learn_variables(credentials, values)
        self.layers = [_bind(values, self.origins, is_operators=True) for values in self._values]

    def bind(self, source: str, collection: Collection, environment: Values) -> Bound:
        """An agent's collection or environment may send its credentials where it alone points."""
        secret = secret_names([*self._values, environment, collection.values])
        stored, operators_environment = self.layers
        agents_environment = self._bind_environment(environment._replace(secret=secret))
        collections = self._bind_collection(collection, collection.values._replace(secret=secret))
        layers = [stored, agents_environment, operators_environment, collections]
        names = token_variables(collection, layers)
        home = _home(collection, environment, self._values[1])
        if self._settings.source not in ("", source):
            home = _home(collection, environment)
            # The operator's base is that of the operator's source, and here only a last resort.
            layers[0], layers[2] = map(_without_base, self.layers)
            layers += self.layers
        if self._settings.token:
            layers.insert(1, dict.fromkeys(names, Variable(self._settings.token, self.origins)))
        return Bound(layers, names, home)

    def _bind_environment(self, values: Values) -> Layer:
        learn_variables(self._credentials, values)
        named = filter(None, map(origin_of, values.variables.values()))
        return _bind(values, self.origins.union(named))

    def _bind_collection(self, collection: Collection, values: Values) -> Layer:
        learn_variables(self._credentials, values, plain_words=False)
        return _bind(values, self.origins | origins_of(collection, [unbound(values.variables)]))


def origins_of(collection: Collection | None, layers: Sequence[Layer]) -> frozenset[str]:
    """Where the requests go with these variables alone."""
    targets: set[tuple[str, ...]] = {(BASE,)}
    for request in collection.requests if collection else ():
        targets.add((urls.split_root(request.url)[0], *header_values(request.headers, "host")))
    origins: set[str] = set()
    scope = Scope(layers)
    for target in targets:
        with suppress(Failure):
            root, *hosts = (scope.fill(text).strip() for text in target)
            if origin := origin_of(urls.with_scheme(root)):
                origins |= urls.destinations(origin, hosts)
    return frozenset(origins)


def _bind(values: Values, origins: frozenset[str], *, is_operators: bool = False) -> Layer:
    """What the operator stores is also held back wherever it merely looks like a key."""

    def variable(name: str, value: str) -> Variable:
        is_suspect = is_operators and could_be_key(value)
        is_bound = value and (name in values.secret or is_suspect or credentials_in(value))
        return Variable(value, origins if is_bound else None)

    return layer({name: variable(name, value) for name, value in values.variables.items()})


def _without_base(variables: Layer) -> Layer:
    return {name: variable for name, variable in variables.items() if name not in BASE_NAMES}
