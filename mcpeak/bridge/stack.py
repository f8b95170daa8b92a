"""The order of variables, and the origins to which each one's credentials are bound."""

from collections.abc import Mapping
from typing import NamedTuple

from mcpeak.adapter.credentials import Credentials
from mcpeak.bridge import urls
from mcpeak.bridge.base import origins_of, token_variables
from mcpeak.bridge.model import BASE_NAMES, Collection, Values
from mcpeak.bridge.secrecy import bind, learn, secret_names
from mcpeak.bridge.selection import Catalog
from mcpeak.bridge.settings import Settings
from mcpeak.bridge.variables import Layer, Variable, layer


class Loaded(NamedTuple):
    """`layers` are the operator's variables, the environments' and the collection's."""

    source: str
    collection: Collection
    catalog: Catalog
    layers: list[Layer]
    token_names: set[str]


class Operator:
    """What the operator set. Nothing that an agent does adds to `origins`."""

    def __init__(
        self,
        settings: Settings,
        environment: Values,
        own: Collection | None,
        credentials: Credentials,
    ) -> None:
        self._settings, self._credentials = settings, credentials
        base = dict.fromkeys(BASE_NAMES, settings.base_url) if settings.base_url else {}
        stored = Values(
            {**settings.variables, **settings.secrets, **base}, frozenset(settings.secrets)
        )
        everything = [stored, environment, own.values if own else Values()]
        named = map(urls.origin_of, settings.origins)
        self.origins = origins_of(own, [unbound(v.variables) for v in everything]).union(named)
        secret = secret_names(everything)
        self._values = [self._learnt(values, secret) for values in (stored, environment)]
        self.layers = [bind(values, self.origins, is_operators=True) for values in self._values]

    def stack(self, source: str, collection: Collection, environment: Values) -> Loaded:
        """An agent's collection or environment may send its credentials where it alone points."""
        secret = secret_names([*self._values, environment, collection.values])
        named = filter(None, map(urls.origin_of, environment.variables.values()))
        own = origins_of(collection, [unbound(collection.values.variables)])
        stored, operators = self.layers
        agents = bind(
            self._learnt(environment, secret), self.origins.union(named), is_operators=False
        )
        values = self._learnt(collection.values, secret, plain_words=False)
        last = bind(values, self.origins | own, is_operators=False)
        layers = [stored, agents, operators, last]
        names = token_variables(collection, layers)
        if self._settings.source not in ("", source):
            # The operator's base is that of the operator's source, and here only a last resort.
            layers = [_without_base(stored), agents, _without_base(operators), last, *self.layers]
        if self._settings.token:
            layers.insert(1, dict.fromkeys(names, Variable(self._settings.token, self.origins)))
        return Loaded(source, collection, Catalog(collection.requests), layers, names)

    def _learnt(self, values: Values, secret: set[str], plain_words: bool = True) -> Values:
        values = values._replace(secret=frozenset(secret))
        learn(self._credentials, values, plain_words=plain_words)
        return values


def unbound(variables: Mapping[str, str]) -> Layer:
    return layer({name: Variable(value) for name, value in variables.items()})


def _without_base(variables: Layer) -> Layer:
    return {name: variable for name, variable in variables.items() if name not in BASE_NAMES}
